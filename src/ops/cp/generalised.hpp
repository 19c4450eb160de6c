// Between the parameters that L-BFGS moves and the factors. Both are [row of any mode][rank].
//
// A factor that must not be negative is the square of its parameters. That needs no bounds, and makes the
// curvature of the Poisson loss the same for large entries and small.
#pragma once

#include "ops/cp/factors.hpp"

namespace lockstep::ops {

struct Parameters {
  TensorShape shape;
  int rank;
  Modes free_modes;
  Modes squared_modes;
  const double* values;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return shape.all_rows() * rank; }
  [[nodiscard]] LOCKSTEP_SHARED int mode_of(Index i) const {
    return first_where(1, shape.order, [&](int mode) { return shape.first_rows[mode] * rank > i; }) - 1;
  }
  [[nodiscard]] LOCKSTEP_SHARED bool squares(int mode) const { return (squared_modes >> mode & 1) != 0; }
  [[nodiscard]] LOCKSTEP_SHARED bool moves(int mode) const { return (free_modes >> mode & 1) != 0; }
  [[nodiscard]] LOCKSTEP_SHARED double factor(int mode, Index i) const {
    return squares(mode) ? values[i] * values[i] : values[i];
  }
};

/// Writes the factors, and clears the gradient.
template <class T>
struct ExpandParameters {
  static constexpr int cost = 5;
  Parameters parameters;
  T* factors;
  double* gradient;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return parameters.size(); }
  LOCKSTEP_SHARED void operator()(Index i) const {
    factors[i] = static_cast<T>(parameters.factor(parameters.mode_of(i), i));
    gradient[i] = 0;
  }
};

template <class T>
struct AddProduct {
  static constexpr int cost = 1;
  const T* product;
  Index count;
  double* gradient;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return count; }
  LOCKSTEP_SHARED void operator()(Index i) const { gradient[i] += product[i]; }
};

/// Over one column of one mode.
struct ColumnSums {
  double factor;
  double factor_squares;
  double parameter_squares;
};

struct SumColumns {
  Parameters parameters;
  ColumnSums* sums;  ///< [mode][rank]

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return parameters.shape.order * parameters.rank; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const {
    return static_cast<int>(lesser<Index>(parameters.shape.all_rows(), 256));
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const int mode = index / parameters.rank;
    const Index first = parameters.shape.first_rows[mode] * parameters.rank + index % parameters.rank;
    const auto sum = [&](const auto& term) {
      return team.sum(static_cast<int>(parameters.shape.sizes[mode]),
                      [&](int row) { return term(first + Index{row} * parameters.rank); });
    };
    const ColumnSums found{sum([&](Index i) { return parameters.factor(mode, i); }), sum([&](Index i) {
                             return parameters.factor(mode, i) * parameters.factor(mode, i);
                           }),
                           sum([&](Index i) { return parameters.values[i] * parameters.values[i]; })};
    team.once([&] { sums[index] = found; });
  }
};

/// Turns the gradient by the factors into that by the parameters, and estimates each one's inverse curvature.
struct ChainGradient {
  static constexpr int cost = 15;
  Parameters parameters;
  const ColumnSums* sums;
  bool adds_zeros;  ///< The loss of a sparse Poisson tensor includes the sum of the whole model.
  double ridge;
  double* gradient;
  double* scaling;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return parameters.size(); }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const int mode = parameters.mode_of(i);
    double zeros = adds_zeros ? 1 : 0;
    double curvature = 1;
    for (int other = 0; other < parameters.shape.order; ++other) {
      const ColumnSums& column = sums[other * parameters.rank + i % parameters.rank];
      zeros *= other != mode ? column.factor : 1;
      curvature *= other != mode ? column.parameter_squares : 1;
    }
    const double by_factor = gradient[i] + zeros + 2 * ridge * parameters.factor(mode, i);
    gradient[i] = !parameters.moves(mode)    ? 0
                  : parameters.squares(mode) ? 2 * parameters.values[i] * by_factor
                                             : by_factor;
    scaling[i] = curvature > 0 ? 1 / curvature : 1;
  }
};

}  // namespace lockstep::ops
