#include <algorithm>
#include <numeric>

#include "core/context.hpp"
#include "core/options.hpp"
#include "gan/generator.hpp"
#include "gan/model_check.hpp"
#include "gan/training.hpp"
#include "nn/draws.hpp"
#include "nn/precision.hpp"

namespace lockstep::gan {
namespace {

constexpr Index fewest_held_out = 10;
constexpr Index most_held_out = 5000;

/// The batch and the steps each grow as the root of the rows, so that a small table's rows are seen no more
/// often than a middling one's. Past a batch of 1,024 only the steps grow.
void settle_length(Options& options, Index rows) {
  const double root = std::sqrt(static_cast<double>(rows));
  if (options.batch == 0) options.batch = 32 * std::clamp(static_cast<int>(root / 4.5), 1, 32);
  options.batch += options.batch % 2;
  if (options.steps == 0) options.steps = 100 * std::clamp(static_cast<int>(0.24 * root), 3, 500);
}

Model continued(const Model& start, const Options& options) {
  check_model(start);
  Model model = start;
  model.options.steps = options.steps;
  model.options.batch = options.batch;
  model.options.learning_rate = options.learning_rate;
  model.options.penalty = options.penalty;
  model.options.pairwise = options.pairwise;
  model.options.precision = options.precision;
  model.quality = {};
  model.report.warnings.clear();
  return model;
}

Demand demand_of(const Options& options, const Table& table) {
  constexpr double passes_in_a_step = 8;
  constexpr Index typical_tokens = 20;
  const double rows = static_cast<double>(options.steps) * options.batch;
  return {
      passes_in_a_step * rows *
      seconds_for_a_row(options, std::min<Index>(typical_tokens * std::ssize(table.columns()), most_tokens))};
}

void add_warnings(Model& model) {
  constexpr Index few_rows = 200;
  constexpr double much_memorised = 0.25;
  constexpr double little_likeness = 0.2;
  std::vector<std::string>& warnings = model.report.warnings;
  if (model.report.rows < few_rows)
    warnings.push_back(
        concat("with under ", few_rows, " rows to learn from, samples may come close to copying them"));
  if (model.options.holdout > 0 && model.quality.held_out_rows == 0)
    warnings.emplace_back("there are too few rows to hold any out, so there is no quality report");
  if (model.quality.memorised > much_memorised)
    warnings.emplace_back(
        "samples lie nearer to the training rows than to held-out ones; lower the option 'steps'");
  if (model.quality.detection < little_likeness)
    warnings.emplace_back("boosted trees easily tell samples from real rows; more steps may help");
}

}  // namespace

Model fit(Context& context, const Table& table, const Options& options, const FitExtras& extras) {
  return api_call("gan::fit", [&] {
    validate_options(Options(options).fields());
    if (table.rows() == 0) fail(ErrorCode::invalid_data, "the data has no rows");
    if (extras.start != nullptr && extras.centroids != nullptr)
      fail(ErrorCode::invalid_argument,
           "the model to start from has its own encoding, so it takes no centroids");
    Model model;
    model.options = options;
    if (extras.start != nullptr) model = continued(*extras.start, options);
    const Index share = std::min<Index>(
        std::llround(model.options.holdout * static_cast<double>(table.rows())), most_held_out);
    const Index held = share < fewest_held_out ? 0 : share;
    settle_length(model.options, table.rows() - held);
    const ProgressReporter progress(extras.on_progress, model.options.steps);
    const ActiveRuntime runtime(context, demand_of(model.options, table));

    const int threads = runtime->traits().threads;
    const Tokens tokens = extras.start != nullptr ? encode(model, table, threads)
                                                  : learn_encoding(context, model, table, extras, threads);
    extras.start != nullptr ? recount(model, table, tokens) : draw_networks(model);
    model.report.rows = table.rows();
    std::vector<Index> order(table.rows());
    std::iota(order.begin(), order.end(), 0);
    nn::shuffle(std::span(order), ops::draw(model.options.seed, ops::Purpose::held_out_rows, 0));
    const std::span<const Index> training = std::span(order).subspan(held);
    nn::in_precision(model.options.precision, [&]<class T>() {
      train<T>(*runtime, model, tokens, training, progress);
      calibrate<T>(*runtime, model);
    });

    if (model.report.stop_reason == StopReason::cancelled) return model;
    if (held > 0) {
      const Table trained_on = table.take(training);
      model.quality =
          evaluate(context, model, table.take(std::span(order).first(held)), &trained_on, model.options.seed);
    }
    add_warnings(model);
    return model;
  });
}

}  // namespace lockstep::gan
