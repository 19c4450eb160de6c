// The steps themselves. hessian_policy.cpp decides when to measure a Hessian.
#include "linear/directions.hpp"

#include <algorithm>

namespace lockstep::linear {

void Directions::begin(const Penalty& penalty, const Goal& goal) {
  penalty_ = &penalty;
  goal_ = goal;
  factored_ = factored_ && !penalty.is_smooth();
  fixed_ = must_measure_ = false;
  measured_ = 0;
  memory_.clear();
  residuals_.clear();
  shared_block_.reset();

  // A ridge's optimum lies in the span of the rows, and steps in the ridge's own units stay there. Scaling a
  // column leaves it, by a way that only the ridge's weak pull leads back from, so only the few widest
  // columns are scaled.
  const Basis& basis = loss_.basis;
  scaled_ridge_ = ops::infinity;
  if (!penalty.is_smooth() || loss_.rows.count * basis.outputs >= std::ssize(basis.free)) return;

  Vector ridges = penalty.l2(basis.free);
  const auto widest = ridges.begin() + (loss_.rows.count / 8 + 1) * basis.outputs;
  if (widest >= ridges.end()) return;
  std::nth_element(ridges.begin(), widest, ridges.end());
  if (*widest > 0) scaled_ridge_ = *widest;
}

Vector Directions::propose(const Position& here) {
  if (!fixed_) review_hessian(here);
  if (!hessian_ && loss_.basis.outputs > 1 && penalty_->is_smooth()) review_shared_block(here);
  residuals_.push_back(here.residual);
  ++unpaid_steps_;
  if (penalty_->is_smooth()) return quasi_newton(here, here.gradient);
  return hessian_ ? proximal_newton(here) : orthant_wise(here);
}

// Within the orthant that the point and the steepest descent choose (Andrew and Gao, 2007), on centred
// columns.
Vector Directions::orthant_wise(const Position& here) {
  const Basis& basis = loss_.basis;
  Vector steepest = here.gradient;
  basis.remove_drift(steepest);
  penalty_->add_lasso(here.point, steepest);
  const Vector sides = (here.point != 0).select(here.point, -steepest);
  basis.remove_drift(steepest, -1);
  const Vector free_step = quasi_newton(here, steepest * basis.mask);
  Vector step = ((here.point + free_step) * sides > 0 || penalty_->l1 == 0).select(free_step, -here.point);
  basis.balance(step - free_step, step);
  return step * basis.mask;
}

Vector Directions::divide_roughly(const Position& here, Vector gradient) const {
  const Basis& basis = loss_.basis;
  // Holding a column's first class only picks one of many equal optima, so the step is made as if all classes
  // were free.
  const auto for_each_reference = [&](const auto& f) {
    for (Index i = 0; i < basis.size() && basis.outputs > 1; i += basis.outputs) {
      if (basis.mask[i] < basis.mask[i + 1]) f(gradient.segment(i, basis.outputs));
    }
  };
  for_each_reference([](auto classes) { classes[0] = -classes.sum(); });
  if (shared_block_) {
    gradient = shared_block_->solve(gradient);
  } else {
    basis.remove_drift(gradient);
    const double curvature = std::max(here.loss.curvature / basis.outputs, 1e-20 * yardstick_.curvature);
    gradient /= curvature * (penalty_->l2 * (1 / scaled_ridge_)).max(1) + penalty_->l2;
    if (!penalty_->is_smooth())
      gradient = (here.point != 0 || here.violations > 0 || penalty_->l1 == 0).select(gradient, 0.0);
    for_each_reference([](auto classes) { classes -= double{classes[0]}; });
    gradient *= basis.mask;
    basis.balance(gradient, gradient);
  }
  for_each_reference([](auto classes) { classes -= double{classes[0]}; });
  return gradient;
}

Vector Directions::quasi_newton(const Position& here, Vector gradient) {
  if (hessian_ && !std::exchange(factored_, true)) hessian_->factor(penalty_->l2, yardstick_.curvature);
  std::vector<double> shares(memory_.size());
  for (std::size_t i = memory_.size(); i-- > 0;) {
    shares[i] = (memory_[i].step * gradient).sum() / memory_[i].curvature;
    gradient -= shares[i] * memory_[i].change;
  }
  latest_share_ = shares.empty() ? 0 : shares.back();
  Vector step = hessian_ ? hessian_->solve(gradient) : divide_roughly(here, std::move(gradient));
  if (!hessian_ && !memory_.empty()) {
    const Pair& last = memory_.back();
    const double squares = (last.change * divide_roughly(here, last.change)).sum();
    if (squares > 0) step *= last.curvature / squares;
  }
  for (std::size_t i = 0; i < memory_.size(); ++i)
    step += (shares[i] - (memory_[i].change * step).sum() / memory_[i].curvature) * memory_[i].step;
  step = -step;
  return step;
}

Vector Directions::proximal_newton(const Position& here) {
  if (!lasso_) lasso_.emplace(hessian_->to_host(yardstick_.curvature));
  const Coordinates& own = hessian_->coordinates();
  const bool is_exact = loss_.rule.is_quadratic() && hessian_->exact();
  const double wanted = std::max(goal_.tolerance / 8, is_exact ? 0 : here.residual / 300);
  const Vector tolerances = wanted / here.test_scales(own);
  Vector step = Vector::Zero(here.point.size());
  step(own) = lasso_->minimise({penalty_->l2(own), penalty_->l1(own), here.point(own), here.gradient(own)},
                               tolerances) -
              here.point(own);
  return step;
}

std::optional<Vector> Directions::exact_change(const Vector& step) const {
  if (!lasso_ || !loss_.rule.is_quadratic() || !hessian_->exact() ||
      hessian_->coordinates().size() < loss_.basis.free.size()) {
    return std::nullopt;
  }
  Vector change = Vector::Zero(step.size());
  change(hessian_->coordinates()) = lasso_->change_over(step(hessian_->coordinates()));
  return change;
}

// Measured from the least point on the previous line, the steps of a quadratic are conjugate, as if each had
// had an exact search.
void Directions::make_conjugate(Pair& pair) const {
  const Pair& last = memory_.back();
  const double forward = (pair.step * last.change).sum();
  const double backward = (last.step * pair.change).sum();
  const double curvature =
      pair.curvature + latest_share_ * (forward + backward + latest_share_ * last.curvature);
  // A quadratic's two products are equal. Where little is left of the pair, their difference would be most of
  // it.
  if (!(curvature > pair.curvature / 20 && curvature > 4 * std::abs(latest_share_ * (forward - backward))))
    return;
  pair.step += latest_share_ * last.step;
  pair.change += latest_share_ * last.change;
  pair.curvature = curvature;
}

void Directions::learn(const Vector& step, const Vector& change) {
  if (hessian_ && loss_.rule.is_quadratic() && hessian_->exact()) return;
  if (lasso_) return lasso_->learn(step(hessian_->coordinates()), change(hessian_->coordinates()));
  Pair pair{step, (change + penalty_->l2 * step) * loss_.basis.mask, 0};
  if (!penalty_->is_smooth()) pair.change = (step != 0).select(pair.change, 0.0);
  pair.curvature = (pair.step * pair.change).sum();
  if (!(pair.curvature > 0)) return;
  if (penalty_->is_smooth() && !memory_.empty()) make_conjugate(pair);
  // A long memory pays while it is cheap beside a pass.
  if (memory_.size() >= (costs_.rows_dominate() || step.size() < 4096 ? 32U : 8U)) memory_.pop_front();
  memory_.push_back(std::move(pair));
}

}  // namespace lockstep::linear
