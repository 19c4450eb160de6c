// The rounds of the exact hinge.
#include "linear/selection.hpp"
#include "ops/linear.hpp"
#include "svm/machine.hpp"

namespace lockstep::svm {

using linear::Vector;

namespace {

constexpr double least_width = 1e-6;
constexpr Index round_steps = 200;
/// Rounds without a smaller gap, after which rounding must be what is left.
constexpr int patience = 12;

}  // namespace

StopReason Machine::solve_band(double smoothing, double& reach, double share) {
  const linear::Basis& basis = loss_.basis;
  Runtime& runtime = basis.runtime;
  const Index rows = loss_.rows.count;
  const auto select = [&] {
    return linear::Selection(runtime, loss_.rows, [&](std::uint8_t* marks) {
      runtime.run(ops::MarkBand{loss_.rule, rows, loss_.margins(), reach, marks});
    });
  };
  // Too few rows would not hold the coefficients near where the others' slopes were taken.
  const Index least = 24 * std::ssize(basis.free) + 2000;
  std::optional<linear::Selection> band;
  if (rows > 3 * least) {
    for (band = select(); band->rows().count < least && reach < 1e6 * unit_; band = select())
      reach *= std::clamp(1.2 * static_cast<double>(least) / static_cast<double>(band->rows().count + 1), 1.5,
                          8.0);
  }
  const bool narrows = band && band->rows().count > 0 && 2 * band->rows().count < rows;

  std::optional<linear::Loss> part;
  std::optional<linear::Solver> inner;
  linear::Penalty penalty = penalty_;

  if (narrows) {
    const linear::Evaluation own =
        part.emplace(basis, loss_.rule, band->rows(), loss_.weight).evaluate(point());
    penalty.linear = solver_.here().loss.gradient - own.gradient;

    inner.emplace(*part, yardstick_);
  }
  if (smoothing > 0) {
    runtime.run(ops::CopyMultipliers{loss_.rule, rows, loss_.margins(), 1, 1, anchors_.data()});
    loss_.rule.hinge.smoothing = smoothing;
    if (part) part->rule = loss_.rule;
  }
  linear::Solver& solver = narrows ? *inner : solver_;
  solver.move_to(point(), penalty);
  const linear::Evaluation start = solver.here().loss;
  const double tolerance = share * solver.here().residual;
  const StopReason reason =
      solver.minimise({tolerance, std::min(steps_left(), round_steps), [&](double) { return step(); }, true});
  if (narrows) {
    solver_.restate({loss_.along(0).value, start.gradient + penalty.linear, start.curvature});
    solver_.advance(solver.here().point - point(), 0.8, 1);
  }
  // Rows outside the band that crossed the margin leave a gradient.
  const bool settled = solver_.here().residual <= std::max(4 * tolerance, 2 * solver.here().residual);
  if (!settled) reach *= 2;
  return reason == StopReason::cancelled              ? reason
         : settled && reason != StopReason::completed ? StopReason::converged
                                                      : StopReason::completed;
}

StopReason Machine::solve_hinge() {
  const double first_tolerance = 1 / std::sqrt(static_cast<double>(loss_.rows.count) + 1e4);
  StopReason round = solver_.minimise(
      {4 * first_tolerance, std::min(steps_left(), round_steps), [&](double) { return step(); }});
  const bool has_newton =
      linear::Costs(loss_.basis, loss_.rows.count).can_factor(std::ssize(loss_.basis.free));
  double reach = unit_ / 2;
  double width = unit_;
  double best_gap = ops::infinity;
  Index last_steps = 0;
  for (int idle = 0; round != StopReason::cancelled; ++idle) {
    if (proves_optimum()) return StopReason::converged;
    if (certificate_.gap < 0.9 * best_gap) {
      best_gap = certificate_.gap;
      idle = 0;
    }
    if (steps_left() <= 0) return StopReason::completed;
    if (idle >= patience) return StopReason::stalled;

    // A sharper hinge converges in fewer rounds, but each takes more steps, and its rounding grows.
    const bool needs_multipliers = certificate_.slack > 0.3 * options_.tolerance * certificate_.objective;
    const bool moves = round == StopReason::converged && needs_multipliers;
    const double sharpening = has_newton ? (last_steps <= 12 ? 4 : 2) : last_steps <= 30 ? 2 : 1;
    if (moves) {
      width = std::max(width / sharpening, least_width * unit_);
      reach /= sharpening;
    }
    // Where the classes separate, multipliers are far below their bound, and the same width of margins needs
    // more smoothing.
    const double smoothing = width / std::max(certificate_.multiplier, 1e-30);
    last_steps = steps_;
    round = solve_band(moves ? smoothing : 0, reach,
                       needs_multipliers ? (has_newton ? 0.03 : 0.1) : (has_newton ? 1e-4 : 0.02));
    last_steps = steps_ - last_steps;
  }
  return round;
}

}  // namespace lockstep::svm
