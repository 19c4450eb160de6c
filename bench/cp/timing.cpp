#include "cp/timing.hpp"

#include <algorithm>

#include "cp/export.hpp"
#include "lockstep/cp.hpp"
#include "lockstep/error.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

/// A whole turn of the dimension tree at the orders timed here, so that every kernel is loaded.
constexpr int warm_up_sweeps = 6;
constexpr int long_over_short = 5;
constexpr int race_seeds = 3;

struct TimedFit {
  cp::Model model{};
  double seconds = 0;

  [[nodiscard]] double sweeps() const { return static_cast<double>(model.report.steps); }
  [[nodiscard]] const std::vector<double>& errors() const { return model.report.history.at(0).values; }
};

cp::Options with_sweeps(cp::Options options, Index sweeps) {
  options.max_sweeps = static_cast<int>(sweeps);
  return options;
}

TimedFit timed_fit(Context& context, const AnyTensor& x, const cp::Options& options) {
  TimedFit fit;
  fit.seconds = least_seconds([&] { fit.model = cp::fit(context, x, options); });
  return fit;
}

/// Starts the device and loads the case's kernels, which every published time leaves out.
void warm_up(Context& context, const AnyTensor& x, const cp::Options& options) {
  cp::fit(context, x, with_sweeps(options, std::min(warm_up_sweeps, options.max_sweeps)));
}

CpCase as_set(CpCase task, const Settings& settings) {
  task.recipe = workloads::scaled(task.recipe, settings.scale);
  if (settings.sweeps != 0) task.options.max_sweeps = settings.sweeps;
  return task;
}

}  // namespace

void time_cp_sweep(benchmark::State& state, const Settings& settings, const CpCase& task) {
  const CpCase run = as_set(task, settings);
  Context context(settings.context);
  const workloads::GeneratedTensor x = workloads::generate(run.recipe, gpu_of(context));
  warm_up(context, x.view, run.options);

  const TimedFit whole = timed_fit(context, x.view, run.options);
  const TimedFit part =
      timed_fit(context, x.view, with_sweeps(run.options, whole.model.report.steps / long_over_short));
  const double sweep = (whole.seconds - part.seconds) / (whole.sweeps() - part.sweeps());
  if (whole.sweeps() == part.sweeps() || sweep <= 0) {
    throw Error(ErrorCode::invalid_argument, "the longer fit took no longer; raise --sweeps or --scale");
  }

  report(state, context, sweep);
  state.counters["sweeps"] = whole.sweeps();
  state.counters["fit_ms"] = 1e3 * whole.seconds;
  state.counters["setup_ms"] = 1e3 * (part.seconds - sweep * part.sweeps());
  state.counters["workspace"] = static_cast<double>(context.peak_memory()) / static_cast<double>(x.bytes);
  state.counters["error"] = whole.model.relative_error;
  if (!settings.export_folder.empty()) {
    export_result(settings.export_folder, run, {context.device(), settings.context.threads, sweep});
  }
}

void time_cp_fit(benchmark::State& state, const Settings& settings, const CpCase& task) {
  const CpCase run = as_set(task, settings);
  Context context(settings.context);
  const workloads::GeneratedTensor x = workloads::generate(run.recipe, std::nullopt);
  warm_up(context, x.view, run.options);

  const TimedFit fit = timed_fit(context, x.view, run.options);
  report(state, context, fit.seconds);
  state.counters["sweeps"] = fit.sweeps();
  report_peak_memory(state, context);
  state.counters["error"] = fit.model.relative_error;
}

void time_cp_race(benchmark::State& state, const Settings& settings, const CpCase& task) {
  CpCase run = as_set(task, settings);
  Context context(settings.context);
  auto& counters = state.counters;
  double seconds = 0;
  double plain_seconds = 0;
  for (int seed = 1; seed <= race_seeds; ++seed) {
    run.recipe.seed = run.options.seed = seed;
    const workloads::GeneratedTensor x = workloads::generate(run.recipe, gpu_of(context));
    cp::Options plain_options = run.options;
    plain_options.line_search = false;
    warm_up(context, x.view, plain_options);
    const TimedFit plain = timed_fit(context, x.view, plain_options);
    const double target = plain.errors().back();

    // A fit repeats exactly, so the history of one says where to cut the next.
    const std::vector<double> errors = cp::fit(context, x.view, run.options).report.history.at(0).values;
    const auto reached = std::ranges::find_if(errors, [&](double error) { return error <= target; });
    const Index sweeps = std::min<Index>(reached - errors.begin() + 1, std::ssize(errors));
    const TimedFit fit = timed_fit(context, x.view, with_sweeps(run.options, sweeps));

    seconds += fit.seconds;
    plain_seconds += plain.seconds;
    counters["sweeps"] += fit.sweeps() / race_seeds;
    counters["plain_sweeps"] += plain.sweeps() / race_seeds;
    counters["error"] += plain.model.relative_error / race_seeds;
    counters["reached"] += reached == errors.end() ? 0 : 1.0 / race_seeds;
    counters["excess"] = std::max<double>(counters["excess"], fit.errors().back() / target - 1);
    counters["worst_ratio"] = std::max<double>(counters["worst_ratio"], fit.seconds / plain.seconds);
  }
  report(state, context, seconds / race_seeds);
  counters["ratio"] = seconds / plain_seconds;
}

}  // namespace lockstep::bench
