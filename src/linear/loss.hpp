#pragma once

#include "linear/basis.hpp"
#include "linear/line_search.hpp"
#include "linear/passes.hpp"

namespace lockstep::linear {

/// Means over the rows, and the gradient in the basis.
struct Evaluation {
  double value = 0;
  Vector gradient;
  double curvature = 0;
};

/// The mean loss of some rows, as a function of a point. It keeps their margins at two points, the base and
/// the latest trial, so that the loss anywhere on the line through those costs no pass.
class Loss {
 public:
  /// Sums are divided by `total_weight`.
  Loss(const Basis& of, const ops::RowLoss& row_loss, const ops::RowSet& row_set, double total_weight);

  Evaluation evaluate(const Vector& trial);
  /// The trial becomes the base.
  void accept() { std::swap(base_, trial_); }
  [[nodiscard]] LinePoint along(double length) const;

  [[nodiscard]] const double* margins() const { return base_.data(); }
  [[nodiscard]] const double* earlier_margins() const { return trial_.data(); }
  /// Weighted, and of the latest trial.
  [[nodiscard]] const double* curvatures() const { return curvatures_.data(); }

  const Basis& basis;
  ops::RowLoss rule;
  const ops::RowSet rows;
  const double weight;

 private:
  Passes passes_;
  Array<double> coefficients_;
  Array<double> base_;
  Array<double> trial_;
  Array<double> curvatures_;
};

/// A typical row's slope and curvature where there is only an intercept. Tolerances are relative to them.
struct Yardstick {
  double slope = 1;
  double curvature = 1;
  double noise = 0;  ///< The gradient that the rounding of a large intercept leaves.
  double deviance = 0;

  /// At the loss's base, where it had this evaluation.
  static Yardstick at(const Loss& loss, const Evaluation& evaluation, double intercept);
};

/// l1 . |point| + l2 . point^2 / 2 + linear . point
struct Penalty {
  Vector l2;
  Vector l1{};  ///< Empty for 0, as is `linear`.
  Vector linear{};

  [[nodiscard]] bool is_smooth() const { return l1.size() == 0; }
  [[nodiscard]] double value(const Vector& point) const;
  /// The loss's gradient, plus that of all but the lasso.
  [[nodiscard]] Vector smooth_gradient(const Vector& point, const Vector& of_loss) const;
  /// Adds the lasso's slopes, choosing at 0 the one that leaves least.
  void add_lasso(const Vector& point, Vector& gradient) const;
};

}  // namespace lockstep::linear
