#pragma once

#include <Eigen/Core>

#include "linear/training.hpp"

namespace lockstep::linear {

using Vector = Eigen::ArrayXd;
using Coordinates = std::vector<std::int32_t>;

/// The coordinates that solvers work in: each coefficient times its column's spread, indexed
/// [column][output], with a free intercept taken at the dense columns' means. Units and offsets so make no
/// difference to them.
struct Basis {
  /// The intercept alone, which is free.
  Basis(Runtime& on, int output_count);
  /// Every term that varies is free. It centres the design's dense columns if `centred`.
  Basis(Training& training, int output_count, bool centred);

  /// The same columns for one output, all free that are so for the last.
  [[nodiscard]] Basis of_columns() const;

  [[nodiscard]] Index size() const { return Index{x.columns()} * outputs; }
  [[nodiscard]] Index intercept(int output = 0) const { return Index{x.ones()} * outputs + output; }
  /// Keeps at 0 the coordinates for which test(coordinate) holds.
  void hold(const std::function<bool(Index)>& test);
  /// Each column's value, for each of its outputs.
  [[nodiscard]] Vector for_each_output(const Vector& of_columns) const;

  /// Takes from each coordinate of a gradient what its column's mean gives it through the intercept.
  void remove_drift(Vector& gradient, double times = 1) const;
  /// Moves the intercepts so that a step in the other coordinates leaves the mean margin as it was.
  void balance(const Vector& step, Vector& out) const;

  /// Makes each row of the matrix a coefficient's, from a free coordinate's.
  void leave(Eigen::MatrixXd& matrix) const;
  /// A row for each term, and a column for each output.
  [[nodiscard]] Matrix<double> coefficients(const Vector& point) const;
  [[nodiscard]] Vector point(const Matrix<double>& coefficients) const;

  Runtime& runtime;
  ops::Design x;
  int outputs;
  Coordinates term_columns;
  const double* largest = nullptr;  ///< See Design::largest.
  Coordinates free;                 ///< In the order of the terms.
  Vector mask;                      ///< 1 for those, and 0 for the others.
  Vector centres;                   ///< Of the dense columns.
  Vector scales;                    ///< One over each coordinate's spread.
  Vector drifts;                    ///< The scaled means of sparse columns, which are not centred.
  Coordinates outlying;             ///< The columns of Moments::bulks, which are centred there.
  Array<double> column_scales;
};

}  // namespace lockstep::linear
