#include "io/typing.hpp"

#include <algorithm>
#include <limits>
#include <unordered_map>
#include <unordered_set>

#include "core/names.hpp"
#include "core/text.hpp"
#include "io/cells.hpp"

namespace lockstep::io {
namespace {

using Cells = std::span<const std::string_view>;
using Numbers = std::optional<std::vector<double>>;

template <class Read>
Numbers read_each(Cells cells, Read read) {
  std::vector<double> numbers;
  numbers.reserve(cells.size());
  for (const std::string_view cell : cells) {
    const std::optional<double> number = cell.empty() ? std::nullopt : read(cell);
    if (!number && !spells_missing(cell)) return std::nullopt;
    numbers.push_back(number.value_or(std::numeric_limits<double>::quiet_NaN()));
  }
  return numbers;
}

/// "line 12 has 'x' in column 'age'"
std::string cite(const TextColumn& text, Index row, const Notation& notation) {
  return concat(notation.locate(row), " has ", excerpt(text.cells[row]), " in ",
                column_label(text.name, text.position));
}

/// The one reading that fits the column. Two that differ are for the user to settle.
Numbers sole_reading(Numbers first, Numbers second, const TextColumn& text, const Notation& notation,
                     std::string_view doubt) {
  if (!first || !second) return first ? std::move(first) : std::move(second);
  for (Index row = 0; row < std::ssize(*first); ++row) {
    if ((*first)[row] != (*second)[row] && !std::isnan((*first)[row])) {
      fail(ErrorCode::invalid_data, cite(text, row, notation), ", ", doubt);
    }
  }
  return first;
}

Numbers as_numbers(const TextColumn& text, const Notation& notation) {
  if (notation.decimal) return read_numbers(text.cells, *notation.decimal);
  Numbers with_point = read_numbers(text.cells, '.');
  const auto is_doubtful = [&](char c) { return c == ',' || (c == '.' && notation.doubts_point); };
  const auto has_doubt = [&](std::string_view cell) { return std::ranges::any_of(cell, is_doubtful); };
  if (with_point && std::ranges::none_of(text.cells, has_doubt)) return with_point;
  return sole_reading(
      std::move(with_point), read_numbers(text.cells, ','), text, notation,
      "whose mark may be for decimals or for thousands; set option 'decimal' to point or comma");
}

Numbers as_dates(const TextColumn& text, const Notation& notation) {
  const auto in_order = [&](DateOrder order) {
    return read_each(text.cells, [&](std::string_view cell) { return read_date(cell, order); });
  };
  if (notation.date_order) return in_order(*notation.date_order);
  return sole_reading(
      in_order(DateOrder::day_first), in_order(DateOrder::month_first), text, notation,
      "whose day may come first or second; set option 'date_order' to day_first or month_first");
}

Numbers as_values(const TextColumn& text, const Notation& notation) {
  Numbers numbers = as_numbers(text, notation);
  return numbers ? std::move(numbers) : as_dates(text, notation);
}

/// In a column of integers, a cell that a double would alter: "007", or one past 2^53.
std::optional<std::string_view> find_identifier(Cells cells) {
  constexpr std::string_view largest_exact = "9007199254740992";
  std::optional<std::string_view> found;
  for (const std::string_view cell : cells) {
    const std::string_view digits = cell.substr(cell.starts_with('-') ? 1 : 0);
    if (!std::ranges::all_of(digits, is_digit)) {
      if (spells_missing(cell)) continue;
      return std::nullopt;
    }
    const bool is_padded = cell.size() > 1 && cell.front() == '0';
    const bool is_long = std::pair(digits.size(), digits) > std::pair(largest_exact.size(), largest_exact);
    if (!found && (is_padded || is_long)) found = cell;
  }
  return found;
}

/// The distinct cells become levels, under the name that `rename` gives each. An empty name is missing.
template <class Rename>
Column as_categories(const TextColumn& text, Rename rename) {
  std::unordered_map<std::string_view, std::int32_t> code_of_cell{{"", -1}};
  std::vector<std::string> names;
  std::vector<std::int32_t> codes;
  codes.reserve(text.cells.size());
  for (const std::string_view cell : text.cells) {
    const auto [entry, is_new] = code_of_cell.try_emplace(cell, static_cast<std::int32_t>(names.size()));
    if (is_new) names.emplace_back(rename(cell));
    codes.push_back(entry->second);
  }
  const Column merged = Column::categorical("", names);
  for (std::int32_t& code : codes) code = code < 0 ? -1 : merged.codes()[code];
  return Column::categorical(text.name, std::move(codes), merged.levels());
}

/// Whether there is a date, and every other cell is one too or missing.
bool holds_dates(Cells cells) {
  return std::ranges::all_of(cells, [](auto cell) { return spells_missing(cell) || is_date(cell); }) &&
         !std::ranges::all_of(cells, spells_missing);
}

Column as_written(const TextColumn& text) { return as_categories(text, std::identity{}); }

std::string boolean_name(std::string_view cell) { return read_boolean(cell) ? lower_case(cell) : ""; }

/// A model knows "1,0" as "1" and "TRUE" as "true", if it met them as numbers and booleans.
Column as_known_levels(const TextColumn& text, const std::vector<std::string>& levels,
                       const Notation& notation) {
  const std::unordered_set<std::string_view> known(levels.begin(), levels.end());
  const auto is_known = [&](std::string_view cell) { return cell.empty() || known.contains(cell); };
  const auto is_exact_number = [](const std::string& level) {
    return std::abs(parse_number<double>(level).value_or(INFINITY)) < 0x1p53;
  };
  Numbers numbers;
  if (!levels.empty() && std::ranges::all_of(levels, is_exact_number) &&
      !std::ranges::all_of(text.cells, is_known)) {
    numbers = as_values(text, notation);
  }
  std::unordered_map<std::string_view, double> number_of;
  for (std::size_t row = 0; numbers && row < numbers->size(); ++row) {
    number_of.try_emplace(text.cells[row], (*numbers)[row]);
  }
  return as_categories(text, [&](std::string_view cell) {
    const std::string value = numbers ? number_text(number_of[cell]) : boolean_name(cell);
    return !known.contains(cell) && known.contains(value) ? value : std::string(cell);
  });
}

/// Whether numbers or dates so outnumber the other cells that those are likely slips.
bool is_mostly_numeric(const Column& column) {
  struct Tally {
    Index cells = 0;
    Index levels = 0;
  };
  std::vector<Index> counts(column.levels().size());
  for (const std::int32_t code : column.codes()) {
    if (code >= 0) ++counts[code];
  }
  Tally numbers;
  Tally words;
  for (std::size_t code = 0; code < counts.size(); ++code) {
    const std::string& level = column.levels()[code];
    if (spells_missing(level)) continue;
    Tally& tally = is_number(level) || is_date(level) ? numbers : words;
    tally.cells += counts[code];
    ++tally.levels;
  }
  // Many different words, as in a column of ticket codes, are no slip.
  if (words.levels > 20 && words.cells * 10 > numbers.cells) return false;
  return numbers.cells >= 3 * words.cells || numbers.levels >= 3 * words.levels;
}

[[noreturn]] void fail_as_not_numeric(const TextColumn& text, const Role& role, const Notation& notation) {
  const bool has_dates =
      std::ranges::count_if(text.cells, is_date) > std::ranges::count_if(text.cells, is_number);
  // The likelier reading is the one that gets further.
  const auto first_misfit = [&](char decimal, DateOrder order) {
    return std::ranges::find_if_not(text.cells, [&](std::string_view cell) {
      return spells_missing(cell) || (has_dates ? read_date(cell, notation.date_order.value_or(order))
                                                : read_number(cell, notation.decimal.value_or(decimal)));
    });
  };
  const auto misfit =
      std::max(first_misfit('.', DateOrder::day_first), first_misfit(',', DateOrder::month_first));
  fail(ErrorCode::invalid_data, cite(text, misfit - text.cells.begin(), notation), ", which is not a ",
       has_dates ? "date" : "number", role.kind == Role::number ? "" : " like the rest",
       "; correct it, or list it in option 'missing'",
       role.kind == Role::number ? "" : ", or name the column in option 'as_text'");
}

TypedColumn infer_categories(const TextColumn& text, const Notation& notation) {
  if (std::ranges::all_of(text.cells, [](auto cell) { return read_boolean(cell) || spells_missing(cell); })) {
    return {as_categories(text, boolean_name)};
  }
  TypedColumn typed{as_written(text)};
  if (is_mostly_numeric(typed.column)) fail_as_not_numeric(text, {}, notation);
  const std::vector<std::string>& levels = typed.column.levels();
  if (const auto level = std::ranges::find_if(levels, spells_missing); level != levels.end()) {
    typed.note = concat(excerpt(*level), " is a category of ", column_label(text.name, text.position),
                        "; option 'missing' makes it a missing value");
  }
  const std::string last = lower_case(text.cells.back());
  if (text.position == 0 && (last == "total" || last == "totals" || last == "grand total" || last == "sum")) {
    typed.note = concat(cite(text, std::ssize(text.cells) - 1, notation), ", and is read as a row of data");
  }
  return typed;
}

}  // namespace

void clear_missing(TextColumn& text, const Role& role, std::span<const std::string> spellings) {
  if (role.kind == Role::verbatim) return;
  for (const std::string& spelling : spellings)
    std::ranges::replace(text.cells, spelling, std::string_view{});
}

Numbers read_numbers(Cells cells, char decimal) {
  return read_each(cells, [&](std::string_view cell) { return read_number(cell, decimal); });
}

TypedColumn type_column(const TextColumn& text, const Role& role, const Notation& notation) {
  const bool may_be_dates = role.kind == Role::inferred || role.known_levels != nullptr;
  if (notation.dates_as_text && may_be_dates && holds_dates(text.cells))
    return {as_categories(text, [](std::string_view cell) { return spells_missing(cell) ? "" : cell; })};
  if (role.known_levels != nullptr) return {as_known_levels(text, *role.known_levels, notation)};
  if (role.is_text()) return {as_written(text)};
  if (const auto identifier = role.kind == Role::inferred ? find_identifier(text.cells) : std::nullopt) {
    return {as_written(text), concat(column_label(text.name, text.position), " is read as text, to keep ",
                                     excerpt(*identifier), " as it is; option 'as_number' makes it numeric")};
  }
  if (Numbers numbers = as_values(text, notation)) return {Column::numeric(text.name, std::move(*numbers))};
  if (role.kind == Role::number) fail_as_not_numeric(text, role, notation);
  return infer_categories(text, notation);
}

}  // namespace lockstep::io
