// From a grown tree to its leaf values, and from those to the margins.
#pragma once

#include "ops/gbdt/growth.hpp"
#include "ops/margins.hpp"

namespace lockstep::ops {

/// Writes the leaf of each row of `data` in each tree. With `remainder_sums`, adds each row's remainder to
/// its leaf's. A heavy kernel.
struct FindLeaves {
  Growth growth;
  BinnedRows data;
  std::uint32_t* leaves;  ///< [tree][row]
  Bin* remainder_sums;    ///< [tree][leaf]
};

/// A node as the host reads it back.
struct FittedNode {
  Branch branch;
  double gain;
  std::array<double, 2> values;
  std::array<double, 2> hessians;
};

/// Finished trees wait here, [round % capacity][output][node], until the host fetches them.
struct TreeRing {
  FittedNode* nodes;
  std::uint32_t* sets;
  Index capacity;
};

/// Gives each leaf the Newton step of its precise sums, puts the tree in the ring, and counts the round.
struct FitLeaves {
  Growth growth;
  Bin* remainder_sums;
  double* leaf_values;  ///< [tree][leaf]
  Index* rounds;
  TreeRing ring;
  int outputs;
  double learning_rate;
  double max_step;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return growth.trees; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return growth.node_capacity; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int tree) const {
    const int output = growth.first_output + tree;
    const Index first = (rounds[output] % ring.capacity * outputs + output) * growth.node_capacity;
    team.for_each(growth.states[tree].used_nodes, [&](int node) {
      const Index own = growth.node_index(tree, node);
      if (node != 0 && growth.keys[own] == 0) return;
      const FittedNode fitted = fit(tree, own);
      ring.nodes[first + node] = fitted;
      if (fitted.branch.kind == SplitKind::threshold) return;
      const std::uint32_t* set = growth.set(tree, node);
      for (int i = 0; i < CategorySet::header_words + fitted.branch.bin; ++i) {
        ring.sets[(first + node) * set_words + i] = set[i];
      }
    });
    team.once([&] { ++rounds[output]; });
  }

  /// value = -rate * sign(G) max(|G| - l1, 0) / (H + l2)
  [[nodiscard]] LOCKSTEP_SHARED FittedNode fit(int tree, Index node) const {
    const SplitRules rules = growth.states[tree].rules;
    const Gradient scale = growth.states[tree].rounding.scale;
    FittedNode fitted{growth.branches[node], growth.nodes[node].gain, {}, {}};
    const double l2 = rules.l2 + (fitted.branch.kind == SplitKind::category_set ? rules.category_l2 : 0);
    for (int side = 0; side < 2; ++side) {
      const Sums rounded = growth.nodes[node].sides[side];
      const Bin remainder = remainder_sums[2 * node + side];
      const double gradient = precise(rounded.gradient, remainder.gradient);
      const double hessian = precise(rounded.hessian, remainder.hessian);
      const double shrunk = gradient - clamped(gradient, -rules.l1, rules.l1);
      const double step =
          hessian + l2 > 0 ? shrunk / (hessian + l2) * (double{scale.hessian} / scale.gradient) : 0;
      fitted.values[side] = 0 - learning_rate * clamped(step, -max_step, max_step);
      fitted.hessians[side] = hessian / scale.hessian;
      leaf_values[2 * node + side] = fitted.values[side];
      remainder_sums[2 * node + side] = {};
    }
    return fitted;
  }

  LOCKSTEP_SHARED static double precise(std::int64_t whole, std::int64_t remainder) {
    return static_cast<double>(whole) + static_cast<double>(remainder) / (1 << rounded_bits);
  }
};

struct AddLeafValues {
  static constexpr int cost = 1;
  double* margins;  ///< [tree][row]
  Index rows;
  int trees;
  Index leaves_per_tree;
  const std::uint32_t* leaves;
  const double* leaf_values;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    for (int tree = 0; tree < trees; ++tree) {
      margins[tree * rows + row] += leaf_values[tree * leaves_per_tree + leaves[tree * rows + row]];
    }
  }
};

}  // namespace lockstep::ops
