#include "gan/encoding/categories.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "core/names.hpp"
#include "core/text.hpp"
#include "data/levels.hpp"
#include "text/unicode.hpp"

namespace lockstep::gan {
namespace {

constexpr Index most_stored_levels = 1 << 16;
/// With more values than this, a column that is named as an identifier is one, however often they repeat.
constexpr Index few_values = 20;

struct Census {
  Index rows = 0;  ///< That are not missing.
  Index levels = 0;
  Index singles = 0;    ///< Levels of one row.
  Index rare_rows = 0;  ///< In levels of one or two.

  explicit Census(std::span<const Index> counts) {
    for (const Index count : counts) {
      rows += count;
      levels += count > 0 ? 1 : 0;
      singles += count == 1 ? 1 : 0;
      rare_rows += count <= 2 ? count : 0;
    }
  }

  [[nodiscard]] bool mostly_distinct() const {
    return (singles >= 5 && 2 * singles > rows) || ((many_levels() || levels > 50) && 2 * rare_rows > rows);
  }
  [[nodiscard]] bool many_levels() const { return levels > 100 || (singles >= 20 && 2 * singles > levels); }
};

/// The levels of at least `least` rows, in the schema's order, and their counts.
std::vector<Index> store_levels(Field& field, const Column& column, std::span<const Index> counts,
                                Index least) {
  std::vector<std::int32_t> stored;
  for (std::int32_t level = 0; level < std::ssize(counts); ++level) {
    if (counts[level] >= least) stored.push_back(level);
  }
  if (std::ssize(stored) > most_stored_levels) {
    std::ranges::stable_sort(stored, std::greater{}, [&](std::int32_t level) { return counts[level]; });
    stored.resize(most_stored_levels);
  }
  for (const std::int32_t level : stored) field.levels.push_back(column.levels()[level]);
  sort_levels(field.levels);
  const LevelIndex index(field.levels);
  std::vector<Index> stored_counts(field.levels.size());
  for (const std::int32_t level : stored) stored_counts[index.find(column.levels()[level])] += counts[level];
  return stored_counts;
}

/// The commonest `own` levels get a bin each, and the rest share the last.
Bins bins_of_levels(std::span<const Index> counts, Index own) {
  std::vector<std::int32_t> order(counts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, std::greater{}, [&](std::int32_t level) { return counts[level]; });
  std::sort(order.begin(), order.begin() + own);
  Bins bins;
  for (Index k = 0; k < std::ssize(order); ++k) {
    if (k <= own) bins.emplace_back();
    const double level = order[k];
    bins.back().pieces.push_back({level, level, static_cast<double>(counts[order[k]])});
  }
  std::ranges::for_each(bins, accumulate_shares);
  return bins;
}

bool is_named_as_identifier(const std::string& name) {
  const std::string lower = text::lower_case(name);
  const std::string last_word = lower.substr(lower.find_last_of("_-. ") + 1);
  constexpr auto words = std::to_array<std::string_view>(
      {"id", "uid", "uuid", "userid", "key", "ssn", "no", "account", "card", "iban", "passport", "email",
       "mail", "phone", "telephone", "mobile", "address", "surname", "username"});
  constexpr auto names = std::to_array<std::string_view>({"name", "firstname", "lastname", "fullname",
                                                          "customername", "patientname", "username",
                                                          "accountnumber", "cardnumber", "phonenumber"});
  std::string joined = lower;
  std::erase_if(joined, [](char c) { return std::string_view("_-. ").find(c) != std::string_view::npos; });
  const bool camel =
      name.ends_with("Id") || (name.ends_with("ID") && name.size() > 2 && name[name.size() - 3] >= 'a');
  return camel || std::ranges::count(names, joined) > 0 || lower.starts_with("id_") ||
         std::ranges::find(words, last_word) != words.end();
}

}  // namespace

std::vector<Index> count_levels(const Column& column) {
  std::vector<Index> counts(column.levels().size());
  for (const std::int32_t level : column.codes()) {
    if (level >= 0) ++counts[level];
  }
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (column.levels()[level].empty()) counts[level] = 0;
  }
  return counts;
}

Column as_levels(const Column& column) {
  std::unordered_map<double, std::int32_t> places;
  std::vector<std::string> levels;
  std::vector<std::int32_t> codes(column.size(), -1);
  for (Index i = 0; i < column.size(); ++i) {
    const double x = column.numbers()[i];
    if (std::isnan(x)) continue;
    const auto [entry, is_new] = places.try_emplace(x, static_cast<std::int32_t>(levels.size()));
    if (is_new) levels.push_back(number_text(x));
    codes[i] = entry->second;
  }
  return Column::categorical(column.name(), std::move(codes), std::move(levels));
}

