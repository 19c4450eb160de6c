// Coordinate descent finds which coefficients are zero, and Newton's method finishes the others, on which it
// would be slow where columns are correlated.
#include "linear/lasso.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

namespace lockstep::linear {
namespace {

constexpr int most_rounds = 30;

/// Returns the largest violation met, over its tolerance.
double sweep(LassoModel& model, const Vector& tolerances) {
  double worst = 0;
  for (Index j = 0; j < model.point.size(); ++j) {
    const double curvature = model.hessian(j, j) + model.l2[j];
    const double pulled = model.point[j] * curvature - model.gradient[j];
    const double moved = (pulled - std::clamp(pulled, -model.l1[j], model.l1[j])) / curvature;
    const double change = moved - model.point[j];
    if (change == 0) continue;
    worst = std::max(worst, std::abs(change) * curvature / tolerances[j]);
    model.point[j] = moved;
    model.gradient += change * model.hessian.col(j).array();
    model.gradient[j] += change * model.l2[j];
  }
  return worst;
}

/// Steps toward the optimum for the present signs, as far as the first coefficient that reaches zero. Returns
/// whether one did.
bool step_on_support(LassoModel& model) {
  std::vector<Index> support;
  for (Index j = 0; j < model.point.size(); ++j) {
    if (model.point[j] != 0 || model.l1[j] == 0) support.push_back(j);
  }
  Eigen::MatrixXd matrix = model.hessian(support, support);
  matrix.diagonal().array() = matrix.diagonal().array() * (1 + 1e-12) + model.l2(support);
  const Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>> factor(matrix);
  if (factor.info() != Eigen::Success) return false;
  const Vector point = model.point(support);
  const Vector step = -factor.solve((model.gradient(support) + model.l1(support) * point.sign()).matrix());
  const Vector reaches = (point * step < 0 && model.l1(support) > 0).select(-point / step, ops::infinity);
  const double length = std::min(1.0, reaches.size() > 0 ? reaches.minCoeff() : 1);
  for (Index i = 0; i < step.size(); ++i) {
    const Index j = support[i];
    const double change = reaches[i] <= length ? -point[i] : length * step[i];
    model.point[j] += change;
    model.gradient += change * model.hessian.col(j).array();
    model.gradient[j] += change * model.l2[j];
  }
  return length < 1;
}

}  // namespace

Vector minimise_lasso(LassoModel model, const Vector& tolerances) {
  for (int round = 0; round < most_rounds; ++round) {
    // Sweeps for about as long as the factor would take.
    const Index support = (model.point != 0).count();
    for (Index sweeps = 3 + support * support / (12 * model.point.size()); sweeps > 0; --sweeps) {
      if (sweep(model, tolerances) <= 1) return model.point;
    }
    for (int blocked = 0; blocked < 3 && step_on_support(model);) ++blocked;
  }
  return model.point;
}

}  // namespace lockstep::linear
