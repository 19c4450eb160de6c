#include <algorithm>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/messages.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "cli/table_family.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

/// The family with its options set: from the model to train on from, if any, and then from the flags.
std::unique_ptr<Family> configured_family(const Arguments& arguments) {
  auto family = family_named(arguments.family);
  if (auto form = family->per_column()) {
    const bool continues_one = !arguments.model.empty() && model_family(arguments.model) == form->name();
    if (arguments.per_column || continues_one) family = std::move(form);
  }
  if (!arguments.model.empty()) family->load(arguments.model);
  for (const auto& [name, text] : arguments.options) set_option(family->options(), name, text);
  return family;
}

Input read_training(const Arguments& arguments, const TableFamily& family) {
  const bool trains_on = !arguments.model.empty();
  io::ReadOptions reading = trains_on ? family.reading_for(arguments) : arguments.reading;
  // A column that is not an input is read as text, so that nothing in it can stop the fit.
  for (const ColumnId& column : arguments.ignore) {
    if (column.text != arguments.weight && column.text != arguments.offset) reading.as_text.push_back(column);
  }
  reading.texts = family.has(Ability::texts);
  reading.dates_as_text = family.has(Ability::synthesis);
  if (!reading.texts) reading.used = arguments.columns;
  if (reading.texts && !trains_on)
    std::ranges::copy(family.text_columns(), std::back_inserter(reading.as_text));
  if (!arguments.target.empty() && (reading.texts || !reading.used.empty()))
    reading.used.emplace_back(arguments.target);
  if (!arguments.weight.empty()) reading.as_number.emplace_back(arguments.weight);
  if (!arguments.offset.empty()) reading.as_number.emplace_back(arguments.offset);

  Input input(arguments.data, reading);
  if (!arguments.weight.empty()) input.use_weights(arguments.weight);
  family.find_offsets(input, arguments);
  if (!family.has_target()) return input;
  if (!arguments.target.empty()) {
    input.use_target(arguments.target);
  } else if (!arguments.labels.empty()) {
    input.read_labels(arguments.labels, reading);
  } else if (reading.schema) {
    input.find_target(*reading.schema);
  } else if (!input.has_labels()) {
    fail(ErrorCode::invalid_argument, "name the column to predict with --target, or give --labels");
  }
  return input;
}

std::vector<Input> read_validation(const Arguments& arguments, const Input& training, const Family& family) {
  if (!arguments.valid_labels.empty() && arguments.valid_labels.size() != arguments.valid.size()) {
    fail(ErrorCode::invalid_argument, "give --valid-labels once for each --valid");
  }
  Schema schema = training.schema();
  const Index target = schema.target.position;
  std::erase_if(schema.inputs, [&](const Field& field) { return field.position == target; });
  io::ReadOptions reading = arguments.reading;
  reading.schema = schema;
  reading.texts = family.has(Ability::texts);
  reading.dates_as_text = family.has(Ability::synthesis);
  reading.as_text = reading.as_number = {};  // The schema has their effect.
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < arguments.valid.size(); ++i) {
    Input& input = inputs.emplace_back(arguments.valid[i], reading);
    if (!arguments.valid_labels.empty()) input.read_labels(arguments.valid_labels[i], reading);
    if (family.has_target()) input.find_target(schema);
    if (const auto weights = training.weights()) input.find_weights(schema, *weights);
    if (const auto offsets = training.offsets())
      input.find_offsets(schema, *std::ranges::find(schema.inputs, *offsets, &Field::position));
  }
  return inputs;
}

/// Those of --columns, or else the inputs of the model to train on from. None leaves the choice to the fit.
std::vector<Index> chosen_columns(const Arguments& arguments, const TableFamily& family,
                                  const ColumnNames& columns) {
  std::vector<Index> chosen;
  for (const ColumnId& column : arguments.columns) chosen.push_back(columns.position(column));
  if (!chosen.empty() || arguments.model.empty()) return chosen;
  for (const Field& field : family.schema().inputs) {
    const std::optional<Index> place = place_of(field, family.schema(), columns);
    if (!place) return {};
    chosen.push_back(*place);
  }
  return chosen;
}

/// Those of --ignore, and those that were not chosen.
std::vector<ColumnId> ignored_columns(const Arguments& arguments, const TableFamily& family,
                                      const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema.inputs) names.push_back(field.name);
  const ColumnNames columns(names, schema.width);
  std::vector<ColumnId> ignored = arguments.ignore;
  for (const ColumnId& column : ignored) {
    if (columns.position(column) == schema.target.position) {
      fail(ErrorCode::invalid_argument, "--ignore names '", column.text, "', which is the target");
    }
  }
  const std::vector<Index> chosen = chosen_columns(arguments, family, columns);
  if (chosen.empty()) return ignored;

  std::vector<bool> is_chosen(schema.width);
  for (const Index j : chosen) is_chosen[j] = true;
  for (Index j = 0; j < schema.width; ++j) {
    if (!is_chosen[j]) ignored.emplace_back(names[j].empty() ? number_text(j) : names[j]);
  }
  return ignored;
}

}  // namespace

Exit fit(const Arguments& arguments) {
  const auto family = configured_family(arguments);
  if (is_stream(arguments.out))
    fail(ErrorCode::invalid_argument, "--out must be a file, not a device or a pipe");
  checked_output(arguments.out, arguments.input_files());
  Context context(arguments.context);
  return family->fit_files(context, with_policy_taken(*family, arguments));
}

Exit TableFamily::fit_files(Context& context, const Arguments& arguments) {
  const Input training = read_training(arguments, *this);
  const Schema schema = training.schema();
  if (training.weights() == schema.target.position) {
    fail(ErrorCode::invalid_argument, "--weight names '", arguments.weight, "', which is the target");
  }
  if (training.offsets() == schema.target.position) {
    fail(ErrorCode::invalid_argument, "--offset names '", arguments.offset, "', which is the target");
  }
  const std::vector<Input> validation = read_validation(arguments, training, *this);
  FitInputs inputs{training.dataset(), ignored_columns(arguments, *this, schema), {}, {}, arguments};
  for (const Input& input : validation) inputs.validation.push_back(input.dataset());

  const Exit status = fit_and_save(*this, context, arguments.out, [&](const ProgressCallback& on_progress) {
    inputs.on_progress = on_progress;
    fit(context, inputs);
  });
  for (std::size_t i = 0; i < validation.size() && status == Exit::success; ++i) {
    std::vector<std::string> scores;
    for (const Score& score : evaluate(context, validation[i].dataset())) scores.push_back(score_text(score));
    tell(name(), concat(arguments.valid[i], ": ", join(scores, ", ")));
  }
  return status;
}

}  // namespace lockstep::cli
