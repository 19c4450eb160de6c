#include "linear/lasso.hpp"

#include <algorithm>

namespace lockstep::linear {
namespace {

constexpr int most_rounds = 100;

}  // namespace

Vector LassoModel::change_over(const Vector& step) const {
  Vector change = Vector::Zero(step.size());
  for (Index j = 0; j < step.size(); ++j) {
    if (step[j] != 0) change += step[j] * hessian_.col(j).array();
  }
  return change;
}

/// Returns the largest violation met, over its tolerance. It leaves alone what is well within that.
double LassoModel::sweep(Place& place, const Vector& tolerances) const {
  double worst = 0;
  for (Index j = 0; j < place.point.size(); ++j) {
    const double curvature = hessian_(j, j) + place.l2[j];
    const double pulled = place.point[j] * curvature - place.gradient[j];
    const double moved = (pulled - std::clamp(pulled, -place.l1[j], place.l1[j])) / curvature;
    const double change = moved - place.point[j];
    const double violation = std::abs(change) * curvature / tolerances[j];
    if (violation < 0.25 && (moved != 0 || change == 0)) continue;
    worst = std::max(worst, violation);
    place.point[j] = moved;
    place.gradient += change * hessian_.col(j).array();
    place.gradient[j] += change * place.l2[j];
  }
  return worst;
}

/// Goes to the optimum for the present signs. A coefficient that reaches zero on the way stays there.
void LassoModel::step_on_support(Place& place) {
  factor_.follow(hessian_, place.l2, place.point != 0 || place.l1 == 0);
  const Vector start = place.point;
  Vector gradient = place.gradient + place.l1 * start.sign();
  for (const std::vector<Index>& members = factor_.members(); !members.empty();) {
    const Vector point = place.point(members);
    const Vector step = -factor_.solve(gradient(members));
    Index first = 0;
    const double reach = (start(members) * step < 0 && place.l1(members) > 0)
                             .select(-point / step, ops::infinity)
                             .minCoeff(&first);
    place.point(members) += std::clamp(reach, 0.0, 1.0) * step;
    if (!(reach <= 1)) break;
    gradient *= 1 - std::max(reach, 0.0);
    place.point[members[first]] = 0;
    factor_.remove(first);
  }
  place.gradient += change_over(place.point - start) + place.l2 * (place.point - start);
}

Vector LassoModel::minimise(Place place, const Vector& tolerances) {
  if (factored_l2_.size() == 0 || (factored_l2_ != place.l2).any()) factor_.clear();
  factored_l2_ = place.l2;
  for (int round = 0; round < most_rounds; ++round) {
    // Where there is no factor, it first sweeps for about as long as making one would take.
    const Index support = (place.point != 0).count();
    for (Index sweeps = factor_.members().empty() ? 2 + support * support / (30 * place.point.size())
                        : round > 0               ? 1
                                                  : 0;
         sweeps > 0; --sweeps) {
      if (sweep(place, tolerances) <= 1) return place.point;
    }
    step_on_support(place);
    if (round % 16 == 15) factor_.clear();  // in case its updates have drifted
  }
  return place.point;
}

void LassoModel::learn(const Vector& step, const Vector& change) {
  const Vector expected = change_over(step);
  const double found_curvature = (step * change).sum();
  const double expected_curvature = (step * expected).sum();
  if (!(found_curvature > 1e-3 * expected_curvature && expected_curvature > 0)) return;
  const Eigen::VectorXd added = change / std::sqrt(found_curvature);
  const Eigen::VectorXd taken = expected / std::sqrt(expected_curvature);
  for (Index j = 0; j < step.size(); ++j) hessian_.col(j) += added[j] * added - taken[j] * taken;
  factor_.update(added, 1);
  factor_.update(taken, -1);
}

}  // namespace lockstep::linear
