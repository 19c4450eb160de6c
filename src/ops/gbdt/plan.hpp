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

  /// One tree's part of the arrays.
  struct Pool {
    int tree;
    int used;
    std::uint32_t* keys;
    std::uint8_t* marks;
    Node* nodes;
    Task* tasks;

    [[nodiscard]] LOCKSTEP_SHARED bool waits(int i) const {
      return keys[i] != 0 && (marks[i] & Growth::waiting) != 0;
    }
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
                    growth.marks + first,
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

  template <class Team>
  LOCKSTEP_SHARED void keep_first_pops(Team& team, const Pool& pool) const {
    const std::uint32_t last =
        kth_largest(team, pool.used, growth.max_splits, key_bits, [&](int i) { return pool.keys[i]; });
    const int room = growth.max_splits - team.count(pool.used, [&](int i) { return pool.keys[i] > last; });
    const bool all_ties_fit = team.count(pool.used, [&](int i) { return pool.keys[i] == last; }) == room;
    if (!all_ties_fit) pop_ties(team, pool, last, room);
    team.for_each(pool.used, [&](int i) {
      const bool stays = pool.keys[i] > last ||
                         (pool.keys[i] == last && (all_ties_fit || (pool.marks[i] & Growth::popped) != 0));
      if (stays) {
        pool.marks[i] &= Growth::waiting;
      } else if (pool.keys[i] != 0) {
        const std::int32_t link = pool.nodes[i].link;
        growth.branches[growth.node_index(pool.tree, link / 2)].child[link % 2] = none;
        pool.keys[i] = 0;
      }
    });
  }

  /// Keys do not order the nodes that share the last one, so this runs the queue itself on them.
  template <class Team>
  LOCKSTEP_SHARED static void pop_ties(Team& team, const Pool& pool, std::uint32_t last, int pops) {
    const auto was_popped = [&](int i) {
      return pool.keys[i] > last || (pool.marks[i] & Growth::popped) != 0;
    };
    const auto queued_gain = [&](int i) -> std::uint64_t {
      if (pool.keys[i] != last || was_popped(i)) return 0;
      const Node& node = pool.nodes[i];
      return node.link == none || was_popped(node.link / 2) ? std::bit_cast<std::uint64_t>(node.gain) : 0;
    };
    for (; pops > 0; --pops) {
      const std::uint64_t gain = team.max(pool.used, queued_gain);
      const std::uint64_t path =
          team.max(pool.used, [&](int i) { return queued_gain(i) == gain ? pool.nodes[i].path : 0; });
      team.for_each(pool.used, [&](int i) {
        if (pool.keys[i] == last && pool.nodes[i].path == path) pool.marks[i] |= Growth::popped;
      });
    }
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
    pool.marks[task.node] = 0;
    return task;
  }
};

}  // namespace lockstep::ops
