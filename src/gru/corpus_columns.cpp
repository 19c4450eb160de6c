// Which columns of a table are the text.
#include "core/text.hpp"
#include "data/schema.hpp"
#include "gru/corpus_texts.hpp"
#include "text/tokeniser.hpp"

namespace lockstep::gru {
namespace {

constexpr Index sampled_rows = 1000;
/// Cells with fewer words than this, on average, are labels, codes or numbers.
constexpr double least_words = 1.5;
/// A column of free text stands out from another, such as a review from its title, by this many times the
/// words.
constexpr double clear_lead = 4;

/// Over an even sample of the rows, missing cells apart.
double mean_words(const Column& column) {
  text::Tokeniser tokeniser(text::Splitting::spaces);
  double words = 0;
  double cells = 0;
  for (Index i = 0; i < column.size(); i += column.size() / sampled_rows + 1) {
    const std::int32_t code = column.codes()[i];
    if (code < 0) continue;
    ++cells;
    tokeniser.for_each(column.levels()[code], [&](std::string_view) { ++words; });
  }
  return words / std::max(cells, 1.0);
}

Index free_text_column(const Table& table, const std::array<Index, 2>& taken) {
  const std::vector<Column>& columns = table.columns();
  std::vector<Index> candidates;
  for (Index j = 0; j < std::ssize(columns); ++j) {
    if (!columns[j].is_numeric() && std::ranges::count(taken, j) == 0) candidates.push_back(j);
  }
  const auto is_category = [&](Index j) { return columns[j].kind() != ColumnKind::text; };
  if (!std::ranges::all_of(candidates, is_category)) std::erase_if(candidates, is_category);
  if (candidates.empty())
    fail(ErrorCode::invalid_data, "the data has no column of text; the option 'text' can name any to read");
  if (candidates.size() == 1) return candidates[0];

  std::vector<std::pair<double, Index>> wordiest;
  wordiest.reserve(candidates.size());
  for (const Index j : candidates) wordiest.emplace_back(mean_words(columns[j]), j);
  std::ranges::sort(wordiest, std::greater{});
  const double first = wordiest[0].first;
  const double second = wordiest[1].first;
  if (first >= least_words && (second < least_words || first >= clear_lead * second))
    return wordiest[0].second;

  std::vector<std::string> labels;
  for (const auto& [words, j] : wordiest) {
    if (words >= least_words || first < least_words) labels.push_back(column_label(columns[j].name(), j));
  }
  fail(ErrorCode::invalid_argument, "the text could be ", join(labels, " or "),
       "; name one or more in the option 'text'");
}

}  // namespace

Schema nameless_schema() {
  return {
      .inputs = {{.name = {}, .position = 0, .categorical = true, .levels = {}}}, .target = {}, .width = 1};
}

Schema choose_text(const Inputs& x, const Values& y, const Values& weights, const Options& options) {
  if (!std::holds_alternative<const Table*>(x.view())) {
    Schema schema = nameless_schema();
    schema.target = field_of(Source(Values{}), y);
    return schema;
  }
  const Table& table = *std::get<const Table*>(x.view());
  const Source source{Features(table)};
  const ColumnNames names = source.names();
  Schema schema{.inputs = {}, .target = field_of(source, y), .width = source.columns()};
  const std::array taken{schema.target.position, field_of(source, weights).position};

  std::vector<Index> places;
  places.reserve(options.text.size());
  for (const ColumnId& column : options.text) places.push_back(names.position(column));
  if (places.empty()) places.push_back(free_text_column(table, taken));
  std::ranges::sort(places);
  for (const Index j : places) {
    const char* fault = j == taken[0]   ? ", which is the target"
                        : j == taken[1] ? ", which holds the weights"
                        : !schema.inputs.empty() && j == schema.inputs.back().position ? " twice"
                                                                                       : nullptr;
    if (fault != nullptr)
      fail(ErrorCode::invalid_argument, "the option 'text' names ", column_label(names.name(j), j), fault);
    schema.inputs.push_back({.name = names.name(j), .position = j, .categorical = true, .levels = {}});
  }
  return schema;
}

}  // namespace lockstep::gru
