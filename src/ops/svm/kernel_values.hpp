// The kernels, and the heavy operation that evaluates them.
#pragma once

#include "ops/svm/points.hpp"

namespace lockstep::ops {

/// base^degree by squaring, for any type that `times` multiplies.
template <class T, class Times>
LOCKSTEP_SHARED T whole_power(T base, int degree, const Times& times) {
  for (; degree % 2 == 0; degree /= 2) base = times(base, base);
  T power = base;
  for (degree /= 2; degree > 0; degree /= 2) {
    base = times(base, base);
    if (degree % 2 == 1) power = times(power, base);
  }
  return power;
}

/// Points are scaled by sqrt(2 gamma) for the RBF kernel, and by sqrt(gamma) for a polynomial.
struct KernelFunction {
  int degree = 0;  ///< 0 for RBF.
  double constant = 0;

  [[nodiscard]] LOCKSTEP_SHARED bool radial() const { return degree == 0; }

  /// exp(u.v - |u|^2 / 2 - |v|^2 / 2), or (u.v + constant)^degree.
  template <class T>
  LOCKSTEP_SHARED T operator()(T product, T half_norms) const {
    if (radial()) return std::exp(lesser<T>(product - half_norms, 0));
    return whole_power(product + static_cast<T>(constant), degree, [](T a, T b) { return a * b; });
  }
};

/// Some points of the left set, as rows, against some of the right, as columns. It lives in the backend's
/// memory, so that one operation can set the next one's work.
struct KernelTask {
  int rows = 0;
  int columns = 0;
  const std::int32_t* items = nullptr;          ///< Each row's item; null for its own number.
  const std::int32_t* item_points = nullptr;    ///< Each item's point; likewise.
  const std::int32_t* column_points = nullptr;  ///< Likewise.
  const double* weights = nullptr;              ///< Of the columns.
  double* sums = nullptr;                       ///< Of the items.

  [[nodiscard]] LOCKSTEP_SHARED Index item(Index row) const { return items != nullptr ? items[row] : row; }
  [[nodiscard]] LOCKSTEP_SHARED Index row_point(Index row) const {
    return item_points != nullptr ? item_points[item(row)] : item(row);
  }
  [[nodiscard]] LOCKSTEP_SHARED Index column_point(Index column) const {
    return column_points != nullptr ? column_points[column] : column;
  }
};

/// Adds each row's weighted kernel values to its item's sum, in double and in an order that the columns alone
/// fix. Or, given `blocks`, writes the values there as [task][most_columns][most_rows].
template <class T>
struct KernelValues {
  KernelFunction kernel;
  KernelPoints<T> left;
  KernelPoints<T> right;
  const KernelTask* tasks;
  int task_count;
  int most_rows;
  int most_columns = 0;
  T* blocks = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED bool has_entries() const {
    return left.runs != nullptr && right.runs != nullptr;
  }
  [[nodiscard]] LOCKSTEP_SHARED T* block_line(Index task, Index column) const {
    return blocks + (task * most_columns + column) * most_rows;
  }
};

}  // namespace lockstep::ops
