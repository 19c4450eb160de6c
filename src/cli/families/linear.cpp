#include "cli/families/linear.hpp"

#include <algorithm>

namespace lockstep::cli {

bool read_missing_policy(const std::string& word, Missing& policy) {
  const Option option = missing_option(&policy);
  if (std::ranges::count(std::get<Choice>(option.member).names, word) == 0) return false;
  set_option({&option, 1}, option.name, word);
  return true;
}

std::string option_value(std::span<const Option> options, std::string_view name) {
  return option_text(*std::ranges::find(options, name, &Option::name));
}

std::vector<Column> margin_columns(const Field& target, const Matrix<double>& margins) {
  std::vector<Column> columns;
  for (Index k = 0; k < margins.columns(); ++k) {
    columns.push_back(
        output_column(margins.columns() == 1 ? "margin" : "margin_" + target.levels.at(k), margins, k));
  }
  return columns;
}

std::vector<Column> term_columns(const Schema& schema, Index outputs, std::span<const Index> places) {
  std::vector<std::int32_t> terms;
  std::vector<std::int32_t> classes;
  for (const Index place : places) {
    terms.push_back(static_cast<std::int32_t>(place / outputs));
    classes.push_back(static_cast<std::int32_t>(place % outputs));
  }
  std::vector<Column> columns{Column::categorical("term", std::move(terms), term_names(schema))};
  if (outputs > 1) columns.push_back(Column::categorical("label", std::move(classes), schema.target.levels));
  return columns;
}

Parameter matrix_parameter(std::string name, const Matrix<double>& matrix) {
  return {std::move(name), {matrix.rows(), matrix.columns()}, matrix.values()};
}

}  // namespace lockstep::cli
