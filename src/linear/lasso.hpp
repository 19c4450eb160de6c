#pragma once

#include "linear/support_factor.hpp"

namespace lockstep::linear {

/// A quadratic model of the loss on a few coordinates, to minimise under a lasso. Coordinate descent finds
/// which coefficients are zero, and Newton's method finishes the others, on which it would be slow where
/// columns are correlated.
class LassoModel {
 public:
  /// The objective about a point.
  struct Place {
    Vector l2;
    Vector l1;
    Vector point;
    Vector gradient;  ///< Of all but the lasso.
  };

  explicit LassoModel(Eigen::MatrixXd hessian) : hessian_(std::move(hessian)) {}

  /// A point at which no coordinate of the gradient exceeds its tolerance, or the best that a bounded effort
  /// finds.
  Vector minimise(Place place, const Vector& tolerances);
  /// The change in the loss's gradient that the model expects of a step.
  [[nodiscard]] Vector change_over(const Vector& step) const;
  /// BFGS's correction, by the change that there really was.
  void learn(const Vector& step, const Vector& change);

 private:
  double sweep(Place& place, const Vector& tolerances) const;
  void step_on_support(Place& place);

  Eigen::MatrixXd hessian_;
  SupportFactor factor_;
  Vector factored_l2_;
};

}  // namespace lockstep::linear
