#pragma once

#include "linear/basis.hpp"

namespace lockstep::linear {

/// Rough seconds for a solver's work, from the sizes and the kind of backend alone, so that the way to the
/// optimum is the same on every run. Only their ratios matter.
class Costs {
 public:
  Costs(const Basis& basis, Index rows);

  /// A pass, with the solver's own work on it.
  [[nodiscard]] double step() const { return step_; }
  /// Whether reading the rows outweighs the fixed cost of a step many times.
  [[nodiscard]] bool rows_dominate() const { return step_ > 3 * fixed_; }
  /// One row's share of a Gram.
  [[nodiscard]] double gram_row(const Coordinates& coordinates, bool rough) const;
  [[nodiscard]] double factor(Index order) const;
  [[nodiscard]] static double lasso(Index order);
  /// Whether the matrices of this order are within the limit, and fit in memory.
  [[nodiscard]] bool can_factor(Index order) const;

  struct Rates;

 private:
  const Basis& basis_;
  const Rates& rates_;
  double fixed_;
  double step_;
};

}  // namespace lockstep::linear
