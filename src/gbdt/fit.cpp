#include "gbdt/fit.hpp"

#include <algorithm>

#include "core/context.hpp"
#include "core/options.hpp"
#include "core/progress.hpp"
#include "gbdt/first_model.hpp"
#include "gbdt/margins.hpp"
#include "gbdt/validation.hpp"
#include "gbdt/warnings.hpp"

namespace lockstep::gbdt {
namespace {

// How long the backend runs between fetches: short enough for progress and cancelling to feel prompt.
constexpr double seconds_between_fetches = 0.04;

void check_request(const Source& x, const Values& y, Options options, const FitExtras& extras) {
  validate_options(options.fields());
  if (options.max_leaves == 1)
    fail(ErrorCode::invalid_argument, "option 'max_leaves' is 1, but a split makes two");
  if (options.early_stopping > 0 && extras.validation.empty()) {
    fail(ErrorCode::invalid_argument, "option 'early_stopping' needs a validation set");
  }
  if (x.rows() == 0) fail(ErrorCode::invalid_data, "the data has no rows");
  if (const Index labels = Source(y).rows(); labels != x.rows()) {
    fail(ErrorCode::invalid_argument, "there are ", x.rows(), " rows but ", labels, " labels");
  }
}

Demand demand_of(const Dataset& training, const Options& options, const FitExtras& extras) {
  constexpr double seconds_per_cell = 2e-9;
  constexpr Index row_overhead_cells = 16;
  constexpr Index typical_sparse_cells = 32;
  const Source x(training.x);
  const Index cells =
      row_overhead_cells + (x.sparse() ? std::min(x.columns(), typical_sparse_cells) : x.columns());
  return {static_cast<double>(x.rows() * cells) * options.rounds * seconds_per_cell,
          on_device(training) || std::ranges::any_of(extras.validation, on_device)};
}

/// Entry r of each curve is round r. Rounds of an earlier fit that lacked the score get NaN.
void record(std::vector<Curve>& history, Index round, std::span<const Score> scores) {
  for (const auto& [name, value] : scores) {
    auto curve = std::ranges::find(history, name, &Curve::name);
    if (curve == history.end()) curve = history.insert(curve, {name, {}});
    curve->values.resize(round, ops::not_a_number);
    curve->values.push_back(value);
  }
}

/// Adds rounds to the model in batches, between which the host reads their trees and scores.
StopReason boost(Runtime& runtime, Booster& booster, Validation& validation, const ProgressReporter& progress,
                 Model& model) {
  const Replay add_rounds = runtime.record([&] {
    booster.add_round();
    validation.score();
  });
  const Index first_round = model.rounds();
  for (Index paced = 1; model.rounds() < model.options.rounds;) {
    const Index done = model.rounds();
    const Index batch = std::min({paced, model.options.rounds - done, validation.rounds_of_grace(),
                                  booster.ring_capacity() - done % booster.ring_capacity()});
    const double started = progress.seconds();
    add_rounds(batch);
    std::vector<Tree> trees = booster.fetch(done, batch);
    validation.fetch();
    paced = 1 + static_cast<Index>(static_cast<double>(batch) * seconds_between_fetches /
                                   (progress.seconds() - started + 1e-6));

    for (Index i = 0; i < batch; ++i) {
      std::ranges::move(std::span(trees).subspan(i * model.outputs(), model.outputs()),
                        std::back_inserter(model.trees));
      const std::vector<Score> scores = validation.review(done + i);
      record(model.report.history, done + i, scores);
      if (!progress.continues(model.rounds() - first_round, scores)) return StopReason::cancelled;
      if (validation.rounds_of_grace() == 0) return StopReason::early_stopping;
    }
  }
  return StopReason::completed;
}

}  // namespace

Model fit(Context& context, const Features& x, const Values& y, const Options& options,
          const FitExtras& extras, const Schedule& schedule) {
  const ProgressReporter progress(extras.on_progress, options.rounds);
  const Source source(x);
  check_request(source, y, options, extras);
  const ActiveRuntime active(context, demand_of({x, y, extras.weights}, options, extras));
  Runtime& runtime = *active;

  std::optional<Reader> reader(std::in_place, runtime, source);
  Model model = first_model(runtime, *reader, y, options, extras);
  const TargetData targets(runtime, model.schema.target, source.rows(), y, extras.weights);
  if (model.base_scores.empty()) model.base_scores = base_scores(runtime, model, targets);
  model.report = {StopReason::cancelled, source.rows(), model.rounds(), std::move(model.report.history), {}};
  for (Curve& curve : model.report.history) curve.values.resize(model.rounds(), ops::not_a_number);
  if (!progress.continues(0)) return model;

  const Binning binning(runtime, *reader, model.schema, options.max_bins);
  runtime.require_memory(binning.bytes_for(*reader) +
                         source.rows() * (growth_bytes_per_row + model.outputs() * Index{sizeof(double)}));
  if (!progress.continues(0)) return model;
  Arena arena(runtime);
  const TrainingRows training{
      {binning.apply(runtime, arena, *reader), margins_by_output(runtime, arena, model, *reader)},
      targets.view(),
      targets.summary().has_zero_weight != 0};
  reader.reset();  // frees a GPU's copy of a CSR matrix
  Validation validation(runtime, model, binning, extras.validation);
  Booster booster(runtime, options, binning, training, validation.rows(), model.rounds(), schedule);
  validation.follow(booster);
  if (!progress.continues(0)) return model;

  model.report.stop_reason = boost(runtime, booster, validation, progress, model);
  model.report.steps = model.rounds();
  model.trees.resize(validation.best_rounds().value_or(model.rounds()) * model.outputs());
  model.report.warnings = find_warnings(model, binning);
  return model;
}

Model fit(Context& context, const Features& x, const Values& y, const Options& options,
          const FitExtras& extras) {
  return api_call("gbdt::fit", [&] { return fit(context, x, y, options, extras, Schedule{}); });
}

}  // namespace lockstep::gbdt
