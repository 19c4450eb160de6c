#include "gan/encoding/tokens.hpp"

#include "core/text.hpp"
#include "data/schema.hpp"
#include "gan/encoding/categories.hpp"
#include "gan/encoding/dates.hpp"
#include "gan/encoding/jobs.hpp"
#include "gan/encoding/relations.hpp"

namespace lockstep::gan {
namespace {

[[noreturn]] void fail_for_cell(const Field& field, const Column& column, Index row) {
  const std::string cell = column.text_at(row);
  fail(ErrorCode::invalid_data, column_label(field.name, field.position), " has ",
       cell.empty() ? "a missing cell" : concat("'", cell, "'"),
       ", and the model was first fitted on nothing like it; fit a new model");
}

ColumnTokens encode_levels(const ColumnCode& code, const Field& field, const Column& column) {
  const LevelIndex index(field.levels);
  const std::vector<std::int32_t> known = level_tokens(code, field);
  const auto token_of_level = [&](std::int32_t level) {
    return level < 0 ? code.unlisted_token : known[level];
  };
  std::vector<std::int32_t> by_code{missing_token(code)};
  for (const std::string& level : column.levels())
    by_code.push_back(level.empty() ? by_code[0] : token_of_level(known.empty() ? -1 : index.find(level)));

  ColumnTokens tokens(column.size());
  for (Index i = 0; i < column.size(); ++i) {
    const std::int32_t token = !column.is_numeric() ? by_code[column.codes()[i] + 1]
                               : std::isnan(column.numbers()[i])
                                   ? by_code[0]
                                   : token_of_level(index.find(column.numbers()[i]));
    if (token < 0) fail_for_cell(field, column, i);
    tokens[i] = static_cast<std::uint16_t>(token);
  }
  return tokens;
}

}  // namespace

std::string label_of(const Model& model, Index j) {
  return column_label(model.schema.inputs[j].name, model.schema.inputs[j].position);
}

Index place_of_column(const Model& model, const ColumnId& column) {
  const std::vector<Field>& fields = model.schema.inputs;
  std::vector<std::string> names(model.schema.width);
  for (const Field& field : fields) names[field.position] = field.name;
  const Index position = ColumnNames(std::move(names), model.schema.width).position(column);
  const auto field = std::ranges::find(fields, position, &Field::position);
  if (field == fields.end())
    fail(ErrorCode::invalid_argument, "column ", position, " is left out of the model");
  return field - fields.begin();
}

std::int32_t token_of(const ColumnCode& code, double cell, double predicted) {
  if (std::isnan(cell)) return missing_token(code);
  if (follows(code.relation, cell, predicted)) {
    return static_cast<std::int32_t>(code.bins.size()) +
           find_bin(code.relation.residuals, residual_of(code.grid, cell, predicted));
  }
  return code.bins.empty() ? -1 : find_bin(code.bins, cell);
}

double nearest_cell(const ColumnCode& code, double x) {
  if (!code.relation.parents.empty())
    return std::clamp(snap(code.grid, x), code.relation.low, code.relation.high);
  if (code.bins.empty() || std::isnan(x)) return missing_cell;
  const Bin& bin = code.bins[find_bin(code.bins, std::clamp(x, code.low, code.high))];
  return std::clamp(snap(code.grid, x), bin.pieces.front().low, bin.pieces.back().high);
}

std::vector<double> numbers_of(const ColumnCode& code, const Field& field, const Column& column) {
  const bool is_date = code.type == ColumnType::date;
  std::vector<double> numbers(column.numbers().begin(), column.numbers().end());
  for (Index i = 0; is_date && i < std::ssize(numbers); ++i) {
    if (std::isnan(numbers[i])) continue;
    const auto seconds = read_compact_date(numbers[i]);
    if (!seconds) fail_for_cell(field, column, i);
    numbers[i] = *seconds;
  }
  if (column.is_numeric()) return numbers;

  const std::vector<Index> counts = count_levels(column);
  std::vector<double> by_code(counts.size() + 1, missing_cell);
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] == 0) continue;
    const std::string& cell = column.levels()[level];
    const auto number = is_date ? read_date(cell, code.spelling) : parse_number<double>(cell);
    if (!number && !is_date) {
      fail(ErrorCode::invalid_data, column_label(field.name, field.position),
           " must be numeric, but holds the text '", cell, "'");
    }
    by_code[level + 1] = number.value_or(missing_cell);
  }
  numbers.reserve(column.size());
  for (const std::int32_t level : column.codes()) numbers.push_back(by_code[level + 1]);
  return numbers;
}

ColumnTokens encode_column(const Model& model, Index j, const Column& column, const Numbers& numbers) {
  const ColumnCode& code = model.columns[j];
  const Field& field = model.schema.inputs[j];
  if (!has_order(code)) return encode_levels(code, field, column);
  ColumnTokens tokens(column.size());
  const bool related = !code.relation.parents.empty();
  for (Index i = 0; i < std::ssize(tokens); ++i) {
    const std::int32_t token =
        token_of(code, numbers[j][i], related ? predict(code.relation, numbers, i) : missing_cell);
    if (token < 0) fail_for_cell(field, column, i);
    tokens[i] = static_cast<std::uint16_t>(token);
  }
  return tokens;
}

Tokens interleave(const std::vector<ColumnTokens>& columns, int threads) {
  Tokens tokens(std::ssize(columns.front()), std::ssize(columns));
  constexpr Index block = 256;
  for_each_job((tokens.rows() + block - 1) / block, block * tokens.columns() / 16, threads, [&](Index job) {
    const Index end = std::min(tokens.rows(), (job + 1) * block);
    for (Index j = 0; j < tokens.columns(); ++j) {
      for (Index i = job * block; i < end; ++i) tokens(i, j) = columns[j][i];
    }
  });
  return tokens;
}

std::vector<Index> some_rows(Index rows, Index most, std::uint64_t seed) {
  std::vector<Index> chosen(std::min(rows, most));
  for (Index k = 0, count = std::ssize(chosen); k < count; ++k) {
    const Index begin = rows * k / count;
    chosen[k] = begin + ops::draw(seed, ops::Purpose::gan_encoding, k)[0] % (rows * (k + 1) / count - begin);
  }
  return chosen;
}

Tokens encode(const Model& model, const Table& table, int threads) {
  const std::vector<std::int32_t> places = match_columns(model.schema, Source(Features(table)));
  const Index count = std::ssize(places);
  Numbers numbers(count);
  for_each_job(count, table.rows(), threads, [&](Index j) {
    if (has_order(model.columns[j]))
      numbers[j] = numbers_of(model.columns[j], model.schema.inputs[j], table.columns()[places[j]]);
  });
  std::vector<ColumnTokens> tokens(count);
  for_each_job(count, table.rows(), threads,
               [&](Index j) { tokens[j] = encode_column(model, j, table.columns()[places[j]], numbers); });
  return interleave(tokens, threads);
}

}  // namespace lockstep::gan
