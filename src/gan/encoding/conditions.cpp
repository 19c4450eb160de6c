#include "core/names.hpp"
#include "core/text.hpp"
#include "data/levels.hpp"
#include "gan/encoding/categories.hpp"
#include "gan/encoding/dates.hpp"
#include "gan/encoding/relations.hpp"
#include "text/unicode.hpp"

namespace lockstep::gan {
namespace {

double read_level(const Model& model, Index j, const std::string& value) {
  const Levels& levels = model.schema.inputs[j].levels;
  const LevelIndex index(levels);
  if (const std::int32_t level = index.find(value); level >= 0) return level;
  // The file readers keep booleans in lower case.
  if (const std::string lower = text::lower_case(value); lower == "true" || lower == "false") {
    if (const std::int32_t level = index.find(lower); level >= 0) return level;
  }
  if (model.columns[j].type == ColumnType::identifier) {
    fail(ErrorCode::invalid_argument, label_of(model, j),
         " is an identifier, whose values the model does not keep");
  }
  std::string hint = suggestion(value, levels);
  if (hint.empty() && !levels.empty() && levels.size() <= 10)
    hint = concat("; it has '", join(levels, "', '"), "'");
  fail(ErrorCode::invalid_argument, label_of(model, j), " has no category '", value, "'", hint);
}

double read_number(const Model& model, Index j, const std::string& value) {
  const ColumnCode& code = model.columns[j];
  const bool is_date = code.type == ColumnType::date;
  const auto written = [&](double x) { return is_date ? write_date(x, code.spelling) : number_text(x); };
  const double x =
      (is_date ? read_date(value, code.spelling) : parse_number<double>(value)).value_or(missing_cell);
  if (std::isnan(x)) {
    fail(ErrorCode::invalid_argument, label_of(model, j), " holds ", is_date ? "dates" : "numbers",
         " such as ", written(code.high), ", and '", value, "' is not one");
  }
  if (code.bins.empty() && code.relation.parents.empty())
    fail(ErrorCode::invalid_argument, label_of(model, j), " has only missing cells");
  const bool is_known = !code.bins.empty() && code.bins[find_bin(code.bins, x)].pieces.front().low == x;
  if (!is_known && (x < code.low || x > code.high)) {
    fail(ErrorCode::invalid_argument, label_of(model, j), " ranges from ", written(code.low), " to ",
         written(code.high), ", and ", value, " is outside that");
  }
  if (!is_known && std::abs(snap(code.grid, x) - x) > 1e-6 * unit_of(code.grid)) {
    fail(ErrorCode::invalid_argument, label_of(model, j), " never has the precision of ", value,
         "; the nearest value is ", written(snap(code.grid, x)));
  }
  return x;
}

/// Fixes the token of column j, or of the ancestor that its cell follows from.
void fix_token(const Model& model, Given& given, std::int32_t j, double cell) {
  const ColumnCode& code = model.columns[j];
  const Relation& relation = code.relation;
  double predicted = missing_cell;
  if (!relation.parents.empty() && follows(relation, cell, 0)) {
    Numbers known(model.columns.size());
    std::vector<std::string> open;
    for (const std::int32_t parent : relation.parents) {
      known[parent] = {given.cells[parent].value_or(missing_cell)};
      if (!given.cells[parent]) open.push_back(label_of(model, parent));
    }
    if (!open.empty()) {
      const std::int32_t parent = relation.parents[0];
      if (!is_invertible(relation) || given.leaders[parent] >= 0) {
        fail(ErrorCode::invalid_argument, label_of(model, j), " is computed from ", join(open, " and "),
             "; give conditions on those, or fit with option 'relations' set to false");
      }
      given.leaders[parent] = j;
      return fix_token(model, given, parent, nearest_cell(model.columns[parent], invert(relation, cell)));
    }
    predicted = predict(relation, known, 0);
  }
  given.tokens[j] = token_of(code, cell, predicted);
  if (given.tokens[j] < 0) {
    fail(ErrorCode::invalid_argument, label_of(model, j),
         " never has a value where a column that it is computed from has none");
  }
}

}  // namespace

Given read_conditions(const Model& model, std::span<const Condition> conditions) {
  const std::vector<Field>& fields = model.schema.inputs;
  Given given{std::vector<std::int32_t>(fields.size(), -1), std::vector<std::optional<double>>(fields.size()),
              std::vector<std::int32_t>(fields.size(), -1)};
  for (const auto& [column, value] : conditions) {
    const Index j = place_of_column(model, column);
    if (given.cells[j]) fail(ErrorCode::invalid_argument, label_of(model, j), " has two conditions");
    if (value.empty() && !model.columns[j].has_missing) {
      fail(ErrorCode::invalid_argument, label_of(model, j), " had no missing cell in the training data");
    }
    given.cells[j] = value.empty()                 ? missing_cell
                     : has_order(model.columns[j]) ? read_number(model, j, value)
                                                   : read_level(model, j, value);
  }
  for (std::int32_t j = 0; j < std::ssize(fields); ++j) {
    const std::optional<double> cell = given.cells[j];
    if (!cell) continue;
    if (has_order(model.columns[j]) || std::isnan(*cell)) {
      fix_token(model, given, j, *cell);
    } else {
      given.tokens[j] = level_tokens(model.columns[j], fields[j])[static_cast<Index>(*cell)];
    }
  }
  return given;
}

}  // namespace lockstep::gan
