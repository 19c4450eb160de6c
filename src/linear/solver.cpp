#include "linear/solver.hpp"

#include "linear/selection.hpp"

namespace lockstep::linear {
namespace {

constexpr double loose_flatness = 0.8;
constexpr double kinked_flatness = 0.25;
/// A likelihood may fall for ever along a step, which a hinge cannot.
constexpr double longest_step = 8;
constexpr double longest_hinge_step = 1e12;

/// Steps without a better residual or a lower objective, after which rounding must be what is left.
constexpr int patience = 12;

/// The penalty along a step. At a kink, the slope is that on the side of the step's middle.
class PenaltyLine {
 public:
  PenaltyLine(const Penalty& penalty, const Vector& point, const Vector& step)
      : penalty_(penalty),
        point_(point),
        step_(step),
        slope_((penalty.l2 * point * step).sum() +
               (penalty.linear.size() > 0 ? (penalty.linear * step).sum() : 0)),
        curvature_((penalty.l2 * step.square()).sum()) {}

  /// Adds its change since the start.
  [[nodiscard]] LinePoint added_to(LinePoint loss, double length) const {
    loss.value += length * (slope_ + length * curvature_ / 2);
    loss.slope += slope_ + length * curvature_;
    loss.curvature += curvature_;
    for (Index i = 0; i < penalty_.l1.size(); ++i) {
      const double moved = point_[i] + length * step_[i];
      const double side = moved != 0 ? moved : length == 0 ? step_[i] : point_[i];
      loss.value += penalty_.l1[i] * (std::abs(moved) - std::abs(point_[i]));
      loss.slope += std::copysign(penalty_.l1[i], side) * step_[i];
    }
    return loss;
  }

