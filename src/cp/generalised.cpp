// Generalised CP (Hong, Kolda and Duersch, 2020): all factors move together, by L-BFGS.
#include <algorithm>

#include "cp/loss_surface.hpp"
#include "cp/starts.hpp"

namespace lockstep::cp {
namespace {

/// The size of a model's entry that suits the data on average.
template <class T>
double typical_entry(const Job<T>& job) {
  const TensorSummary& data = job.x.summary();
  switch (job.options.loss) {
    case Loss::poisson_log:
    case Loss::bernoulli_logit:
      return 0.5;
    case Loss::huber:
      return std::sqrt(data.squared_norm / static_cast<double>(data.observed)) / 2;
    case Loss::bernoulli:
      return data.mean / std::max(1 - data.mean, 0.01);
    case Loss::negative_binomial:
      return data.mean / job.options.failures;
    default:
      return data.mean;
  }
}

template <class T>
Stack start_of(const Job<T>& job, int restart, bool positive) {
  const StoredShape& shape = job.x.shape();
  const int rank = job.options.rank;
  Stack stack = first_stack(job, restart, positive);
  if (is_given(job, restart)) return balanced(std::move(stack), shape, job.free_modes);
  // Positive components add up, and ones of either sign add in squares. A positive column's mean square is
  // 1.22 times its squared mean.
  double weight = typical_entry(job) / (positive ? rank : std::sqrt(rank));
  for (int mode = 0; mode < shape.order; ++mode)
    weight *= std::sqrt(static_cast<double>(shape.sizes[mode]) * (positive ? 1.22 : 1));
  return balanced(std::move(stack), shape, job.free_modes, weight);
}

/// Calls change(entries) for each of the modes.
template <class Change>
void change_modes(Stack& stack, const StoredShape& shape, ops::Modes modes, const Change& change) {
  for (const int mode : shape.in_callers_order(modes))
    change(std::span(&stack(shape.first_rows[mode]), shape.sizes[mode] * stack.columns()));
}

/// A parameter of exactly 0 has no gradient, and could never leave.
void take_roots(std::span<double> values) {
  const double floor = 1e-8 * std::ranges::max(values);
  for (double& value : values) value = std::sqrt(std::max({value, floor, 0.0}));
}

void take_squares(std::span<double> values) {
  for (double& value : values) value *= value;
}

}  // namespace

template <class T>
void fit_generalised(const Job<T>& job, const TakeOutcome& take) {
  const Options& options = job.options;
  const bool positive = options.nonnegative || needs_positive_model(options.loss);
  const ops::Modes squared_modes = positive ? job.free_modes : 0;
  if (options.max_sweeps == 0) return take({start_of(job, 0, positive)});
  LossSurface<T> surface(job, squared_modes);
  const optim::Objective objective = surface.objective();
  const Index bytes = objective.size * Index{sizeof(double)};
  for (int restart = 0; restart < options.restarts; ++restart) {
    Outcome outcome{start_of(job, restart, positive)};
    change_modes(outcome.stack, job.x.shape(), squared_modes, take_roots);
    job.runtime.copy_in(objective.point, outcome.stack.data(), bytes);
    outcome.stop_reason =
        optim::minimise(job.runtime, objective, {options.max_sweeps, options.tolerance}, [&](double loss) {
          outcome.history.push_back(loss);
          return job.progress.continues(Index{restart} * options.max_sweeps + std::ssize(outcome.history),
                                        std::array{Score{"loss", loss}});
        });
    if (outcome.history.empty()) outcome.history.push_back(objective.evaluate());
    job.runtime.backend().download(outcome.stack.data(), objective.point, bytes);
    change_modes(outcome.stack, job.x.shape(), squared_modes, take_squares);
    const bool cancelled = outcome.stop_reason == StopReason::cancelled;
    take(std::move(outcome));
    if (cancelled) return;
  }
}

template void fit_generalised(const Job<float>&, const TakeOutcome&);
template void fit_generalised(const Job<double>&, const TakeOutcome&);

}  // namespace lockstep::cp
