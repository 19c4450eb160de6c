#include "cp/als.hpp"

#include <algorithm>

#include "cp/comparison.hpp"
#include "ops/cp.hpp"

namespace lockstep::cp {
namespace {

template <class T>
ops::AlsState<T> make_state(const Job<T>& job, Arena& arena, const std::vector<Stack>& starts, double scale) {
  const Options& options = job.options;
  const StoredShape& shape = job.x.shape();
  const int rank = options.rank;
  const auto runs = static_cast<int>(starts.size());
  const bool missing = job.x.has_missing();
  const int width = runs * (rank + (missing ? rank * (rank + 1) / 2 : 0));
  std::vector<T> values(shape.all_rows() * width);
  for (Index row = 0; row < shape.all_rows(); ++row) {
    for (int run = 0; run < runs; ++run)
      std::ranges::copy(starts[run].row(row), &values[row * width + run * rank]);
  }
  const Index matrices = Index{runs} * rank * ops::whole_strips(rank);
  return {.factors = {shape, width, arena.upload(values)},
          .saved = arena.allocate<T>(std::ssize(values)),
          .rank = rank,
          .run_count = runs,
          .free_modes = job.free_modes,
          .nonnegative = options.nonnegative,
          .missing = missing,
          .scale = scale,
          .squared_norm = job.x.summary().squared_norm * scale * scale,
          // The loss grows by scale^2, and each free factor's squares by only its share of that.
          .ridge = options.ridge * std::pow(scale, 2 - 2.0 / std::popcount(job.free_modes)),
          .tolerance = options.tolerance,
          .max_sweeps = options.max_sweeps,
          .runs = arena.upload(std::vector<ops::AlsRun>(runs)),
          .sweeping = arena.zeros<std::int32_t>(runs),
          .unjudged = arena.zeros<std::int32_t>(runs),
          .history = arena.zeros<double>(Index{runs} * ops::AlsState<T>::history_size),
          .grams = arena.zeros<double>(matrices * shape.order),
          .normals = arena.allocate<double>(matrices),
          .inverses = arena.allocate<double>(matrices),
          .spills = arena.allocate<double>(Index{runs} * ops::SymmetricInverse::memory_size(rank))};
}

}  // namespace

template <class T>
Als<T>::Als(const Job<T>& job, const std::vector<Stack>& starts, double scale)
    : job_(job),
      runtime_(job.runtime),
      arena_(runtime_),
      modes_(job.x.shape().in_callers_order(job.free_modes)),
      state_(make_state(job, arena_, starts, scale)),
      products_(runtime_, job.x, job.x.shape(), modes_, job.x.shape().order - 1, state_.factors.width) {
  int parts = 0;
  for (int mode = 0; mode < job.x.shape().order; ++mode)
    parts = std::max(parts, ops::UpdateRows<T>::over({state_, mode, false, false, -1, 0, nullptr}, nullptr,
                                                     runtime_.traits().is_gpu)
                                .then.parts);
  partials_ =
      arena_.allocate<double>(Index{state_.run_count} * parts * ops::FinishMode<T>::partial_size(state_));
  partial_sums_ = arena_.allocate<double>(ops::most_partial_sums);
}

template <class T>
void Als<T>::sweep(bool measures) {
  if (job_.options.line_search) extrapolate();
  std::size_t updates = 0;
  // M = the tensor times the other factors, from a shared pass.  U = M (the other Gram matrices' product)^-1.
  products_.run(state_.factors, state_.run_count * state_.rank, {state_.sweeping, state_.run_count},
                [&](int mode, const T* product) {
                  const bool ends_sweep = ++updates % modes_.size() == 0;
                  const bool extrapolation_follows =
                      job_.options.line_search && updates == modes_.size() * products_.sweeps();
                  update({state_, mode, false, ends_sweep,
                          extrapolation_follows ? -1 : modes_[updates % modes_.size()], 0, partials_},
                         product);
                  if (ends_sweep && measures) measure_and_judge();
                });
}

// U += momentum (U - U as the last extrapolation found it); or back to that, if the error then rose.
// With no momentum yet, this only makes the Gram matrices.
template <class T>
void Als<T>::extrapolate() {
  for (int mode = 0, last = state_.factors.shape.order - 1; mode <= last; ++mode) {
    update({state_, mode, true, mode == last, mode == last ? modes_[0] : -1, 0, partials_}, nullptr);
  }
}

template <class T>
void Als<T>::update(const ops::FinishMode<T>& then, const T* product) {
  const auto rows = ops::UpdateRows<T>::over(then, product, runtime_.traits().is_gpu);
  runtime_.run(rows);
  if (rows.then.sums_apart()) runtime_.run(ops::SumGrams<T>{rows.then});
  if (!rows.finishes()) runtime_.run(rows.then);
}

template <class T>
void Als<T>::measure_and_judge() {
  for (int run = 0; run < state_.run_count; ++run) {
    const ops::ModelColumns<T> model{state_.factors, run * state_.rank, state_.rank, 1 / state_.scale};
    const int count = compare(runtime_, job_.x, model, {}, partial_sums_, {state_.unjudged + run, 1});
    runtime_.run(ops::JudgeMeasured<T>{state_, run, partial_sums_, count, job_.x.sparse()});
  }
}

/// About 20 ms. It follows from the sizes and never the clock, since where a run pauses changes its rounding.
template <class T>
int Als<T>::plans_between_fetches() const {
  constexpr int most_sweeps = 48;
  const double products_in_time = runtime_.traits().is_gpu ? 1e11 : 1e9;
  const auto entries =
      static_cast<double>(job_.x.sparse() ? 20 * job_.x.summary().observed : job_.x.shape().entries());
  return std::max(1, static_cast<int>(
                         std::min<double>(products_in_time / (entries * state_.factors.width), most_sweeps)) /
                         products_.sweeps());
}

template <class T>
std::vector<Outcome> Als<T>::run(const std::function<bool(int, double)>& continues) {
  constexpr int history_size = ops::AlsState<T>::history_size;
  std::vector<Outcome> outcomes(state_.run_count);
  std::vector<ops::AlsRun> runs;
  const auto any_is = [&](ops::RunStatus status) {
    return std::ranges::find(runs, status, &ops::AlsRun::status) != runs.end();
  };
  if (!job_.options.line_search) extrapolate();
  if (job_.x.sparse()) job_.x.sorted(0);  // now, since a recorded step cannot allocate
  Replay replay = runtime_.record([&] { sweep(false); });
  std::size_t reported = 0;
  bool goes_on = true;
  for (int plans = 1; goes_on; plans = std::min(2 * plans, plans_between_fetches())) {
    replay(plans);
    runs = runtime_.download(state_.runs, state_.run_count);
    if (any_is(ops::RunStatus::unjudged)) {
      measure_and_judge();
      replay = runtime_.record([&] { sweep(true); });
      runs = runtime_.download(state_.runs, state_.run_count);
    }
    const std::vector<double> history =
        runtime_.download(state_.history, Index{state_.run_count} * history_size);
    std::size_t sweeps = 0;
    for (int run = 0; run < state_.run_count; ++run) {
      std::vector<double>& own = outcomes[run].history;
      while (std::ssize(own) < runs[run].sweeps)
        own.push_back(history[run * history_size + own.size() % history_size]);
      sweeps = std::max(sweeps, own.size());
    }
    while (goes_on && reported < sweeps) {
      double least = ops::infinity;
      for (const Outcome& outcome : outcomes)
        least = std::min(least, outcome.history[std::min(reported, outcome.history.size() - 1)]);
      goes_on = continues(static_cast<int>(++reported), least);
    }
    goes_on = goes_on && any_is(ops::RunStatus::active);
  }
  read_factors(runs, outcomes);
  return outcomes;
}

template <class T>
void Als<T>::read_factors(const std::vector<ops::AlsRun>& runs, std::vector<Outcome>& outcomes) const {
  const ops::TensorShape& shape = state_.factors.shape;
  const int width = state_.factors.width;
  const std::vector<T> latest = runtime_.download(state_.factors.values, shape.all_rows() * width);
  const bool any_rejected = std::ranges::any_of(runs, &ops::AlsRun::rejected);
  const std::vector<T> saved = runtime_.download(state_.saved, any_rejected ? std::ssize(latest) : 0);
  for (int run = 0; run < state_.run_count; ++run) {
    Outcome& outcome = outcomes[run];
    outcome.stack = Stack(shape.all_rows(), state_.rank);
    for (int mode = 0; mode < shape.order; ++mode) {
      const std::vector<T>& values =
          runs[run].rejected && (state_.free_modes >> mode & 1) != 0 ? saved : latest;
      for (Index row = shape.first_rows[mode]; row < shape.first_rows[mode] + shape.sizes[mode]; ++row) {
        std::copy_n(&values[row * width + run * state_.rank], state_.rank, &outcome.stack(row));
      }
    }
    outcome.factor = 1 / state_.scale;
    outcome.rank_deficient = runs[run].singular_modes != 0;
    outcome.stop_reason = runs[run].status == ops::RunStatus::converged ? StopReason::converged
                          : runs[run].status == ops::RunStatus::active  ? StopReason::cancelled
                                                                        : StopReason::completed;
  }
}

template class Als<float>;
template class Als<double>;

}  // namespace lockstep::cp
