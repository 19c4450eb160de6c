// A linear machine's problem and its proof. hinge.cpp and sweeps.cpp solve it.
#include "svm/machine.hpp"

#include <numeric>

#include "linear/fetch.hpp"
#include "ops/linear.hpp"

namespace lockstep::svm {

using linear::Vector;

namespace {

constexpr Index default_steps = 20'000;
/// A smoothing so large that each multiplier is its anchor.
constexpr double frozen = 1e150;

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
  // One thread sweeps. That beats Newton's method on a CPU where a factor costs many passes, and L-BFGS on a
  // squared loss where terms outnumber rows.
  const double factor_steps = costs.can_factor(order) ? costs.factor(order) / costs.step() : ops::infinity;
  if (may_sweep && !basis.runtime.traits().is_gpu && factor_steps > 4 &&
      (!squared() || order > 2 * loss_.rows.count)) {
    const StopReason reason = sweep(static_cast<Index>(std::min(40 * factor_steps, 2000.0)));
    if (reason == StopReason::converged) return reason;
    if (reason == StopReason::cancelled) return certificate_ = measure(true), reason;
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

StopReason Machine::sweep(Index most_sweeps) {
  const linear::Basis& basis = loss_.basis;
  Runtime& runtime = basis.runtime;
  const Index rows = loss_.rows.count;
  const bool is_free = options_.intercept == Intercept::free;
  Arena arena(runtime);
  std::vector<std::int32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  Vector coefficients = Vector::Zero(basis.size());
  if (is_free && !loss_.rule.hinge.classifies) coefficients[basis.intercept()] = training_.summary.mean;
  // The balance weighs as a column that is a small share of a typical row.
  const double mean_norm = (basis.mask * (1 + basis.drifts.square()) / basis.scales.square()).sum() - 1;
  const double ones_square = is_free                                      ? std::max(mean_norm, 1e-100) / 16
                             : options_.intercept == Intercept::penalised ? 1
                                                                          : 0;
  runtime.backend().zero(anchors_.data(), rows * Index{sizeof(double)});
  const ops::SweepDual op{basis.x,
                          loss_.rule,
                          options_.c,
                          ones_square,
                          is_free,
                          arena.upload(order),
                          arena.zeros<double>(rows),
                          anchors_.data(),
                          arena.keep(runtime.upload(coefficients.data(), basis.size())),
                          arena.allocate<ops::SweepState>(1)};

  const double smoothing = loss_.rule.hinge.smoothing;
  ops::SweepState state{rows, ops::infinity, 0, 0};
  StopReason reason = StopReason::completed;
  for (double wanted = unit_ / 10;
       reason == StopReason::completed && state.sweeps < most_sweeps * 8 && most_sweeps > 0;) {
    // Sweeps until the rows still visited are nearly right, and then begins again on all.
    state = {rows, ops::infinity, state.balance, state.sweeps};
    runtime.copy_in(op.state, &state, sizeof state);
    for (double visited = 0; state.violation > wanted && most_sweeps > 0 && state.sweeps < most_sweeps * 8;) {
      visited += static_cast<double>(state.active) / static_cast<double>(rows);
      runtime.run(op);
      state = runtime.download(op.state, 1)[0];
      if (visited < 1) continue;
      --visited;
      most_sweeps = steps_left() > 1 ? most_sweeps - 1 : 0;
      if (!step()) most_sweeps = 0;
    }
    runtime.backend().download(coefficients.data(), op.coefficients, basis.size() * Index{sizeof(double)});
    if (!squared()) loss_.rule.hinge.smoothing = frozen;
    solver_.move_to(coefficients / basis.scales, penalty_);
    if (monitor_.cancelled())
      reason = StopReason::cancelled;
    else if (squared() ? solver_.here().residual <= options_.tolerance : proves_optimum())
      reason = StopReason::converged;
    // The gap and the gradient both fall in step with the violation.
    const double excess =
        (squared() ? solver_.here().residual : certificate_.relative_gap()) / options_.tolerance;
    wanted = std::min(wanted, state.violation) / std::clamp(2 * excess, 2.0, 30.0);
    if (!(wanted > 1e-15 * unit_)) break;
  }
  if (squared()) return reason == StopReason::cancelled ? reason : StopReason::completed;
  if (reason != StopReason::completed) return reason;
  loss_.rule.hinge.smoothing = smoothing;
  solver_.move_to(point(), penalty_);
  return reason;
}

}  // namespace lockstep::svm
