#include "core/names.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <memory>
#include <numeric>

#include "core/text.hpp"

namespace lockstep {
namespace {

std::string fold_case(std::string_view text) {
  utf8proc_uint8_t* folded = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &folded,
                   static_cast<utf8proc_option_t>(UTF8PROC_CASEFOLD | UTF8PROC_COMPOSE));
  const std::unique_ptr<void, decltype(&std::free)> owner(folded, &std::free);
  return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(folded), size);
}

/// Levenshtein's distance.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

std::string suggestion(std::string_view name, std::span<const std::string> known) {
  constexpr std::size_t compared_length = 100;
  const std::string wanted = fold_case(name).substr(0, compared_length);
  const std::string* nearest = nullptr;
  std::size_t least = (wanted.size() + 2) / 3 + 1;
  for (const std::string& candidate : known) {
    const std::size_t distance = edit_distance(wanted, fold_case(candidate).substr(0, compared_length));
    if (distance < least && !candidate.empty()) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest != nullptr ? concat("; did you mean '", *nearest, "'?") : "";
}

ColumnNames::ColumnNames(std::vector<std::string> names, Index width)
    : names_(std::move(names)), width_(width) {
  for (Index j = 0; j < std::ssize(names_); ++j) {
    if (names_[j].empty()) continue;
    if (!exact_.emplace(names_[j], j).second) {
      fail(ErrorCode::invalid_data, "two columns are named '", names_[j], "'");
    }
    const auto [entry, is_new] = folded_.emplace(fold_case(names_[j]), j);
    if (!is_new) entry->second = -1;
  }
}

std::optional<Index> ColumnNames::find(const std::string& name) const {
  if (const auto match = exact_.find(name); match != exact_.end()) return match->second;
  const auto match = folded_.find(fold_case(name));
  if (match == folded_.end() || match->second < 0) return std::nullopt;
  return match->second;
}

Index ColumnNames::position(const ColumnId& column) const {
  if (const auto match = find(column.text)) return *match;
  const auto number = parse_number<Index>(column.text);
  if (!number) fail_to_find(column.text);
  if (*number < 0 || *number >= width_) {
    fail(ErrorCode::invalid_argument, "there is no column ", *number, ": the data has ", width_,
         " columns, counted from 0");
  }
  return *number;
}

void ColumnNames::fail_to_find(const std::string& name) const {
  fail(ErrorCode::invalid_argument, "there is no column '", name, "'",
       named() ? suggestion(name, names_) : ": the columns have no names, so give a position from 0");
}

std::optional<Index> place_of(const Field& field, const Schema& schema, const ColumnNames& columns) {
  if (columns.named() && !field.name.empty()) return columns.find(field.name);
  const Index target = schema.target.position;
  if (columns.width() == schema.width && field.position >= 0) return field.position;
  if (&field == &schema.target) return std::nullopt;
  if (target >= 0 && columns.width() == schema.width - 1)
    return field.position - (field.position > target ? 1 : 0);
  if (columns.width() == std::ssize(schema.inputs)) return &field - schema.inputs.data();
  return std::nullopt;
}

std::string column_label(const std::string& name, Index position) {
  return name.empty() ? concat("column ", position) : concat("column '", name, "'");
}

}  // namespace lockstep
