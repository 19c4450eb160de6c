// A model's trees, flattened for prediction from raw values.
#pragma once

#include <array>

#include "ops/gbdt/category_set.hpp"
#include "ops/margins.hpp"
#include "ops/rows.hpp"

namespace lockstep::ops {

/// A split, whose children are nodes `left` and `left + 1`; or a leaf, which leads back to itself.
struct alignas(16) ForestNode {
  static constexpr std::uint32_t missing_right = 1U << 31;
  static constexpr std::uint32_t categorical = 1U << 30;
  static constexpr std::uint32_t leaf = 1U << 29;

  double number;       ///< The threshold, the leaf's value, or where the CategorySet begins.
  std::uint32_t left;  ///< Within the whole forest.
  std::uint32_t column_and_flags;

  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t column() const { return column_and_flags & (leaf - 1); }
  [[nodiscard]] LOCKSTEP_SHARED bool is(std::uint32_t flag) const { return (column_and_flags & flag) != 0; }
};

/// Columns here count only the inputs that some split uses.
struct Forest {
  const ForestNode* nodes;
  const std::uint32_t* roots;
  const std::uint32_t* sets;  ///< Null if no split is categorical.
  const double* base_scores;
  int trees;
  int outputs;
  int columns;

  /// The node after a split. A categorical column's value is its level + 1, or 0 if that is unknown.
  template <bool Categories = true>
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t next(const ForestNode& node, double value) const {
    if (Categories && node.is(ForestNode::categorical)) {
      const CategorySet set(sets + static_cast<Index>(node.number));
      return node.left + (set.contains(static_cast<std::uint32_t>(value)) ? 0 : 1);
    }
    const std::uint32_t missing_side = std::isnan(value) ? node.column_and_flags >> 31 : 0;
    return node.left + (value > node.number ? 1 : 0) + missing_side;
  }

  /// Walks `Lanes` paths together, so that their loads overlap, until each of `at` is a leaf.
  /// value(lane, column) reads that lane's row.
  template <bool Categories, int Lanes, class Value>
  LOCKSTEP_SHARED void descend(std::uint32_t* at, const Value& value) const {
    for (std::uint32_t all = 0; (all & ForestNode::leaf) == 0;) {
      all = ForestNode::leaf;
      for (int lane = 0; lane < Lanes; ++lane) {
        const ForestNode node = load_whole(nodes + at[lane]);
        const std::uint32_t onward = next<Categories>(node, value(lane, node.column()));
        at[lane] = lesser(onward, node.left + (node.is(ForestNode::leaf) ? 0 : 1));
        all &= node.column_and_flags;
      }
    }
  }

  /// One row's margin: the base score plus the output's trees, in their order. value(column) reads the row.
  template <bool Categories, int Lanes, class Value>
  [[nodiscard]] LOCKSTEP_SHARED double margin(int output, const Value& value) const {
    double sum = base_scores[output];
    for (int first = output; first < trees; first += Lanes * outputs) {
      std::array<std::uint32_t, Lanes> at;
      for (int lane = 0; lane < Lanes; ++lane) at[lane] = roots[lesser(first + lane * outputs, trees - 1)];
      if (columns > 0)
        descend<Categories, Lanes>(at.data(), [&](int, std::uint32_t column) { return value(column); });
      for (int lane = 0; lane < Lanes; ++lane) {
        if (first + lane * outputs < trees) sum += nodes[at[lane]].number;
      }
    }
    return sum;
  }
};

/// Writes each row's margins. A heavy kernel.
struct WalkForest {
  Forest forest;
  Rows x;
  Lookup lookup;
  Margins margins;

  [[nodiscard]] LOCKSTEP_SHARED double value(Index row, Index column) const {
    const double given = x.at(row, column);
    return lookup.categorical(column) ? lookup.level(column, given) + 1 : given;
  }
};

}  // namespace lockstep::ops
