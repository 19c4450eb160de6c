#include "gbdt/timing.hpp"

#include <algorithm>
#include <chrono>

#include "gbdt/export.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

constexpr Index warm_up_rows = 20'000;
constexpr int warm_up_rounds = 2;
constexpr Index warm_up_predictions = 100;

/// A case's arguments to gbdt::fit, laid out before the clock starts.
class Problem {
 public:
  /// `rounds` replaces the case's own unless it is 0.
  Problem(const GbdtCase& task, const workloads::Workload& workload, int rounds)
      : workload_(workload),
        train_(task.layout(workload.train.x)),
        valid_(task.layout(workload.valid.x)),
        weights_(uneven_weights(task.weighted ? workload.train.x.rows() : 0)),
        options_(task.options) {
    if (rounds != 0) options_.rounds = rounds;
    // The other layouts carry their categories themselves.
    if (task.layout == as_generated) options_.categorical = workload.categorical;
  }

  [[nodiscard]] Dataset validation() const { return {valid_.x, workload_.valid.y}; }

  gbdt::Model fit(Context& context) const {
    gbdt::FitExtras extras;
    if (!weights_.empty()) extras.weights = weights_;
    if (!options_.metrics.empty()) extras.validation = {validation()};
    return gbdt::fit(context, train_.x, workload_.train.y, options_, extras);
  }

 private:
  const workloads::Workload& workload_;
  Inputs train_;
  Inputs valid_;
  std::vector<float> weights_;
  gbdt::Options options_;
};

/// Starts the device and loads the case's kernels, which every published time leaves out.
void warm_up(Context& context, const GbdtCase& task) {
  workloads::Recipe recipe = task.recipe;
  recipe.train_rows = std::min(recipe.train_rows, warm_up_rows);
  recipe.valid_rows = warm_up_predictions;
  const workloads::Workload workload = workloads::generate(recipe);
  Problem(task, workload, warm_up_rounds).fit(context);
}

std::vector<std::string> metrics_for(const gbdt::Model& model) {
  if (model.options.objective == gbdt::Objective::squared_error) return {"rmse"};
  if (model.options.objective == gbdt::Objective::multiclass) return {"logloss"};
  return {"auc", "logloss"};
}

void report_memory(benchmark::State& state, const Context& context) {
  report_peak_memory(state, context);
  state.SetLabel(context.device());
}

}  // namespace

const workloads::Workload& GbdtTimer::workload_for(const GbdtCase& task) {
  if (workload_name_ != task.recipe.name) {
    // Free the last one first: each may take gigabytes.
    workload_name_ = {};
    workload_ = {};
    workload_ = workloads::generate(task.recipe, settings_.scale);
    workload_name_ = task.recipe.name;
  }
  return workload_;
}

const gbdt::Model& GbdtTimer::model_for(const GbdtCase& task) {
  if (model_name_ != task.name) {
    Context context(settings_.context);
    model_ = Problem(task, workload_for(task), settings_.rounds).fit(context);
    model_name_ = task.name;
  }
  return model_;
}

void GbdtTimer::export_for_peers(const GbdtCase& task, const std::string& device, double seconds) {
  if (settings_.export_folder.empty() || task.layout != as_generated || task.weighted) return;
  if (exported_name_ != task.recipe.name) {
    export_workload(settings_.export_folder, task.recipe.name, workload_for(task));
    exported_name_ = task.recipe.name;
  }
  export_result(settings_.export_folder, task, {model_.options, device, settings_.context.threads, seconds});
}

void GbdtTimer::fit(benchmark::State& state, const GbdtCase& task) {
  const Problem problem(task, workload_for(task), settings_.rounds);
  Context context(settings_.context);
  warm_up(context, task);

  gbdt::Model model;
  const auto start = std::chrono::steady_clock::now();
  while (state.KeepRunning()) model = problem.fit(context);
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  report_memory(state, context);
  for (const Score& score : gbdt::evaluate(context, model, problem.validation(), metrics_for(model))) {
    state.counters[score.name] = score.value;
  }
  model_ = std::move(model);
  model_name_ = task.name;
  export_for_peers(task, context.device(), elapsed.count());
}

void GbdtTimer::predict(benchmark::State& state, const GbdtCase& task) {
  const gbdt::Model& model = model_for(task);
  const Matrix<float>& x = workload_for(task).valid.x;
  Context context(settings_.context);
  gbdt::predict(context, model, row_major(x.data(), warm_up_predictions, x.columns()));

  Matrix<double> probabilities;
  while (state.KeepRunning()) probabilities = gbdt::predict(context, model, x);

  state.SetItemsProcessed(probabilities.rows());
  report_memory(state, context);
}

void GbdtTimer::predict_row(benchmark::State& state, const GbdtCase& task) {
  const Predictor predictor(model_for(task));
  const Matrix<float>& x = workload_for(task).valid.x;
  std::vector<double> out(predictor.outputs());

  // A new row each time, or the branch predictor learns its path.
  for (Index i = 0; state.KeepRunning(); ++i) {
    predictor.predict(x.row(i % x.rows()), out);
    benchmark::DoNotOptimize(out.front());
  }
  state.SetItemsProcessed(static_cast<Index>(state.iterations()));
}

}  // namespace lockstep::bench
