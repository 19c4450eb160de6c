// From a model to a state_dict, and from a state_dict to a model.
#include <utility>

#include "core/context.hpp"
#include "core/files.hpp"
#include "core/model_parts.hpp"
#include "core/options.hpp"
#include "data/targets.hpp"
#include "gru/corpus_texts.hpp"
#include "gru/exchange_tensors.hpp"
#include "gru/model_check.hpp"

namespace lockstep::gru {
namespace {

/// W (x - centre) / scale + b = (W / scale) x + b - (W / scale) centre.
void fold_input_scaling(Cell<float>& cell, const std::vector<Scaling>& scaling) {
  for (Index i = 0; i < cell.input.rows(); ++i) {
    double bias = cell.input_bias(i);
    for (Index j = 0; j < std::ssize(scaling); ++j) {
      cell.input(i, j) = static_cast<float>(cell.input(i, j) / scaling[j].scale);
      bias -= cell.input(i, j) * scaling[j].centre;
    }
    cell.input_bias(i) = static_cast<float>(bias);
  }
}

/// Makes the one output scale * output + centre.
void rescale_output(Weights<float>& weights, const Scaling& scaling) {
  for (Index j = 0; j < weights.output.columns(); ++j)
    weights.output(0, j) = static_cast<float>(weights.output(0, j) * scaling.scale);
  weights.output_bias(0) = static_cast<float>(weights.output_bias(0) * scaling.scale + scaling.centre);
}

Safetensors::Texts metadata_of(const Model& model) {
  Safetensors::Texts texts{{"format", "pt"},
                           {"lockstep.options", json_text(options_json(Options(model.options).fields()))}};
  if (model.schema.target.categorical) texts["lockstep.classes"] = json_text(model.schema.target.levels);
  if (model.words.size() > 0) texts["words"] = json_text(text::word_list(model.words));
  if (known_vectors(model) < model.weights.vectors.rows())
    texts["unknown_row"] = number_text(known_vectors(model));
  return texts;
}

Field target_of(const std::vector<std::string>& classes, Objective objective) {
  Field target{.name = {}, .categorical = !classes.empty(), .levels = classes};
  if (objective == (classes.empty() ? Objective::classification : Objective::regression))
    fail(ErrorCode::invalid_argument, "the option 'objective' does not suit ", classes.size(), " classes");
  if (classes.size() == 1 || std::ssize(classes) > most_classes)
    fail(ErrorCode::invalid_argument, "classifying needs from 2 to ", most_classes, " classes, not ",
         classes.size());
  sort_levels(target.levels);
  if (target.levels.size() != classes.size() || std::ranges::count(classes, "") > 0)
    fail(ErrorCode::invalid_argument, "the classes must be distinct and not empty, but are '",
         join(classes, "', '"), "'");
  return target;
}

/// The columns that the option `text` names, so that the model can read a table.
Schema schema_of(const std::vector<ColumnId>& columns) {
  if (columns.empty()) return nameless_schema();
  Schema schema;
  for (const ColumnId& column : columns) {
    const bool is_position = parse_number<Index>(column.text).has_value();
    schema.inputs.push_back({is_position ? "" : column.text, schema.width++, true, {}});
  }
  return schema;
}

/// Puts outputs that are in the order of `classes` into that of the model's levels.
void sort_outputs(Model& model, const std::vector<std::string>& classes) {
  const Levels& levels = model.schema.target.levels;
  if (levels == classes) return;
  if (levels.size() == 2) return rescale_output(model.weights, {.scale = -1});
  const LevelIndex index(levels);
  for (Matrix<float>* weight : {&model.weights.output, &model.weights.output_bias}) {
    const Matrix<float> given = *weight;
    for (Index k = 0; k < given.rows(); ++k)
      std::ranges::copy(given.row(k), &(*weight)(index.find(classes[k])));
  }
}

}  // namespace

void write_state_dict(const Model& model, const std::filesystem::path& path) {
  api_call(concat("cannot write the weights to '", path.string(), "'"), [&] {
    check_model(model);
    const int directions = directions_of(model.options);
    Weights<float> weights = model.weights;
    for (int direction = 0; direction < directions; ++direction)
      fold_input_scaling(weights.cells[direction], model.input_scaling);
    if (!model.schema.target.categorical) rescale_output(weights, model.target_scaling);
    check_finite(weights, directions);
    Safetensors::Tensors tensors;
    for_each_named(weights, directions, [&](const std::string& name, Matrix<float>& weight, Role role) {
      if (weight.rows() > 0) tensors[name] = tensor_of(std::exchange(weight, {}), role);
    });
    replace_file(path, safetensors_bytes(metadata_of(model), tensors));
  });
}

Model make_model(StateDict state, const std::vector<std::string>& classes, const Options& options) {
  return api_call("gru::make_model", [&] {
    Model model;
    model.options = options;
    validate_options(model.options.fields());
    if (state.weights.cells.empty()) fail(ErrorCode::invalid_argument, "the weights have no GRU");
    if (state.weights.output.rows() == 0)
      fail(ErrorCode::invalid_argument, "the weights have no output layer");
    model.schema = schema_of(options.text);
    const auto& labels =
        classes.empty() && options.objective != Objective::regression ? state.classes : classes;
    model.schema.target = target_of(labels, options.objective);
    model.options.objective = labels.empty() ? Objective::regression : Objective::classification;
    adopt_cells(model, state);
    sort_outputs(model, labels);
    if (state.weights.vectors.rows() > 0) {
      adopt_vectors(model, state);
    } else {
      model.input_scaling.resize(model.options.dimension);
    }
    check_model(model);
    return model;
  });
}

}  // namespace lockstep::gru