std::string learn_categories(ColumnCode& code, Field& field, const Column& column, int most_tokens,
                             bool declared) {
  const std::vector<Index> counts = count_levels(column);
  const Census census(counts);
  const std::string label = column_label(field.name, field.position);
  const bool named = census.levels > few_values && is_named_as_identifier(field.name);
  const bool identifies = !declared && (named || census.mostly_distinct());
  const bool withholds = census.many_levels() && (!declared || census.levels > most_tokens);
  code.type = identifies ? ColumnType::identifier : ColumnType::category;
  code.has_missing = census.rows < column.size();

  // Among identifiers, only a filler such as "unknown" is kept.
  const Index least = identifies  ? std::max(several_rows, census.rows / (census.mostly_distinct() ? 50 : 5))
                      : withholds ? 3
                                  : 1;
  const std::vector<Index> stored = store_levels(field, column, counts, least);
  const Index withheld = census.rows - std::accumulate(stored.begin(), stored.end(), Index{0});
  if (declared && withheld > 0 && stored.empty()) {
    fail(ErrorCode::invalid_data, label, " has ", census.levels,
         " categories, none of more than two rows, which "
         "are never copied; ignore it, or name it in option 'identifiers'");
  }

  // A few withheld rows take pooled levels. Many would distort the pool, so they get new values.
  Index room = most_tokens - (code.has_missing ? 1 : 0);
  const bool invents =
      withheld > 0 && (stored.empty() || (!declared && room > 1 && 20 * withheld > census.rows));
  room -= invents ? 1 : 0;
  const bool pools = std::ssize(stored) > room || (withheld > 0 && !invents);
  // The pool's own levels should have as many rows as those that join them.
  Index own = pools ? std::min(room, std::ssize(stored)) - 1 : std::ssize(stored);
  if (pools && !invents) {
    std::vector<Index> descending = stored;
    std::ranges::sort(descending, std::greater{});
    Index pooled = std::accumulate(descending.begin() + own, descending.end(), Index{0});
    while (own > 0 && pooled < withheld) pooled += descending[--own];
  }
  code.bins = bins_of_levels(stored, own);
  if (invents) code.bins.push_back(bin_of_value(new_identifier));
  if (invents || pools) code.unlisted_token = static_cast<std::int32_t>(code.bins.size()) - 1;

  if (identifies) {
    return concat(
        label, census.mostly_distinct() ? " is mostly distinct" : " is named like a key or a personal detail",
        ", so it is taken as an identifier and samples get new values; option 'categorical' overrides that");
  }
  if (withheld == 0 && !declared && census.many_levels()) {
    return concat(label, " has ", census.levels,
                  " categories, which the model stores and samples copy; if they identify people, name it in "
                  "option 'identifiers'");
  }
  if (withheld == 0) return "";
  return concat(label, " has ", census.levels - std::ssize(stored),
                " categories too rare to be copied; in samples, their ", withheld, " rows get ",
                invents ? "new values" : "other rare categories");
}

void learn_identifiers(ColumnCode& code, const Column& column) {
  code.type = ColumnType::identifier;
  Index present = column.is_numeric() ? 0 : Census(count_levels(column)).rows;
  double largest = 0;
  for (const double x : column.numbers()) {
    present += std::isnan(x) ? 0 : 1;
    if (x < 1e15) largest = std::max(largest, x);
  }
  // New numbers start at a power of ten above the real ones.
  while (static_cast<double>(code.first_identifier) <= largest) code.first_identifier *= 10;
  code.has_missing = present < column.size();
  if (present == 0) return;
  code.bins = {bin_of_value(new_identifier)};
  code.unlisted_token = 0;
}

bool are_identifiers(std::span<const double> sorted, const std::string& name) {
  const auto rows = static_cast<double>(sorted.size());
  if (rows < several_rows || !std::ranges::all_of(sorted, [](double x) { return x == std::floor(x); }))
    return false;
  double repeats = 0;
  for (std::size_t i = 1; i < sorted.size(); ++i) repeats += sorted[i] == sorted[i - 1] ? 1 : 0;
  if (is_named_as_identifier(name)) return 2 * repeats < rows || rows - repeats > few_values;
  // Up to half of a counter's rows are held out. A short run from a high start is more likely years.
  const bool dense = repeats == 0 && sorted.back() - sorted.front() < 2.2 * rows;
  return dense && rows >= (sorted.front() >= 0 && sorted.front() <= 10 ? 20 : 500);
}

std::vector<std::int32_t> level_tokens(const ColumnCode& code, const Field& field) {
  std::vector<std::int32_t> tokens(field.levels.size(), -1);
  for (std::int32_t token = 0; token < std::ssize(code.bins); ++token) {
    for (const Piece& piece : code.bins[token].pieces) {
      if (piece.low != new_identifier) tokens[static_cast<Index>(piece.low)] = token;
    }
  }
  return tokens;
}

}  // namespace lockstep::gan
