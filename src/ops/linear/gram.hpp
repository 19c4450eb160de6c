// Sums of outer products of rows. Row i is lifted to factors[i][k] * scales[c] * x[i][c], in the order
// [c][k], over some chosen columns c. Those ascend, and so the dense ones and the ones come first.
#pragma once

#include "ops/linear/algebra.hpp"
#include "ops/linear/cells.hpp"
#include "ops/linear/pass.hpp"

namespace lockstep::ops {

struct LiftedRows {
  Design x;
  RowSet rows;
  int outputs = 1;
  const double* factors = nullptr;       ///< By place; null for all 1.
  const std::int32_t* chosen = nullptr;  ///< Null for all the dense columns and the ones.
  int chosen_dense = 0;                  ///< The ones among them.
  const double* scales = nullptr;        ///< For each of the design's columns; null for all 1.

  [[nodiscard]] LOCKSTEP_SHARED int column(int c) const { return chosen != nullptr ? chosen[c] : c; }
  [[nodiscard]] LOCKSTEP_SHARED double factor(Index place, int k) const {
    return factors != nullptr ? factors[place * outputs + k] : 1;
  }
  [[nodiscard]] LOCKSTEP_SHARED double scale(int j) const { return scales != nullptr ? scales[j] : 1; }
  /// The scaled value of a dense column, or of the ones.
  [[nodiscard]] LOCKSTEP_SHARED double dense_value(Index row, int j) const {
    return (j < x.dense.count ? x.dense.at(row, j) : 1) * scale(j);
  }
};

/// Writes the dense part of each lifted row. A heavy kernel.
template <class T>
struct PackRows {
  LiftedRows lifted;
  T* out;
  Index stride;
};

/// The rows of the sum that belong to sparse columns, up to the diagonal: weighted histograms, where those
/// are categories. The squares of any output's factors add up to at most `bound`. A heavy kernel.
struct SparseGram {
  LiftedRows lifted;
  const std::int32_t* places;  ///< Each sparse column's among the chosen, or -1.
  int chosen;
  const double* largest;  ///< For each of the design's columns, as SparseColumns::largest.
  double bound;
  Copies copies;
  double* sums;  ///< The first of those rows.

  [[nodiscard]] LOCKSTEP_SHARED Index order() const { return Index{chosen} * lifted.outputs; }
  [[nodiscard]] LOCKSTEP_SHARED Index sum_count() const {
    return Index{chosen - lifted.chosen_dense} * lifted.outputs * order();
  }
};

/// Some rows and columns of the sum as a whole symmetric matrix, times `scale`, plus a diagonal.
///
/// With factors that are a row's probabilities, `softmax` makes it the multinomial Hessian. That has -p_k p_l
/// between classes, and within a class p_k (1 - p_k), which is the sum of p_k p_l over the others.
struct AssembleMatrix {
  static constexpr int cost = 4;
  const double* sums;
  Index stride;
  int outputs;
  bool softmax;
  const std::int32_t* places;
  int order;
  double scale;
  double swell;            ///< A further factor on the diagonal.
  const double* diagonal;  ///< Null for 0.
  bool diagonal_only;      ///< Writes that alone, as a vector.
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return diagonal_only ? order : Index{order} * order; }
  [[nodiscard]] LOCKSTEP_SHARED double sum(int a, int b) const {
    return sums[greater(a, b) * stride + lesser(a, b)];
  }
  LOCKSTEP_SHARED void operator()(Index at) const {
    const int i = static_cast<int>(at) / (diagonal_only ? 1 : order);
    const int j = diagonal_only ? i : static_cast<int>(at) - i * order;
    const int a = places[i];
    const int b = places[j];
    double value = softmax ? -sum(a, b) : sum(a, b);
    if (softmax && a % outputs == b % outputs) {
      value = 0;
      for (int other = b - b % outputs; other < b - b % outputs + outputs; ++other)
        value += other != b ? sum(a, other) : 0;
    }
    out[at] = i != j ? value * scale : value * scale * swell + (diagonal != nullptr ? diagonal[i] : 0);
  }
};

struct CopyDiagonal {
  static constexpr int cost = 2;
  const double* matrix;
  int order;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return order; }
  LOCKSTEP_SHARED void operator()(Index i) const { out[i] = matrix[i * order + i]; }
};

using GramOperations = List<PackRows<float>, PackRows<double>, SparseGram, AssembleMatrix, CopyDiagonal>;

}  // namespace lockstep::ops
