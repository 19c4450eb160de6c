#include <algorithm>
#include <iostream>

#include "cli/commands.hpp"
#include "cli/input.hpp"
#include "cli/interrupt.hpp"
#include "cli/output.hpp"
#include "cli/table_family.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

Column renamed(const Column& column, std::string name) {
  if (column.is_numeric())
    return Column::numeric(std::move(name), {column.numbers().begin(), column.numbers().end()});
  return Column::categorical(std::move(name), {column.codes().begin(), column.codes().end()},
                             column.levels());
}

std::vector<Column> kept_columns(const Arguments& arguments, const Table& table, io::ReadOptions reading) {
  // The model's inputs are read again as text, or a date would come out as a count of days.
  std::optional<Input> as_written;
  const auto may_be_input = [&](const ColumnId& id) {
    const Column& column = table[id];
    return column.is_numeric() || column.name().empty() ||
           std::ranges::count(reading.schema->inputs, column.name(), &Field::name) > 0;
  };
  if (std::ranges::any_of(arguments.keep, may_be_input) && !is_stream(arguments.data)) {
    reading.as_text.insert(reading.as_text.end(), arguments.keep.begin(), arguments.keep.end());
    reading.on_note = nullptr;
    as_written.emplace(arguments.data, reading);
  }
  const Table& source = as_written ? as_written->table("--keep") : table;

  std::vector<Column> columns;
  for (const ColumnId& id : arguments.keep) {
    const Column& column = source[id];
    columns.push_back(column.name().empty() ? renamed(column, "column_" + id.text) : column);
  }
  return columns;
}

}  // namespace

std::vector<Column> TableFamily::predict_files(Context& context, const Arguments& arguments) const {
  io::ReadOptions reading = reading_for(arguments);
  reading.schema->target.categorical = true;  // Not needed here, so it may hold anything.
  Input input(arguments.data, reading);
  find_offsets(input, arguments);

  std::vector<Column> columns;
  if (!arguments.keep.empty()) columns = kept_columns(arguments, input.table("--keep"), reading);
  std::vector<Column> outputs = predict(context, input.dataset());
  if (arguments.margins) std::ranges::move(margins(context, input.dataset()), std::back_inserter(outputs));
  if (arguments.pooled) std::ranges::move(pooled(context, input.dataset()), std::back_inserter(outputs));
  for (Column& column : outputs) {
    if (std::ranges::count(columns, column.name(), &Column::name) > 0) {
      fail(ErrorCode::invalid_argument, "--keep would give two columns the name '", column.name(), "'");
    }
    columns.push_back(std::move(column));
  }
  return columns;
}

Exit predict(const Arguments& arguments) {
  const auto family = open_model(arguments);
  const std::filesystem::path out =
      arguments.out.empty() ? "" : checked_output(arguments.out, arguments.input_files());
  Context context(arguments.context);
  const std::vector<Column> columns = family->predict_files(context, with_policy_taken(*family, arguments));

  if (out.empty()) {
    write_csv(std::cout, columns);
  } else {
    const InterruptGuard finish_first;  // So that Ctrl-C leaves no draft behind.
    write_file(out, [&](std::ostream& file) { write_csv(file, columns); });
    if (finish_first.raised()) return Exit::interrupted;
  }
  return Exit::success;
}

}  // namespace lockstep::cli
