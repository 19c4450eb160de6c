#include "cli/table_family.hpp"

#include <algorithm>

#include "cli/messages.hpp"
#include "core/names.hpp"
#include "core/text.hpp"

namespace lockstep::cli {

std::string heading_of(const Field& field) {
  return field.name.empty() ? concat("column_", field.position) : field.name;
}

std::string TableFamily::task_text() const {
  const Field& target = schema().target;
  const std::string what = target.position < 0 ? "the labels" : column_label(target.name, target.position);
  return concat(target.categorical ? concat(target.levels.size(), " classes of ") : "regression on ", what,
                ", from ", counted(report().rows, "row"));
}

std::string TableFamily::headline() const {
  const std::vector<Field>& inputs = schema().inputs;
  return concat(task_text(), " and ", counted(std::ssize(inputs), "input"), " (",
                std::ranges::count_if(inputs, &Field::categorical), " categorical)");
}

io::ReadOptions TableFamily::reading_for(const Arguments& arguments) const {
  io::ReadOptions reading = arguments.reading;
  reading.schema = schema();
  reading.texts = has(Ability::texts);
  reading.dates_as_text = has(Ability::synthesis);
  const std::optional<Field> field = offset();
  if (!arguments.offset.empty()) {
    if (!field && arguments.family.empty()) {
      fail(ErrorCode::invalid_argument, "--offset does not apply to ", arguments.model,
           ", which was fitted without one");
    }
    reading.as_number.emplace_back(arguments.offset);
  } else if (field) {
    if (field->position < 0) {
      fail(ErrorCode::invalid_argument, arguments.model,
           " was fitted with offsets, so name their column with --offset");
    }
    reading.schema = with_input(schema(), *field);
  }
  return reading;
}

void TableFamily::find_offsets(Input& input, const Arguments& arguments) const {
  if (!arguments.offset.empty()) return input.use_offsets(arguments.offset);
  if (const std::optional<Field> field = offset()) input.find_offsets(schema(), *field);
}

}  // namespace lockstep::cli
