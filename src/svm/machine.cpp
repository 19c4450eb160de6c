// A linear machine's problem and its proof. hinge.cpp and sweeps.cpp solve it.
#include "svm/machine.hpp"

#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::svm {

using linear::Vector;

namespace {

constexpr Index default_steps = 20'000;

double typical_residual(const ops::LabelSummary& summary, const Options& options) {
  const double centre = options.intercept == Intercept::free ? 0 : summary.mean;
  const double size = std::sqrt(summary.scatter / summary.weight + centre * centre);
  return size > 0 ? size : 1;
}

}  // namespace

Machine::Machine(const linear::Training& training, const linear::Basis& basis, const Options& options,
                 int positive, linear::Monitor& monitor)
    : training_(training),
      options_(options),
      monitor_(monitor),
      signs_(basis.runtime, positive >= 0 ? training.design.rows() : 0),
      anchors_(basis.runtime.zeros<double>(training.design.rows())),
      unit_(positive >= 0 ? 1 : typical_residual(training.summary, options)),
      loss_(basis, {.y = training.observations.view(), .is_hinge = true}, {training.design.rows()},
            training.summary.weight),
      penalty_{basis.scales.square() / (options.c * training.summary.weight)},
      yardstick_(options.loss == Loss::hinge || options.loss == Loss::epsilon_insensitive
                     ? linear::Yardstick{1, 1 / unit_}
                     : linear::Yardstick{2 * unit_, 2}),
      solver_(loss_, yardstick_),
      max_steps_(options.max_iterations > 0 ? options.max_iterations : default_steps) {
  ops::RowLoss& rule = loss_.rule;
  const bool is_squared =
      options.loss == Loss::squared_hinge || options.loss == Loss::squared_epsilon_insensitive;
  // Where the objective is tiny beside c, a margin that rounding leaves short would cost more than all of it.
  // So the solvers aim a little further, by a share of the tolerance.
  const double beyond = is_squared ? 0 : std::min(options.tolerance, 1e-6) / 8;
  rule.hinge = {positive >= 0 ? 0 : options.epsilon * (1 - beyond), is_squared ? 0.5 : unit_,
                is_squared ? ops::infinity : 1, positive >= 0};
  rule.anchors = is_squared ? nullptr : anchors_.data();
  if (positive >= 0) {
    basis.runtime.run(
        ops::SignLabels{rule.y.labels, signs_.size(), positive, 1 + beyond, signs_.data(), anchors_.data()});
    rule.y.labels = signs_.data();
  }
  if (options.intercept == Intercept::free) penalty_.l2[basis.intercept()] = 0;
}

bool Machine::step() {
  ++steps_;
  return monitor_.step(squared() ? solver_.here().residual : std::min(certificate_.relative_gap(), 1.0));
}

// By Fenchel's inequality the gap is the rows' slack plus |gradient|^2 / (2 l2), and neither term cancels.
Certificate Machine::measure(bool balanced) {
  Runtime& runtime = loss_.basis.runtime;
  const auto sums_now = [&] {
    return linear::fetch<ops::MeasureDual>(runtime, loss_.rule, loss_.rows.count, loss_.margins(),
                                           loss_.rule.hinge.classifies ? 0 : options_.epsilon);
  };
  ops::DualSums sums = sums_now();
  Vector gradient = solver_.here().gradient;
  if (balanced && options_.intercept == Intercept::free && sums.positive != sums.negative) {
    // A free intercept needs multipliers that add up to 0, so those of the heavier sign shrink.
    const double lighter = std::min(sums.positive, sums.negative);
    const Array<double> multipliers = runtime.allocate<double>(loss_.rows.count);
    runtime.run(ops::CopyMultipliers{
        loss_.rule, loss_.rows.count, loss_.margins(), sums.positive > lighter ? lighter / sums.positive : 1,
        sums.negative > lighter ? lighter / sums.negative : 1, multipliers.data()});
    const ops::RowLoss rule = loss_.rule;
    loss_.rule.anchors = multipliers.data();
    loss_.rule.hinge.smoothing = frozen;
    gradient = penalty_.smooth_gradient(point(), loss_.evaluate(point()).gradient) * loss_.basis.mask;
    sums = sums_now();
    loss_.rule = rule;
  }
  const double slack = sums.slack / loss_.weight;
  return {sums.loss / loss_.weight + penalty_.value(point()), slack + solver_.ridge_gap(gradient), slack,
          std::min(1.0, std::max(sums.squares / (sums.positive + sums.negative + 1e-300),
                                 2 * penalty_.value(point()) / unit_))};
}

bool Machine::proves_optimum() {
  certificate_ = measure(false);
  if (certificate_.relative_gap() > options_.tolerance) return false;
  if (options_.intercept != Intercept::free) return true;
  const double slack = certificate_.slack;
  certificate_ = measure(true);
  certificate_.slack = slack;
  return certificate_.relative_gap() <= options_.tolerance;
}

StopReason Machine::solve_squared() {
  // Where the classes separate, few rows have curvature, and a small gradient can still leave a large gap.
  constexpr double widest_gap = 1e4;
  double tolerance = options_.tolerance;
  for (bool kinked = false;; kinked = true) {
    const StopReason reason =
        solver_.minimise({tolerance, steps_left(), [&](double) { return step(); }, kinked});
    certificate_ = measure(true);
    if (certificate_.relative_gap() <= widest_gap * options_.tolerance &&
        solver_.here().residual <= options_.tolerance)
      return StopReason::converged;
    if (reason != StopReason::converged) return reason;
    if (solver_.here().residual == 0) return StopReason::stalled;
    tolerance = solver_.here().residual / 100;
    solver_.move_to(point(), penalty_);
  }
}

StopReason Machine::solve(bool may_sweep) {
  const linear::Basis& basis = loss_.basis;
  const linear::Costs costs(basis, loss_.rows.count);
  const Index order = std::ssize(basis.free);
  // Sweeps visit one row at a time. They beat Newton's method where a factor costs many passes, and L-BFGS
  // where its vectors cost more than the rows do, which on a GPU takes far more terms.
  const Index terms_per_row = basis.runtime.traits().is_gpu ? (squared() ? 64 : 8) : (squared() ? 2 : 0);
  const double factor_steps = costs.can_factor(order) ? costs.factor(order) / costs.step() : ops::infinity;
  if (may_sweep && factor_steps > 4 && order > terms_per_row * loss_.rows.count) {
    const StopReason reason = sweep(static_cast<Index>(std::min(40 * factor_steps, 2000.0)));
    if (reason == StopReason::cancelled) certificate_ = measure(true);
    if (reason != StopReason::completed) return reason;
  } else {
    Vector start = Vector::Zero(basis.size());
    if (!loss_.rule.hinge.classifies && options_.intercept == Intercept::free)
      start[basis.intercept()] = training_.summary.mean;
    solver_.move_near(start, penalty_, squared() ? unit_ * unit_ : unit_);
  }
  if (squared()) return solve_squared();
  const StopReason reason = solve_hinge();
  if (reason != StopReason::converged) certificate_ = measure(true);
  return reason;
}

}  // namespace lockstep::svm
