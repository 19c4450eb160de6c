// The command that draws rows from a model. It writes a piece at a time, so any number fits in memory.
#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "cli/table_family.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

constexpr Index piece_cells = Index{1} << 18;

/// Thrown through write_file, which then removes its draft.
struct Interrupted : std::exception {};

/// The '=' that ends a column's name, or else the first. Names and values may both hold more.
std::size_t end_of_name(const std::string& flag, const ColumnNames& columns) {
  const std::size_t first = flag.find('=');
  std::size_t equals = flag.rfind('=');
  while (equals != first && !columns.find(flag.substr(0, equals))) equals = flag.rfind('=', equals - 1);
  return equals;
}

void write_heading(std::ostream& out, const Schema& schema) {
  std::vector<Column> columns;
  columns.reserve(schema.inputs.size());
  for (const Field& field : schema.inputs) columns.push_back(Column::numeric(heading_of(field), {}));
  write_csv(out, columns);
}

/// For each of the schema's inputs, the text that a --where gives it.
Conditions read_conditions(const std::vector<std::string>& flags, const Schema& schema) {
  std::vector<std::string> names(schema.width);
  for (const Field& field : schema.inputs) names.at(field.position) = field.name;
  const ColumnNames columns(names, schema.width);

  Conditions conditions(schema.inputs.size());
  for (const std::string& flag : flags) {
    const std::size_t equals = end_of_name(flag, columns);
    if (equals == std::string::npos || equals == 0) {
      fail(ErrorCode::invalid_argument, "--where is '", flag, "', but must be COLUMN=VALUE");
    }
    const Index position = columns.position(flag.substr(0, equals));
    const std::string label = column_label(names[position], position);
    const auto input = std::ranges::find(schema.inputs, position, &Field::position);
    if (input == schema.inputs.end())
      fail(ErrorCode::invalid_argument, "--where names ", label, ", which is not in the model");
    std::optional<std::string>& condition = conditions[input - schema.inputs.begin()];
    if (condition) fail(ErrorCode::invalid_argument, "--where names ", label, " twice");
    condition = flag.substr(equals + 1);
  }
  if (flags.size() == conditions.size())
    fail(ErrorCode::invalid_argument, "--where gives every column, so none is left to draw");
  return conditions;
}

}  // namespace

Exit sample(const Arguments& arguments) {
  const auto family = open_model(arguments);
  const auto* source = dynamic_cast<const TableFamily*>(family.get());
  if (source == nullptr || !source->samples()) {
    fail(ErrorCode::invalid_argument, arguments.model, " is a ", family->name(),
         " model, and that family cannot sample rows");
  }
  const Sampler draw = source->sampler(read_conditions(arguments.where, source->schema()), arguments.seed);
  const std::filesystem::path out =
      arguments.out.empty() ? "" : checked_output(arguments.out, arguments.input_files());
  Context context(arguments.context);

  const Index piece_rows = std::max<Index>(piece_cells / std::ssize(source->schema().inputs), 1);
  const auto write = [&](std::ostream& stream, const InterruptGuard* interrupt) {
    Index first = 0;
    do {
      const Index count = std::min(piece_rows, arguments.rows - first);
      const std::vector<Column> columns = draw(context, first, count);
      if (first == 0) write_heading(stream, source->schema());
      append_csv(stream, columns);
      if (interrupt != nullptr && interrupt->raised()) throw Interrupted();
      first += count;
    } while (first < arguments.rows && stream);
  };

  if (out.empty()) {
    write(std::cout, nullptr);
    return Exit::success;
  }
  const InterruptGuard interrupt;
  try {
    write_file(out, [&](std::ostream& file) { write(file, &interrupt); });
  } catch (const Interrupted&) {
    return Exit::interrupted;
  }
  return Exit::success;
}

}  // namespace lockstep::cli
