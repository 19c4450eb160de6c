#include "gan/timing.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "gan/tables.hpp"
#include "measure.hpp"

namespace lockstep::bench {
namespace {

constexpr Index least_rows = 500;

/// The first and last moments at which a fit had finished more steps.
struct Pace {
  std::optional<Progress> first;
  Progress last;

  void note(const Progress& progress) {
    if (progress.step <= last.step) return;
    last = {progress.step, progress.steps, progress.seconds, {}};
    if (!first) first = last;
  }

  void report(benchmark::State& state, double fit_seconds) const {
    if (!first || first->step == last.step) return;
    const double step = (last.seconds - first->seconds) / static_cast<double>(last.step - first->step);
    state.counters["step_ms"] = 1e3 * step;
    state.counters["before_ms"] = 1e3 * (first->seconds - step * static_cast<double>(first->step));
    state.counters["after_ms"] = 1e3 * (fit_seconds - last.seconds);
  }
};

void report_model(benchmark::State& state, const gan::Model& model) {
  double tokens = 0;
  for (const gan::ColumnCode& column : model.columns) tokens += static_cast<double>(column.shares.size());
  state.counters["tokens"] = tokens;
  state.counters["steps"] = static_cast<double>(model.report.steps);
  const gan::Quality& quality = model.quality;
  for (const auto& [name, score] : {std::pair{"shapes", quality.shapes},
                                    {"trends", quality.trends},
                                    {"detection", quality.detection},
                                    {"memorised", quality.memorised},
                                    {"copies", quality.copies}}) {
    if (!std::isnan(score)) state.counters[name] = score;
  }
}

}  // namespace

void time_gan_fit(benchmark::State& state, const Settings& settings, const GanFitCase& task) {
  const gan::Options options = with_options(gan::Options{}, settings);
  const Table table = census_table(std::max(scaled(task.rows, settings), least_rows), task.columns);
  Context context(settings.context);
  gan::Options brief = options;
  brief.steps = 2;
  gan::fit(context, census_table(least_rows, 3), brief);  // loads the kernels

  Pace pace;
  const auto note = [&](const Progress& progress) {
    pace.note(progress);
    return true;
  };
  const auto start = std::chrono::steady_clock::now();
  const gan::Model model = gan::fit(context, table, options, {.on_progress = note});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
  report(state, context, elapsed.count());
  report_peak_memory(state, context);
  pace.report(state, elapsed.count());
  report_model(state, model);
}

void time_gan_sample(benchmark::State& state, const Settings& settings, const GanSampleCase& task) {
  // The cost of a row hardly depends on how long the model has trained.
  const gan::Options options = with_options(gan::Options{.steps = 50, .holdout = 0}, settings);
  const GanFitCase training = gan_fit_cases().front();
  const gan::Model model = [&] {
    Context own(settings.context);  // So that the peak memory is the sample's.
    return gan::fit(own, census_table(training.rows, training.columns), options);
  }();
  Context context(settings.context);
  const Index rows = std::max(scaled(task.rows, settings), std::min(task.rows, least_rows));
  report_rows(state, context, rows, [&] { gan::sample(context, model, rows, {.where = task.where}); });
}

}  // namespace lockstep::bench
