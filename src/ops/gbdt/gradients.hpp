// The objectives' gradients, and their rounding into records.
#pragma once

#include "ops/gbdt/growth.hpp"
#include "ops/margins.hpp"

namespace lockstep::ops {

/// Taken once a round, so that the classes' trees may grow in several batches.
struct SumSoftmax {
  static constexpr int cost = 30;
  Margins margins;
  Index rows;
  Softmax* terms;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const { terms[row] = margins.softmax<float>(row); }
};

/// Fills growth.gradients and each tree's Magnitudes. A heavy kernel, around `gradient`.
struct ComputeGradients {
  Growth growth;
  Margins margins;  ///< [output][row]
  Targets targets;
  const Softmax* softmax;
  Magnitudes magnitudes;  ///< Of the first tree; the others' follow.
  std::uint32_t first_row;
  std::uint32_t sample_stride;

  /// Before the weight.
  template <Link Objective>
  [[nodiscard]] LOCKSTEP_SHARED Gradient gradient(Index row, int output) const {
    const double margin = margins.values[output * margins.output_stride + row];
    const double label = targets.labels[row];
    if constexpr (Objective == Link::identity) {
      return {static_cast<float>(clamped(margin - label, -1e19, 1e19)), 1};
    } else if constexpr (Objective == Link::sigmoid) {
      // g = p - y and h = p (1 - p), from the odds against the label so that neither loses its small values.
      const auto sign = static_cast<float>(1 - 2 * label);
      const float odds = exp(sign * static_cast<float>(margin));
      const float right = 1 / (1 + odds);
      return {sign * (odds * right), odds * right * right};
    } else {
      // K / (K - 1) allows for the one redundant margin among K.
      const float p =
          exp(static_cast<float>(margin - softmax[row].largest)) / static_cast<float>(softmax[row].sum);
      const float factor = static_cast<float>(margins.outputs) / static_cast<float>(margins.outputs - 1);
      return {p - static_cast<float>(label == output ? 1.0 : 0.0), factor * p * (1 - p)};
    }
  }

  LOCKSTEP_SHARED static Gradient weighted(Gradient value, float weight) {
    return {value.gradient * weight, value.hessian * weight};
  }

  /// Calls visit.operator()<link>() with the objective's link as a constant.
  template <class Visit>
  void with_link(const Visit& visit) const {
    if (margins.link == Link::identity) visit.template operator()<Link::identity>();
    if (margins.link == Link::sigmoid) visit.template operator()<Link::sigmoid>();
    if (margins.link == Link::softmax) visit.template operator()<Link::softmax>();
  }

  [[nodiscard]] LOCKSTEP_SHARED Magnitudes magnitudes_of(int tree) const {
    return {magnitudes.largest + Index{2} * tree,
            magnitudes.counts + Index{2} * Magnitudes::exponents * tree};
  }
};

/// Writes a record for each row that takes part, in any order, and a remainder for every row. Adds the
/// records' sums to the tree's root, and their number to its first task's `moved`. A heavy kernel.
struct RoundGradients {
  Growth growth;
  Targets targets;
  bool all_rows;                ///< No row is left out, so record i can be row i.
  std::uint32_t most_row_bits;  ///< A row whose keyed bits are higher is not sampled.

  [[nodiscard]] LOCKSTEP_SHARED bool takes(const TreeState& tree, std::uint32_t row) const {
    return keyed_bits(tree.row_key, tree.rounding.first_row + row) <= most_row_bits &&
           targets.weight(row) > 0;
  }

  LOCKSTEP_SHARED static Record record(std::uint32_t row, const Sums& sums, bool fits) {
    return {row, fits ? static_cast<std::int16_t>(sums.gradient) : escape_code,
            fits ? static_cast<std::uint16_t>(sums.hessian) : std::uint16_t{0}};
  }

  LOCKSTEP_SHARED void add_to_root(int tree, const Sums& sums) const {
    Sums& root = growth.states[tree].root;
    atomic_add(&root.gradient, sums.gradient);
    atomic_add(&root.hessian, sums.hessian);
    atomic_add(&root.rows, sums.rows);
  }

  /// Returns where the next `count` records go.
  [[nodiscard]] LOCKSTEP_SHARED Index reserve(int tree, Index count) const {
    return static_cast<Index>(atomic_add(&growth.tasks[Index{tree} * growth.task_capacity].moved,
                                         static_cast<std::uint64_t>(count)));
  }
};

}  // namespace lockstep::ops
