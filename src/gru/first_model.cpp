#include "gru/first_model.hpp"

#include <numeric>

#include "core/text.hpp"
#include "data/targets.hpp"
#include "gru/layout.hpp"
#include "gru/model_check.hpp"
#include "gru/vectors.hpp"
#include "nn/draws.hpp"

namespace lockstep::gru {
namespace {

Model continued(const Model& start, const Options& options) {
  check_model(start);
  const Options& kept = start.options;
  Model model = start;
  model.options = options;
  model.options.text = kept.text;
  model.options.splitting = kept.splitting;
  model.options.unknown = kept.unknown;
  model.options.max_tokens = options.max_tokens > 0 ? options.max_tokens : kept.max_tokens;

  model.options.dimension = kept.dimension;
  model.options.hidden = kept.hidden;
  model.options.layers = kept.layers;
  model.options.bidirectional = kept.bidirectional;
  model.options.pooling = kept.pooling;
  model.options.objective = kept.objective;
  model.best_epoch = 0;
  model.report = {};
  return model;
}

void adopt_first_weights(Model& model, const StateDict& state) {
  const bool names_target = state.options.has_value() || !state.classes.empty();
  if (!names_target || state.weights.output.rows() == 0 || state.classes == model.schema.target.levels)
    return adopt_cells(model, state);
  adopt_cells(model, {.weights = {{}, state.weights.cells, {}, {}}, .bidirectional = state.bidirectional});
  model.report.warnings.emplace_back(
      "the first weights are for other classes, so the output layer starts anew");
}

void choose_inputs(Runtime& runtime, Model& model, const Inputs& x, std::span<const Index> training_rows,
                   const FitExtras& extras) {
  const StateDict* given = extras.first_weights;
  const bool has_vectors = given != nullptr && given->weights.vectors.rows() > 0;
  if (const Series* series = series_of(x)) {
    if (extras.vectors != nullptr || has_vectors)
      fail(ErrorCode::invalid_argument, "a series of numbers takes no word vectors");
    const Index columns = Source(series->steps).columns();
    set_dimension(model, columns);
    model.input_scaling.resize(columns);
    if (model.weights.cells.empty())
      model.input_scaling = measure_steps(runtime, *series, encode(model, x, 1).take(training_rows));
  } else if (has_vectors) {
    if (extras.vectors != nullptr)
      fail(ErrorCode::invalid_argument, "vectors are given, but the first weights have their own");
    adopt_vectors(model, *given);
  } else {
    if (!model.weights.cells.empty())
      model.options.dimension = static_cast<int>(model.weights.cells[0].input.columns());
    choose_words(model,
                 {x, training_rows, extras.validation ? &extras.validation->x : nullptr, extras.vectors},
                 runtime.traits().threads);
    model.options.tune_vectors |= extras.vectors == nullptr;
  }
}

/// The margins that would be best for a model with no inputs.
Matrix<float> base_margins(const Model& model, const Labels& labels) {
  Matrix<float> margins(model.outputs(), 1);
  if (!model.schema.target.categorical) return margins;
  std::vector<double> logs = class_totals(labels, model.schema.target);
  const double total = std::accumulate(logs.begin(), logs.end(), 0.0);
  const double least_share = 0.5 / static_cast<double>(labels.values.size());
  for (double& share : logs) share = std::log(std::max(share / total, least_share));
  for (Index k = 0; k < margins.rows(); ++k)
    margins(k) = static_cast<float>(margins.rows() == 1 ? logs[1] - logs[0] : logs[k]);
  return margins;
}

/// As in PyTorch, each is uniform within 1 / sqrt(the states that the layer has or reads).
void draw_missing_weights(Runtime& runtime, Model& model, const Labels& labels) {
  const Layout layout(model);
  runtime.require_memory(4 * layout.size * Index{sizeof(float)});  // with their gradient and moments
  const Index hidden = layout.hidden;
  const Index states = layout.directions * hidden;
  Index drawn = 0;
  const auto draw = [&](Index rows, Index columns, Index units) {
    return nn::uniform_weights(rows, columns, 1 / std::sqrt(units),
                               ops::draw(model.options.seed, ops::Purpose::first_weights, drawn++));
  };
  Weights<float>& weights = model.weights;
  for (Index i = std::ssize(weights.cells); i < std::ssize(layout.cells); ++i) {
    weights.cells.push_back({draw(3 * hidden, i < layout.directions ? layout.inputs : states, hidden),
                             draw(3 * hidden, hidden, hidden), draw(3 * hidden, 1, hidden),
                             draw(3 * hidden, 1, hidden)});
  }
  if (weights.output.rows() > 0) return;
  weights.output = draw(layout.outputs, states, states);
  weights.output_bias = base_margins(model, labels);
  if (!model.schema.target.categorical) model.target_scaling = scaling_of(labels);
}

}  // namespace

Model outline_model(Runtime& runtime, const Inputs& x, const Values& y, const Options& options,
                    const FitExtras& extras) {
  if (extras.start != nullptr) {
    if (extras.vectors != nullptr || extras.first_weights != nullptr)
      fail(ErrorCode::invalid_argument,
           "the model to start from has its own vectors and weights, so it takes no others");
    return continued(*extras.start, options);
  }
  Model model;
  model.options = options;
  model.schema = choose_text(x, y, extras.weights, options);
  learn_target(runtime, y,
               options.objective == Objective::automatic    ? TargetKind::automatic
               : options.objective == Objective::regression ? TargetKind::numbers
                                                            : TargetKind::classes,
               model.schema.target);
  model.options.objective =
      model.schema.target.categorical ? Objective::classification : Objective::regression;
  return model;
}

void fill_model(Runtime& runtime, Model& model, const Inputs& x, std::span<const Index> training_rows,
                const Labels& labels, const FitExtras& extras) {
  if (extras.start == nullptr) {
    if (extras.first_weights != nullptr) adopt_first_weights(model, *extras.first_weights);
    choose_inputs(runtime, model, x, training_rows, extras);
    const Weights<float>& given = model.weights;
    if (!given.cells.empty() && given.cells[0].input.columns() != input_size(model)) {
      fail(ErrorCode::invalid_argument, "the first weights read ", given.cells[0].input.columns(),
           " numbers at each step, but the inputs have ", input_size(model));
    }
    draw_missing_weights(runtime, model, labels);
  }
  constexpr double word_dropout = 0.3;
  const bool reads_words = model.input_scaling.empty();
  model.options.tune_vectors &= reads_words;
  if (model.options.input_dropout < 0) model.options.input_dropout = reads_words ? word_dropout : 0;
  check_model(model);
}

}  // namespace lockstep::gru
