#include "data/schema.hpp"

#include <algorithm>

#include "core/context.hpp"
#include "core/overloaded.hpp"

namespace lockstep {
namespace {

/// Whether `values` is the column, shares its name, or views its numbers or codes.
bool stands_for(const Values& values, const Column& column) {
  return std::visit(Overloaded{[](std::monostate) { return false; },
                               [&](const Column* given) {
                                 return given == &column ||
                                        (!column.name().empty() && column.name() == given->name());
                               },
                               [&](const auto& vector) {
                                 const void* first = vector.data;
                                 return vector.size > 0 &&
                                        (first == column.numbers().data() || first == column.codes().data());
                               }},
                    values.view());
}

/// The column of a table that `values` stands for; -1 if there is none.
Index place_in(const Source& x, const Values& values) {
  for (Index j = 0; j < x.columns() && x.table_column(j) != nullptr; ++j) {
    if (stands_for(values, *x.table_column(j))) return j;
  }
  return -1;
}

/// Each categorical input's levels in column columns[input].
std::vector<Levels> read_levels(Runtime& runtime, Reader& x, const Schema& schema, Reader::Columns columns) {
  std::vector<std::int32_t> chosen;
  for (std::size_t i = 0; i < columns.size(); ++i) {
    if (schema.inputs[i].categorical) chosen.push_back(columns[i]);
  }
  auto found = find_levels(runtime, x, chosen, most_levels);
  std::vector<Levels> levels(columns.size());
  for (std::size_t i = 0, next = 0; i < columns.size(); ++i) {
    if (!schema.inputs[i].categorical) continue;
    std::optional<Levels>& own = found[next++];
    if (!own) {
      fail(ErrorCode::invalid_data, column_label(schema.inputs[i].name, columns[i]), " has more than ",
           most_levels, " categories; if it is an identifier, ignore it");
    }
    levels[i] = std::move(*own);
  }
  return levels;
}

/// Whether each column has the very name of one of the schema's fields. It then cannot stand in for a
/// missing field whose name differs in letter case.
std::vector<bool> claimed_columns(const Schema& schema, const ColumnNames& names) {
  std::vector<bool> claimed(names.width());
  const auto claim = [&](const Field& field) {
    const std::optional<Index> column = names.named() ? names.find(field.name) : std::nullopt;
    if (column && names.name(*column) == field.name) claimed[*column] = true;
  };
  std::ranges::for_each(schema.inputs, claim);
  claim(schema.target);
  return claimed;
}

/// As place_of, but a field that has a name and no column of its own among named ones is an error.
std::optional<Index> own_place_of(const Field& field, const Schema& schema, const ColumnNames& names,
                                  const std::vector<bool>& claimed) {
  const std::optional<Index> column = place_of(field, schema, names);
  if (!names.named() || field.name.empty()) return column;
  if (!column) names.fail_to_find(field.name);
  if (claimed[*column] && names.name(*column) != field.name) {
    fail(ErrorCode::invalid_argument, "there is no column '", field.name, "', which to the model is not '",
         names.name(*column), "'");
  }
  return column;
}

}  // namespace

Field field_of(const Source& source, const Values& values) {
  Field field{.name = {}, .position = place_in(source, values), .levels = {}};
  if (field.position >= 0) {
    field.name = source.table_column(field.position)->name();
  } else if (const auto* column = std::get_if<const Column*>(&values.view())) {
    field.name = (*column)->name();
  }
  return field;
}

Schema choose_columns(const Source& source, const ColumnRoles& roles) {
  const ColumnNames names = source.names();
  Schema schema{.inputs = {}, .target = field_of(source, roles.target), .width = source.columns()};

  std::vector<bool> left_out(source.columns());
  std::vector<bool> categorical(source.columns());
  for (const Index j :
       {schema.target.position, place_in(source, roles.weights), place_in(source, roles.offsets)}) {
    if (j >= 0) left_out[j] = true;
  }
  for (const ColumnId& column : roles.ignored) left_out[names.position(column)] = true;
  for (const ColumnId& column : roles.categorical) categorical[names.position(column)] = true;

  schema.inputs.reserve(source.columns());
  for (std::int32_t j = 0; j < source.columns(); ++j) {
    if (!left_out[j])
      schema.inputs.push_back({names.name(j), j, categorical[j] || source.text_column(j) != nullptr, {}});
  }
  if (schema.inputs.empty()) fail(ErrorCode::invalid_data, "the data has no input columns");
  return schema;
}

Schema learn_schema(Runtime& runtime, Reader& x, const ColumnRoles& roles) {
  Schema schema = choose_columns(x.source(), roles);
  if (std::ranges::none_of(schema.inputs, &Field::categorical)) return schema;
  std::vector<std::int32_t> columns;
  for (const Field& field : schema.inputs) columns.push_back(static_cast<std::int32_t>(field.position));
  std::vector<Levels> levels = read_levels(runtime, x, schema, columns);
  for (std::size_t i = 0; i < columns.size(); ++i) schema.inputs[i].levels = std::move(levels[i]);
  return schema;
}

std::vector<std::int32_t> match_columns(const Schema& schema, const Source& x) {
  const Index inputs = std::ssize(schema.inputs);
  // A CSR matrix never holds a target, and may stop at its last column that is not zero.
  // With just as many columns as there are inputs, it holds those alone, as a dense matrix would.
  const bool pads = schema.target.position < 0 && x.columns() != inputs;
  const Index full_width = pads ? schema.width : std::max(x.columns(), inputs);
  const ColumnNames names = x.sparse() ? ColumnNames({}, full_width) : x.names();
  const std::vector<bool> claimed = claimed_columns(schema, names);
  std::vector<std::int32_t> columns;
  for (const Field& field : schema.inputs) {
    const std::optional<Index> column = own_place_of(field, schema, names, claimed);
    if (!column) {
      fail(ErrorCode::invalid_data, "the data has ", x.columns(), " columns, but the model reads ", inputs,
           schema.width != inputs ? concat(" of ", schema.width) : "", " by position");
    }
    columns.push_back(static_cast<std::int32_t>(*column));
  }
  return columns;
}

bool is_sound(const Schema& schema) {
  Index previous = -1;
  for (const Field& field : schema.inputs) {
    if (field.position <= previous || field.position == schema.target.position) return false;
    previous = field.position;
  }
  return previous >= 0 && previous < schema.width && schema.target.position < schema.width &&
         schema.width <= most_columns;
}

void check_roles(const Schema& schema, const Source& x, const Values& target,
                 const std::vector<ColumnId>& ignored) {
  const ColumnNames names = x.names();
  std::vector<std::int32_t> inputs = match_columns(schema, x);
  std::ranges::sort(inputs);
  const auto check = [&](Index column, std::string_view role) {
    if (!std::ranges::binary_search(inputs, column)) return;
    fail(ErrorCode::invalid_argument, column_label(names.name(column), column),
         " is an input of the model to start from, so it cannot be ", role);
  };
  check(place_in(x, target), "the target");
  for (const ColumnId& column : ignored) check(names.position(column), "ignored");
}

std::vector<std::vector<std::int32_t>> extend_levels(Runtime& runtime, Reader& x, Schema& schema) {
  const std::vector<Levels> seen = read_levels(runtime, x, schema, match_columns(schema, x.source()));
  std::vector<std::vector<std::int32_t>> places(seen.size());
  for (std::size_t i = 0; i < seen.size(); ++i) {
    Levels& levels = schema.inputs[i].levels;
    const Levels old = levels;
    const LevelIndex known(old);
    std::ranges::copy_if(seen[i], std::back_inserter(levels),
                         [&](const std::string& level) { return known.find(level) < 0; });
    if (std::ssize(levels) > most_levels) {
      fail(ErrorCode::invalid_data, column_label(schema.inputs[i].name, schema.inputs[i].position),
           " would have more than ", most_levels, " categories");
    }
    sort_levels(levels);
    const LevelIndex merged(levels);
    for (const std::string& level : old) places[i].push_back(merged.find(level));
  }
  return places;
}

const Column& find_target(const Schema& schema, const Table& table) {
  return *api_call("the model's target", [&] {
    const ColumnNames names(table.names(), std::ssize(table.columns()));
    if (const auto column = own_place_of(schema.target, schema, names, claimed_columns(schema, names))) {
      return &table.columns()[*column];
    }
    if (schema.target.position < 0) {
      fail(ErrorCode::invalid_argument,
           "it was not a column of the training data, so the labels must be given");
    }
    fail(ErrorCode::invalid_data, "it was column ", schema.target.position, " of ", schema.width,
         ", but the data has ", names.width(), " columns");
  });
}

}  // namespace lockstep
