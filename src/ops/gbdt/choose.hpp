#pragma once

#include "ops/gbdt/growth.hpp"

namespace lockstep::ops {

/// A node's key is the exponent and the first 12 fraction bits of a gain, so an octave is 2^12.
inline constexpr int key_bits = 23;
inline constexpr std::uint32_t key_octave = 1U << 12;

LOCKSTEP_SHARED std::uint32_t key_of(double gain) {
  return static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(gain) >> (63 - key_bits));
}

/// Gives each examined side that has a split worth making its node. Of equal gains, the earlier input wins.
struct ChooseSplits {
  Growth growth;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return 2 * growth.all_tasks(); }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return lesser(growth.data.feature_count, 256); }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const int side = index % 2;
    const int tree = index / 2 / growth.task_capacity;
    const Task& task = growth.tasks[index / 2];
    if (!task.open[side]) return;

    const Feature* features = growth.data.features;
    const Candidate* candidates = growth.side_candidates(index / 2, side);
    const auto gain_bits = [&](int f) { return std::bit_cast<std::uint64_t>(candidates[f].gain); };
    const std::uint64_t best = team.max(growth.data.feature_count, gain_bits);
    if (best == 0) {
      if (task.node == none) team.once([&] { leave_root_whole(tree); });
      return;
    }
    const auto feature = static_cast<std::int32_t>(team.max(growth.data.feature_count, [&](int f) {
      return gain_bits(f) == best ? std::uint64_t{~static_cast<std::uint32_t>(features[f].input)} << 32 | f
                                  : 0;
    }));

    const Candidate& chosen = candidates[feature];
    if (chosen.kind != SplitKind::threshold) {
      const std::uint32_t* bins = growth.proposal(index / 2, side, features[feature]);
      std::uint32_t* set = growth.set(tree, task.children[side]);
      team.for_each(CategorySet::header_words + chosen.bin,
                    [&](int i) { set[i] = CategorySet::word(i, bins, chosen.bin); });
    }
    team.once([&] { add_node(tree, task, side, feature, chosen); });
  }

  LOCKSTEP_SHARED void leave_root_whole(int tree) const {
    const Index root = growth.node_index(tree, 0);
    growth.nodes[root].sides = {growth.states[tree].root, Sums{}};
    growth.branches[root] = {none, 0, SplitKind::threshold, true, {none, none}};
  }

  LOCKSTEP_SHARED void add_node(int tree, const Task task, int side, int feature,
                                const Candidate chosen) const {
    const bool is_root = task.node == none;
    const Index parent = growth.node_index(tree, is_root ? 0 : task.node);
    const std::int32_t child = side == 0 ? task.children[0] : task.children[1];
    const Gradient scale = growth.states[tree].rounding.scale;
    const Run records = task.side_records(side);
    const Node node{.sides = {chosen.left, growth.side_sums(tree, task, side) - chosen.left},
                    .gain = chosen.gain * (scale.hessian / (double{scale.gradient} * scale.gradient)),
                    .path = is_root ? 0 : child_path(growth.nodes[parent].path, side),
                    .first_record = static_cast<std::uint32_t>(records.begin),
                    .records = static_cast<std::uint32_t>(records.end - records.begin),
                    .link = is_root ? none : 2 * task.node + side,
                    .depth = task.depth,
                    .slot = task.slot_of(side)};
    const std::uint32_t key = is_root ? key_of(node.gain) : lesser(key_of(node.gain), growth.keys[parent]);
    const bool waits = growth.can_split(tree, node.sides[0], node.depth + 1) ||
                       growth.can_split(tree, node.sides[1], node.depth + 1);

    const Index own = growth.node_index(tree, child);
    growth.nodes[own] = node;
    growth.branches[own] = {feature, chosen.bin, chosen.kind, chosen.missing_left, {none, none}};
    growth.keys[own] = key;
    growth.waiting[own] = waits;
    if (!is_root) growth.branches[parent].child[side] = child;
  }
};

}  // namespace lockstep::ops
