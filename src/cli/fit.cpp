#include <algorithm>
#include <chrono>

#include "cli/commands.hpp"
#include "cli/family.hpp"
#include "cli/input.hpp"
#include "cli/interrupt.hpp"
#include "cli/messages.hpp"
#include "cli/output.hpp"
#include "cli/progress.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

/// The family with its options set: from the model to train on from, if any, and then from the flags.
std::unique_ptr<Family> configured_family(const Arguments& arguments) {
  auto family = family_named(arguments.family);
  if (!arguments.model.empty()) family->load(arguments.model);
  for (const auto& [name, text] : arguments.options) set_option(family->options(), name, text);
  return family;
}

Input read_training(const Arguments& arguments, const Family& family) {
  io::ReadOptions reading = arguments.reading;
  if (!arguments.model.empty()) reading.schema = family.schema();
  // A column that is not an input is read as text, so that nothing in it can stop the fit.
  std::ranges::remove_copy(arguments.ignore, std::back_inserter(reading.as_text), ColumnId(arguments.weight));
  reading.used = arguments.columns;
  if (!arguments.target.empty() && !reading.used.empty()) reading.used.emplace_back(arguments.target);
  if (!arguments.weight.empty()) reading.as_number.emplace_back(arguments.weight);

  Input input(arguments.data, reading);
  if (!arguments.weight.empty()) input.use_weights(arguments.weight);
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

std::vector<Input> read_validation(const Arguments& arguments, Schema schema, std::optional<Index> weights) {
  if (!arguments.valid_labels.empty() && arguments.valid_labels.size() != arguments.valid.size()) {
    fail(ErrorCode::invalid_argument, "give --valid-labels once for each --valid");
  }
  const Index target = schema.target.position;
  std::erase_if(schema.inputs, [&](const Field& field) { return field.position == target; });
  io::ReadOptions reading = arguments.reading;
  reading.schema = schema;
  reading.as_text = reading.as_number = {};  // The schema has their effect.
  std::vector<Input> inputs;
  for (std::size_t i = 0; i < arguments.valid.size(); ++i) {
    Input& input = inputs.emplace_back(arguments.valid[i], reading);
    if (!arguments.valid_labels.empty()) input.read_labels(arguments.valid_labels[i], reading);
    input.find_target(schema);
    if (weights) input.find_weights(schema, *weights);
  }
  return inputs;
}

/// Those of --ignore, and those that --columns leaves out.
std::vector<ColumnId> ignored_columns(const Arguments& arguments, const Schema& schema) {
  std::vector<std::string> names;
  for (const Field& field : schema.inputs) names.push_back(field.name);
  const ColumnNames columns(names, schema.width);
  std::vector<ColumnId> ignored = arguments.ignore;
  for (const ColumnId& column : ignored) {
    if (columns.position(column) == schema.target.position) {
      fail(ErrorCode::invalid_argument, "--ignore names '", column.text, "', which is the target");
    }
  }
  if (arguments.columns.empty()) return ignored;

  std::vector<bool> is_chosen(schema.width);
  for (const ColumnId& column : arguments.columns) is_chosen[columns.position(column)] = true;
  for (Index j = 0; j < schema.width; ++j) {
    if (!is_chosen[j]) ignored.emplace_back(names[j].empty() ? number_text(j) : names[j]);
  }
  return ignored;
}

std::string counted(Index count, const std::string& noun) {
  return concat(count, " ", noun, count == 1 ? "" : "s");
}

void print_summary(const Family& family, const std::string& device, double seconds) {
  const Schema& schema = family.schema();
  const FitReport& report = family.report();
  const Field& target = schema.target;
  const std::string what = target.position < 0 ? "the labels" : column_label(target.name, target.position);
  tell(family.name(),
       concat(target.categorical ? concat(target.levels.size(), " classes of ") : "regression on ", what,
              ", from ", counted(report.rows, "row"), " and ", counted(std::ssize(schema.inputs), "input"),
              " (", std::ranges::count_if(schema.inputs, &Field::categorical), " categorical)"));
  tell(family.name(),
       concat(counted(report.steps, family.step_name()), " in ", duration_text(seconds), " on ", device,
              report.stop_reason == StopReason::early_stopping ? ", stopped early" : ""));
  for (const std::string& warning : report.warnings) tell("warning", warning);
}

/// An unfinished model must not pass for the one at `out`, nor replace any other file.
void save_unfinished(const Family& family, const std::string& out) {
  std::string path = out + ".partial";
  for (int n = 2; std::filesystem::exists(path); ++n) path = concat(out, ".partial", n);
  family.save(path);
  tell("interrupted", concat("the model so far is in ", path, "; --from ", path, " trains on from it"));
}

}  // namespace

Exit fit(const Arguments& arguments) {
  const auto family = configured_family(arguments);
  if (is_stream(arguments.out))
    fail(ErrorCode::invalid_argument, "--out must be a file, not a device or a pipe");
  const std::filesystem::path out = checked_output(arguments.out, arguments.input_files());
  Context context(arguments.context);

  const Input training = read_training(arguments, *family);
  const Schema schema = training.schema();
  if (training.weights() == schema.target.position) {
    fail(ErrorCode::invalid_argument, "--weight names '", arguments.weight, "', which is the target");
  }
  const std::vector<Input> validation = read_validation(arguments, schema, training.weights());
  FitInputs inputs{training.dataset(), ignored_columns(arguments, schema), {}, {}};
  for (const Input& input : validation) inputs.validation.push_back(input.dataset());

  const InterruptGuard interrupt;
  const auto start = std::chrono::steady_clock::now();
  Index steps_done = 0;
  {
    ProgressLine line(family->step_name());
    inputs.on_progress = [&](const Progress& progress) {
      steps_done = progress.step;
      line.show(progress);
      return !interrupt.raised();
    };
    family->fit(context, inputs);
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const bool is_unfinished = family->report().stop_reason == StopReason::cancelled;
  if (is_unfinished && steps_done == 0) {
    tell("interrupted", concat("no ", family->step_name(), " was finished, so there is nothing to save"));
    return Exit::interrupted;
  }
  if (is_unfinished) {
    save_unfinished(*family, arguments.out);
    return Exit::interrupted;
  }
  family->save(out);
  print_summary(*family, context.device(), elapsed.count());
  for (std::size_t i = 0; i < validation.size() && !interrupt.raised(); ++i) {
    std::vector<std::string> scores;
    for (const Score& score : family->evaluate(context, inputs.validation[i]))
      scores.push_back(score_text(score));
    tell(family->name(), concat(arguments.valid[i], ": ", join(scores, ", ")));
  }
  return Exit::success;
}

}  // namespace lockstep::cli
