#include "linear/timing.hpp"

#include <algorithm>
#include <cmath>

#include "layouts.hpp"
#include "linear/export.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

using workloads::Regression;

/// A model to score with needs only the right shape. A kernel model's cost follows its support vectors.
constexpr Index most_model_rows = 20'000;
/// Enough that the branch predictor cannot learn them.
constexpr Index single_rows = 1000;

template <class Options>
LinearCase<Options> as_set(LinearCase<Options> task, const Settings& settings) {
  task.data.recipe = workloads::scaled(task.data.recipe, settings.scale);
  if constexpr (std::is_same_v<Options, svm::Options>) {
    if (task.ridge > 0) task.options.c = 1 / (task.ridge * static_cast<double>(task.data.recipe.rows));
  }
  for (const auto& [name, text] : settings.options) set_option(task.options.fields(), name, text);
  return task;
}

Regression rows_of(const LinearData& data, const Context& context) {
  Regression rows = workloads::generate(data.recipe, data.from_host ? std::nullopt : gpu_of(context));
  if (data.recipe.design == workloads::Design::airline) {
    const Inputs table = airline_table(std::get<MatrixView<float>>(rows.x.view()));
    rows.x = table.x;
    rows.storage.push_back(table.storage);
  }
  return rows;
}

/// On a context of its own, so that the fit does not count in the case's peak memory.
template <class Options>
auto model_for(LinearCase<Options> task, const Settings& settings) {
  task.data.recipe.rows = std::min(task.data.recipe.rows, most_model_rows);
  Context context(settings.context);
  const Regression rows = rows_of(task.data, context);
  return fit(context, rows.x, rows.y, task.options);
}

void report_optimum(benchmark::UserCounters& counters, const glm::Model& model) {
  double objective = model.deviance / (2 * static_cast<double>(model.report.rows));
  double nonzero = 0;
  for (const double w : model.coefficients.values().subspan(model.outputs())) {
    objective += model.options.l1 * std::abs(w) + model.options.l2 * w * w / 2;
    nonzero += w != 0 ? 1 : 0;
  }
  counters["objective"] = objective;
  if (model.options.l1 > 0) counters["nonzero"] = nonzero;
}

void report_optimum(benchmark::UserCounters& counters, const svm::Model& model) {
  counters["objective"] = model.objective / (model.options.c * static_cast<double>(model.report.rows));
  counters["gap"] = model.duality_gap / model.objective;
}

}  // namespace

template <class Options>
void time_linear_fit(benchmark::State& state, const Settings& settings, const LinearCase<Options>& task) {
  const LinearCase<Options> run = as_set(task, settings);
  Context context(settings.context);
  const Regression rows = rows_of(run.data, context);
  auto model = fit(context, rows.x, rows.y, run.options);
  const double seconds = least_seconds([&] { model = fit(context, rows.x, rows.y, run.options); });

  report(state, context, seconds);
  report_peak_memory(state, context);
  for (const Curve& curve : model.report.history) {
    if (!curve.values.empty()) state.counters[curve.name] = curve.values.back();
  }
  report_optimum(state.counters, model);
  state.counters["steps"] = static_cast<double>(model.report.steps);
  state.counters["converged"] = model.report.stop_reason == StopReason::converged ? 1 : 0;
  if (!settings.export_folder.empty() && !gpu_of(context)) {
    export_fit(settings.export_folder / "linear" / run.name, rows, model,
               {context.device(), settings.context.threads, seconds});
  }
}

template <class Options>
void time_linear_predict(benchmark::State& state, const Settings& settings, const LinearCase<Options>& task) {
  const LinearCase<Options> run = as_set(task, settings);
  const auto model = model_for(run, settings);
  Context context(settings.context);
  const Regression rows = rows_of(run.data, context);
  report_rows(state, context, run.data.recipe.rows, [&] { predict(context, model, rows.x); });
}

template <class Options>
void time_linear_predict_row(benchmark::State& state, const Settings& settings,
                             const LinearCase<Options>& task) {
  LinearCase<Options> run = as_set(task, settings);
  const Predictor predictor(model_for(run, settings));
  run.data.recipe.rows = single_rows;
  report_single_rows(state, predictor, workloads::generate(run.data.recipe, std::nullopt).x);
}

template void time_linear_fit(benchmark::State&, const Settings&, const LinearCase<glm::Options>&);
template void time_linear_fit(benchmark::State&, const Settings&, const LinearCase<svm::Options>&);
template void time_linear_predict(benchmark::State&, const Settings&, const LinearCase<glm::Options>&);
template void time_linear_predict(benchmark::State&, const Settings&, const LinearCase<svm::Options>&);
template void time_linear_predict_row(benchmark::State&, const Settings&, const LinearCase<glm::Options>&);
template void time_linear_predict_row(benchmark::State&, const Settings&, const LinearCase<svm::Options>&);

}  // namespace lockstep::bench
