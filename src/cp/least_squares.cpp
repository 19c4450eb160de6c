#include <algorithm>

#include "cp/als.hpp"
#include "cp/starts.hpp"

namespace lockstep::cp {
namespace {

/// Starts share a pass while their columns are few enough to cost little more than reading the tensor.
constexpr int most_shared_columns = 64;
/// Each row's normal matrix must fit a GPU block's shared memory.
constexpr int most_rank_with_missing = 92;

/// For the tensor times `scale`, whose norm is near 1.
template <class T>
Stack start_of(const Job<T>& job, int restart, double scale) {
  const Options& options = job.options;
  const StoredShape& shape = job.x.shape();
  Stack stack = first_stack(job, restart, options.nonnegative);
  if (job.start == nullptr && restart == 0 && options.start == Start::svd) {
    align_with_tensor(job.runtime, job.x, stack);
    if (options.nonnegative)
      std::transform(stack.data(), stack.data() + stack.values().size(), stack.data(),
                     [](double x) { return std::abs(x); });
  }
  return balanced(std::move(stack), shape, job.free_modes,
                  is_given(job, restart) ? scale : 1.0 / options.rank);
}

/// A random start hardly overlaps the tensor, and a ridge would shrink it into the local minimum at zero.
template <class T>
void sweep_without_ridge(const Job<T>& job, int first_restart, double scale, std::vector<Stack>& starts) {
  Options options = job.options;
  options.ridge = 0;
  options.max_sweeps = 2;
  const Job<T> plain{job.runtime, job.x, options, job.free_modes, job.start, job.progress};
  std::vector<Outcome> outcomes = Als<T>(plain, starts, scale).run([](int, double) { return true; });
  for (int i = is_given(job, first_restart) ? 1 : 0; i < std::ssize(starts); ++i) {
    starts[i] = balanced(std::move(outcomes[i].stack), job.x.shape(), job.free_modes);
  }
}

}  // namespace

template <class T>
void fit_least_squares(const Job<T>& job, const TakeOutcome& take) {
  const Options& options = job.options;
  if (job.x.has_missing() && options.rank > most_rank_with_missing) {
    fail(ErrorCode::invalid_argument, "option 'rank' is ", options.rank,
         ", but with missing entries the limit is ", most_rank_with_missing);
  }
  const double scale = std::ldexp(1, -std::ilogb(std::sqrt(job.x.summary().squared_norm)));
  const int columns = options.rank + (job.x.has_missing() ? options.rank * (options.rank + 1) / 2 : 0);
  const int together = std::max(1, most_shared_columns / columns);
  bool cancelled = false;
  for (int first = 0; first < options.restarts && !cancelled; first += together) {
    std::vector<Stack> starts;
    for (int restart = first; restart < std::min(first + together, options.restarts); ++restart)
      starts.push_back(start_of(job, restart, scale));
    if (options.max_sweeps == 0) return take({std::move(starts[0]), 1 / scale});
    if (options.ridge > 0) sweep_without_ridge(job, first, scale, starts);
    std::vector<Outcome> outcomes = Als<T>(job, starts, scale).run([&](int sweeps, double error) {
      const std::array scores{Score{"relative_error", error}};
      cancelled =
          !job.progress.continues(Index{first} * options.max_sweeps + sweeps * std::ssize(starts), scores);
      return !cancelled;
    });
    for (Outcome& outcome : outcomes) take(std::move(outcome));
  }
}

template void fit_least_squares(const Job<float>&, const TakeOutcome&);
template void fit_least_squares(const Job<double>&, const TakeOutcome&);

}  // namespace lockstep::cp
