#pragma once

#include "linear/basis.hpp"

namespace lockstep::linear {

/// A quadratic model of the objective about a point, on a few coordinates.
struct LassoModel {
  const Eigen::MatrixXd& hessian;  ///< Without the ridge.
  Vector l2;
  Vector l1;
  Vector point;
  Vector gradient;  ///< Of all but the lasso.
};

/// Returns a point at which no coordinate of the model's gradient exceeds its `tolerances`, or the best that
/// a bounded effort finds.
Vector minimise_lasso(LassoModel model, const Vector& tolerances);

}  // namespace lockstep::linear
