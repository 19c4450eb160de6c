#pragma once

#include "ops/gbdt/choose.hpp"

namespace lockstep::ops {

/// Best-first growth, a whole level at a time.
///
/// A priority queue would pop nodes in falling order of their keys. So of the nodes known so far, only the
/// first max_splits in that order can be in the final tree, and finding more nodes only pushes others out.
/// This keeps those, and makes tasks of the ones still waiting. When none waits, the tree is the queue's.
struct PlanSplits {
  Growth growth;
  /// A node this far below the last tree's weakest key will probably be pushed out, so it waits until no
  /// better one does. That changes the work done and never the tree.
  std::uint32_t patience;
  bool several_ranks;  ///< All ranks must then build the same side, which their own row counts cannot choose.

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return growth.trees; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return growth.node_capacity; }

  static constexpr std::uint32_t popped = (1U << key_bits) - 1;  ///< A rank above the key of any finite gain.
  static constexpr std::uint32_t tied = 1;

  /// One tree's part of the arrays.
  struct Pool {
    int tree;
    int used;
    std::uint32_t* keys;
    std::uint32_t* ranks;
    bool* waiting;
    Node* nodes;
    Task* tasks;

    [[nodiscard]] LOCKSTEP_SHARED bool waits(int i) const { return keys[i] != 0 && waiting[i]; }
  };

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int tree) const {
    const int previous_tasks = growth.task_counts[tree];
    if (previous_tasks == 0) return;
    TreeState& state = growth.states[tree];
    const Index first = growth.node_index(tree, 0);
    const Pool pool{tree,
                    state.used_nodes,
                    growth.keys + first,
                    growth.ranks + first,
                    growth.waiting + first,
                    growth.nodes + first,
                    growth.tasks + Index{tree} * growth.task_capacity};
    const std::uint32_t hoped_key = state.last_weakest_key;

    const int known = team.count(pool.used, [&](int i) { return pool.keys[i] != 0; });
    if (known > growth.max_splits) keep_first_pops(team, pool);
    const int kept = lesser(known, growth.max_splits);

    const auto best = static_cast<std::uint32_t>(
        team.max(pool.used, [&](int i) { return pool.waits(i) ? pool.keys[i] : 0; }));
    const std::uint32_t bar = greater(lesser(best, hoped_key), patience) - patience;
    const int count = lesser(growth.task_capacity,
                             team.enumerate(
                                 pool.used, [&](int i) { return pool.waits(i) && pool.keys[i] >= bar; },
                                 [&](int i, int task) {
                                   if (task < growth.task_capacity) pool.tasks[task].node = i;
                                 }));
    const int used = greater(pool.used, kept + 2 * count);
    std::uint32_t weakest = hoped_key;
    if (count > 0) {
      hand_out(
          team, used, count, [&](int i) { return pool.keys[i] == 0; },
          [&](int task) -> auto& { return pool.tasks[task].children; });
      assign_slots(team, pool, count);
    } else {
      const auto inverted = [&](int i) { return pool.keys[i] != 0 ? ~pool.keys[i] : 0; };
      weakest = kept < growth.max_splits ? 0 : ~static_cast<std::uint32_t>(team.max(pool.used, inverted));
    }
    team.for_each(greater(count, previous_tasks), [&](int task) {
      pool.tasks[task] = task < count ? complete(pool, pool.tasks[task]) : Task{};
      if (task != 0) return;
      growth.task_counts[tree] = count;
      state.used_nodes = used;
      state.last_weakest_key = weakest;
    });
  }

  /// Ranks start as the keys. Nodes that tie for the last place are ranked again, by the least gain on the
  /// part of their path that the queue has not yet popped, until the line between in and out is sharp.
  template <class Team>
  LOCKSTEP_SHARED void keep_first_pops(Team& team, const Pool& pool) const {
    const std::uint32_t* ranks = pool.keys;
    const auto rank = [&](int i) { return ranks[i]; };
    const auto fills_tree = [&](std::uint32_t bar) {
      return team.count(pool.used, [&](int i) { return ranks[i] >= bar; }) == growth.max_splits;
    };
    std::uint32_t last = team.kth_largest(pool.used, growth.max_splits, key_bits, rank);
    while (!fills_tree(last)) {
      team.for_each(pool.used, [&](int i) {
        pool.ranks[i] = ranks[i] > last ? popped : ranks[i] == last ? tied : 0;
      });
      ranks = pool.ranks;
      pop_best(team, pool);
      if (fills_tree(last = popped)) break;
      team.for_each(pool.used, [&](int i) {
        if (pool.ranks[i] == tied) pool.ranks[i] = least_unpopped_key(pool, i);
      });
      last = team.kth_largest(pool.used, growth.max_splits, key_bits, rank);
    }
    team.for_each(pool.used, [&](int i) {
      if (ranks[i] >= last || pool.keys[i] == 0) return;
      const std::int32_t link = pool.nodes[i].link;
      growth.branches[growth.node_index(pool.tree, link / 2)].child[link % 2] = none;
      pool.keys[i] = 0;
    });
  }

  /// One step of the queue itself, on exact gains, so that ranking again always makes progress.
  template <class Team>
  LOCKSTEP_SHARED static void pop_best(Team& team, const Pool& pool) {
    const auto queued_gain = [&](int i) -> std::uint64_t {
      if (pool.ranks[i] != tied) return 0;
      const Node& node = pool.nodes[i];
      return node.link == none || pool.ranks[node.link / 2] == popped
                 ? std::bit_cast<std::uint64_t>(node.gain)
                 : 0;
    };
    const std::uint64_t gain = team.max(pool.used, queued_gain);
    const std::uint64_t path =
        team.max(pool.used, [&](int i) { return queued_gain(i) == gain ? pool.nodes[i].path : 0; });
    team.for_each(pool.used, [&](int i) {
      if (pool.ranks[i] == tied && pool.nodes[i].path == path) pool.ranks[i] = popped;
    });
  }

  /// Other threads are ranking the ancestors meanwhile, but never as popped.
  LOCKSTEP_SHARED static std::uint32_t least_unpopped_key(const Pool& pool, int node) {
    std::uint32_t key = popped;
    for (; pool.ranks[node] != popped; node = pool.nodes[node].link / 2)
      key = lesser(key, key_of(pool.nodes[node].gain));
    return key;
  }

  /// Waiting nodes keep their histograms while that leaves two slots for each task.
  template <class Team>
  LOCKSTEP_SHARED void assign_slots(Team& team, const Pool& pool, int tasks) const {
    std::uint8_t* taken = growth.slot_taken + Index{pool.tree} * growth.slot_capacity;
    team.for_each(growth.slot_capacity, [&](int slot) { taken[slot] = 0; });
    team.enumerate(
        pool.used, [&](int i) { return pool.waits(i) && pool.nodes[i].slot != none; },
        [&](int i, int holders) {
          if (holders < growth.slot_capacity - 2 * tasks) {
            taken[pool.nodes[i].slot] = 1;
          } else {
            pool.nodes[i].slot = none;
          }
        });
    hand_out(
        team, growth.slot_capacity, tasks, [&](int slot) { return taken[slot] == 0; },
        [&](int task) -> auto& { return pool.tasks[task].slots; });
  }

  /// Gives each task a pair of the lowest free numbers below n.
  template <class Team, class IsFree, class Pair>
  LOCKSTEP_SHARED static void hand_out(Team& team, int n, int tasks, const IsFree& is_free,
                                       const Pair& pair_of) {
    team.enumerate(n, is_free, [&](int number, int given) {
      if (given < 2 * tasks) pair_of(given / 2)[given % 2] = number;
    });
  }

  [[nodiscard]] LOCKSTEP_SHARED Task complete(const Pool& pool, Task task) const {
    const Node node = pool.nodes[task.node];
    task.moved = 0;
    task.first_record = node.first_record;
    task.records = node.records;
    task.parent_slot = node.slot;
    task.depth = node.depth + 1;
    task.fixed_side = static_cast<std::int8_t>(!several_ranks                                   ? none
                                               : node.sides[0].hessian <= node.sides[1].hessian ? 0
                                                                                                : 1);
    task.open = {growth.can_split(pool.tree, node.sides[0], task.depth),
                 growth.can_split(pool.tree, node.sides[1], task.depth)};
    pool.waiting[task.node] = false;
    return task;
  }
};

}  // namespace lockstep::ops
