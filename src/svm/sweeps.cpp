// Coordinate descent on a linear machine's dual.
#include <numeric>

#include "ops/linear.hpp"
#include "svm/machine.hpp"

namespace lockstep::svm {

using linear::Vector;

ops::SweepDual Machine::first_sweep(Arena& arena) {
  const linear::Basis& basis = loss_.basis;
  const Index rows = loss_.rows.count;
  const bool is_free = options_.intercept == Intercept::free;
  std::vector<std::int32_t> order(rows);
  std::iota(order.begin(), order.end(), 0);
  std::vector<double> coefficients(basis.size());
  if (is_free && !loss_.rule.hinge.classifies) coefficients[basis.intercept()] = training_.summary.mean;
  // The balance weighs as a column that is a small share of a typical row.
  const double mean_norm = (basis.mask * (1 + basis.drifts.square()) / basis.scales.square()).sum() - 1;
  const double ones_square = is_free                                      ? std::max(mean_norm, 1e-100) / 16
                             : options_.intercept == Intercept::penalised ? 1
                                                                          : 0;
  basis.runtime.backend().zero(anchors_.data(), rows * Index{sizeof(double)});
  return {basis.x,
          loss_.rule,
          options_.c,
          ones_square,
          is_free,
          arena.upload(order),
          arena.zeros<double>(rows),
          anchors_.data(),
          arena.upload(coefficients),
          arena.allocate<ops::SweepState>(1)};
}

StopReason Machine::sweep(Index most_passes) {
  const linear::Basis& basis = loss_.basis;
  Runtime& runtime = basis.runtime;
  const Index rows = loss_.rows.count;
  Arena arena(runtime);
  const ops::SweepDual op = first_sweep(arena);
  const double smoothing = loss_.rule.hinge.smoothing;
  if (!squared()) loss_.rule.hinge.smoothing = frozen;

  // A step is as many visits as there are rows, and a sweep counts for at least a 32nd of one.
  const Index last_step = steps_ + std::min(most_passes, steps_left());
  Index visits = 0;
  ops::SweepState state{};
  double wanted = unit_ / 10;
  do {
    // Sweeps until the rows still visited are nearly right, and then begins again on all.
    state = {rows, ops::infinity, state.balance, state.sweeps};
    runtime.copy_in(op.state, &state, sizeof state);
    while (state.violation > wanted && steps_ < last_step && !monitor_.cancelled()) {
      visits += std::max(state.active, rows / 32 + 1);
      runtime.run(op);
      state = runtime.download(op.state, 1)[0];
      if (visits >= rows) step();
      visits %= rows;
    }
    solver_.move_to(
        Eigen::Map<const Vector>(runtime.download(op.coefficients, basis.size()).data(), basis.size()) /
            basis.scales,
        penalty_);
    if (monitor_.cancelled()) return StopReason::cancelled;
    if (!squared() && proves_optimum()) return StopReason::converged;
    // The gap and the gradient both fall in step with the violation.
    const double excess =
        (squared() ? solver_.here().residual : certificate_.relative_gap()) / options_.tolerance;
    wanted = excess > 1 ? std::min(wanted, state.violation) / std::clamp(2 * excess, 2.0, 30.0) : 0;
  } while (steps_ < last_step && wanted > 1e-15 * unit_);

  loss_.rule.hinge.smoothing = smoothing;
  solver_.move_to(point(), penalty_);
  return StopReason::completed;
}

}  // namespace lockstep::svm
