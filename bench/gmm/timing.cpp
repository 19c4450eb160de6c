#include "gmm/timing.hpp"

#include <algorithm>

#include "gmm/export.hpp"
#include "lockstep/error.hpp"
#include "lockstep/gmm.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

constexpr int long_over_short = 5;
/// A model to score with needs the right shape and plausible clusters, but no convergence.
constexpr Index most_model_rows = 20'000;
constexpr int model_iterations = 3;
/// Enough that the branch predictor cannot learn them.
constexpr Index single_rows = 1000;

gmm::Options with_iterations(gmm::Options options, int iterations) {
  options.max_iterations = iterations;
  return options;
}

GmmCase as_set(GmmCase task, const Settings& settings) {
  task.recipe = workloads::scaled(task.recipe, settings.scale);
  return task;
}

workloads::Blobs rows_of(const GmmCase& task, const Context& context) {
  return workloads::generate(task.recipe, task.from_host ? std::nullopt : gpu_of(context));
}

std::vector<gmm::Model> fit(Context& context, const GmmCase& task, const Features& x,
                            const gmm::Options& options) {
  if (task.per_column) return gmm::fit_columns(context, x, options).columns;
  return {gmm::fit(context, x, options)};
}

/// Starts the device and loads the case's kernels, which every published time leaves out.
void warm_up(Context& context, const GmmCase& task, const Features& x) {
  fit(context, task, x, with_iterations(task.options, 1));
}

/// On a context of its own, so that the fit does not count in the case's peak memory.
gmm::Model model_for(GmmCase task, const Settings& settings) {
  task.recipe.rows = std::min(task.recipe.rows, most_model_rows);
  Context context(settings.context);
  return gmm::fit(context, rows_of(task, context).x, with_iterations(task.options, model_iterations));
}

template <class Verb>
void time_scoring(benchmark::State& state, const Settings& settings, const GmmCase& task, Verb verb) {
  const GmmCase run = as_set(task, settings);
  const gmm::Model model = model_for(run, settings);
  Context context(settings.context);
  const workloads::Blobs blobs = rows_of(run, context);
  report_rows(state, context, run.recipe.rows, [&] { verb(context, model, blobs.x); });
}

}  // namespace

void time_gmm_iteration(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  GmmCase run = as_set(task, settings);
  if (settings.iterations != 0) run.options.max_iterations = settings.iterations;
  Context context(settings.context);
  const workloads::Blobs blobs = rows_of(run, context);
  warm_up(context, run, blobs.x);

  gmm::Model part;
  gmm::Model whole;
  const gmm::Options shorter = with_iterations(run.options, run.options.max_iterations / long_over_short);
  const double part_seconds = least_seconds([&] { part = gmm::fit(context, blobs.x, shorter); });
  const double whole_seconds = least_seconds([&] { whole = gmm::fit(context, blobs.x, run.options); });
  const Index further = whole.report.steps - part.report.steps;
  if (further <= 0 || whole_seconds <= part_seconds) {
    throw Error(ErrorCode::invalid_argument, "the longer fit took no longer; raise --iterations or --scale");
  }
  const double iteration = (whole_seconds - part_seconds) / static_cast<double>(further);
  const double setup = part_seconds - iteration * static_cast<double>(part.report.steps);

  report(state, context, iteration);
  report_peak_memory(state, context);
  state.counters["setup_ms"] = 1e3 * setup;
  state.counters["start_iterations"] = setup / iteration;
  state.counters["log_likelihood"] = whole.log_likelihood;
  export_iteration(settings, run, context.device(), iteration);
}

void time_gmm_fit(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  const GmmCase run = as_set(task, settings);
  Context context(settings.context);
  const workloads::Blobs blobs = rows_of(run, context);
  warm_up(context, run, blobs.x);

  std::vector<gmm::Model> models;
  report(state, context, least_seconds([&] { models = fit(context, run, blobs.x, run.options); }));
  report_peak_memory(state, context);
  auto& counters = state.counters;
  const auto count = static_cast<double>(models.size());
  for (const gmm::Model& model : models) {
    counters["steps"] = std::max<double>(counters["steps"], static_cast<double>(model.report.steps));
    counters["components"] += static_cast<double>(model.components()) / count;
    counters["log_likelihood"] += model.log_likelihood / count;
  }
}

void time_gmm_predict(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  time_scoring(state, settings, task, gmm::predict);
}

void time_gmm_probabilities(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  time_scoring(state, settings, task, gmm::probabilities);
}

void time_gmm_sample(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  const GmmCase run = as_set(task, settings);
  const gmm::Model model = model_for(run, settings);
  Context context(settings.context);
  report_rows(state, context, run.recipe.rows, [&] { gmm::sample(context, model, run.recipe.rows); });
}

void time_gmm_predict_row(benchmark::State& state, const Settings& settings, const GmmCase& task) {
  GmmCase run = as_set(task, settings);
  const Predictor predictor(model_for(run, settings));
  run.recipe.rows = single_rows;
  run.recipe.layout = Layout::row_major;
  const workloads::Blobs blobs = workloads::generate(run.recipe, std::nullopt);
  report_single_rows(state, predictor, blobs.x);
}

}  // namespace lockstep::bench