 private:
  const Penalty& penalty_;
  const Vector& point_;
  const Vector& step_;
  double slope_;
  double curvature_;
};

}  // namespace

void Solver::arrive(Vector point, Evaluation evaluation) {
  here_.point = std::move(point);
  restate(std::move(evaluation));
}

void Solver::restate(Evaluation evaluation) {
  const Basis& basis = loss_.basis;
  here_.loss = std::move(evaluation);
  here_.gradient = penalty_.smooth_gradient(here_.point, here_.loss.gradient);
  here_.violations = here_.gradient;
  here_.gradient *= basis.mask;
  basis.remove_drift(here_.violations);
  penalty_.add_lasso(here_.point, here_.violations);
  here_.violations = (here_.violations.abs() - yardstick_.noise).max(0) * here_.test_scales;
  here_.residual = std::isfinite(here_.loss.value) ? here_.violations.maxCoeff() : ops::infinity;
}

void Solver::set_penalty(const Penalty& penalty) {
  penalty_ = penalty;
  // A coordinate that its ridge holds needs more gradient to move as far.
  const Basis& basis = loss_.basis;
  Vector variances = Vector::Ones(basis.size());
  // Far rows that the model predicts well have no curvature, and leave their column far less spread than it
  // has.
  for (const Index column : basis.outlying)
    variances.segment(column * basis.outputs, basis.outputs) = loss_.rule.is_quadratic() ? 1 : 1e-10;
  here_.test_scales = basis.mask * (variances + penalty.l2 / yardstick_.curvature).rsqrt() / yardstick_.slope;
  if (here_.point.size() > 0) restate(std::move(here_.loss));
}

void Solver::move_to(Vector point, const Penalty& penalty) {
  Evaluation evaluation = loss_.evaluate(point);
  loss_.accept();
  here_.point = {};
  set_penalty(penalty);
  arrive(std::move(point), std::move(evaluation));
}

void Solver::move_near(const Vector& point, const Penalty& penalty, double loss_there) {
  constexpr double share = 1.0 / 12;
  constexpr double least_rows_per_column = 16;
  constexpr Index most_steps = 25;
  const Basis& basis = loss_.basis;
  const double rows = share * static_cast<double>(loss_.rows.count);
  if (rows < std::max(least_rows_per_column * basis.x.columns(), 2000.0) ||
      !Costs(basis, loss_.rows.count).rows_dominate())
    return move_to(point, penalty);

  const Selection sample = sample_rows(basis.runtime, loss_.rows, nullptr, share, 0);
  Loss part(basis, loss_.rule, sample.rows(), share * loss_.weight);
  Solver solver(part, yardstick_);
  // One row's worth of ridge keeps a column that is rare in the sample from running away.
  Penalty firmer = penalty;
  firmer.l2 += yardstick_.curvature / rows;
  solver.move_near(point, firmer, loss_there);
  solver.minimise({1 / std::sqrt(rows), most_steps});
  move_to(solver.here().point, penalty);
  if (!(objective() <= loss_there + penalty.value(point))) move_to(point, penalty);
}

bool Solver::advance(const Vector& step, double flatness, double longest) {
  const PenaltyLine penalty(penalty_, here_.point, step);
  const auto on_line = [&](const Evaluation& loss, double length) {
    return penalty.added_to({loss.value, (loss.gradient * step).sum()}, length);
  };
  const double size = std::abs(here_.loss.value) + std::abs(penalty_.value(here_.point)) +
                      (loss_.rule.is_hinge ? 0 : yardstick_.slope * yardstick_.slope / yardstick_.curvature);
  const LineSearch line{on_line(here_.loss, 0), size, flatness, penalty_.is_smooth() ? longest : 1};
  if (!(line.start.slope < 0)) return false;

  if (const std::optional<Vector> change = directions_.exact_change(step)) {
    arrive(here_.point + step, {here_.loss.value + ((here_.loss.gradient + *change / 2) * step).sum(),
                                here_.loss.gradient + *change, here_.loss.curvature});
    return true;
  }
  Vector point = here_.point + step;
  Evaluation trial = loss_.evaluate(point);
  double length = 1;
  if (!line.accepts(on_line(trial, 1))) {
    length = line.search([&](double at) { return penalty.added_to(loss_.along(at), at); });
    point = here_.point + length * step;
    if (length != 1) trial = loss_.evaluate(point);
    // A step as small as the margins' rounding misleads the search, which the gradient then shows.
    if (std::isinf(trial.value) ||
        (length > 0 && on_line(trial, length).slope > -line.start.slope && penalty_.is_smooth())) {
      length = 0;
      trial = loss_.evaluate(point = here_.point);
    }
  }
  loss_.accept();
  directions_.learn(point - here_.point, trial.gradient - here_.loss.gradient);
  arrive(std::move(point), std::move(trial));
  return length > 0;
}

StopReason Solver::minimise(const Goal& goal) {
  directions_.begin(penalty_, goal);
  double best_residual = here_.residual;
  double best_objective = objective();
  int idle = 0;
  for (Index taken = 0; here_.residual > goal.tolerance; ++taken, ++steps_) {
    if (taken == goal.max_steps) return StopReason::completed;
    // Without a Hessian, a slow descent can wander for a good share of its steps.
    if (idle >= patience + (directions_.has_hessian() ? 0 : std::min<Index>(steps_ / 3, 200)) ||
        std::isinf(here_.loss.value))
      return StopReason::stalled;
    const Vector step = directions_.propose(here_);
    const bool moved =
        advance(step, goal.kinked && directions_.has_hessian() ? kinked_flatness : loose_flatness,
                loss_.rule.is_hinge ? longest_hinge_step : longest_step);
    if (!moved && !directions_.retreat()) return StopReason::stalled;
    const double value = objective();
    const bool gained =
        here_.residual < 0.9 * best_residual || value < best_objective - 1e-14 * std::abs(value);
    idle = gained ? 0 : idle + 1;
    if (gained) best_residual = std::min(best_residual, here_.residual);
    best_objective = std::min(best_objective, value);
    if (goal.on_step && !goal.on_step(here_.residual)) return ++steps_, StopReason::cancelled;
  }
  return StopReason::converged;
}

bool Solver::polish() { return advance(directions_.propose(here_), loose_flatness, 1); }

}  // namespace lockstep::linear
