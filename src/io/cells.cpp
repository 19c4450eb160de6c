#include "io/cells.hpp"

#include <algorithm>
#include <array>
#include <initializer_list>

#include "core/text.hpp"

namespace lockstep::io {
namespace {

using Spellings = std::initializer_list<std::string_view>;

bool drop_prefix(std::string_view& text, Spellings prefixes) {
  for (const std::string_view prefix : prefixes) {
    if (!text.starts_with(prefix)) continue;
    text.remove_prefix(prefix.size());
    return true;
  }
  return false;
}

bool drop_suffix(std::string_view& text, Spellings suffixes) {
  for (const std::string_view suffix : suffixes) {
    if (!text.ends_with(suffix)) continue;
    text.remove_suffix(suffix.size());
    return true;
  }
  return false;
}

std::string_view take_digits(std::string_view& text) {
  const std::string_view digits(text.begin(), std::ranges::find_if_not(text, is_digit));
  text.remove_prefix(digits.size());
  return digits;
}

/// Rewrites "1.234,5" as "1234.5". Groups must be of three digits, so "1,5" is never fifteen.
std::optional<std::string> without_groups(std::string_view text, char decimal) {
  std::string plain(take_digits(text));
  const bool may_group = !plain.empty() && plain.size() <= 3 && plain.front() != '0';
  while (may_group &&
         drop_prefix(text, {decimal == '.' ? "," : ".", " ", "'", "\u2019", "\u00A0", "\u202F"})) {
    const std::string_view group = take_digits(text);
    if (group.size() != 3) return std::nullopt;
    plain += group;
  }
  if (text.starts_with(decimal)) {
    text.remove_prefix(1);
    plain += concat(".", take_digits(text));
  }
  if (!text.empty() && text.front() != 'e' && text.front() != 'E') return std::nullopt;
  return plain.append(text);
}

std::optional<double> read_formatted_number(std::string_view text, char decimal) {
  const Spellings minus{"-", "\u2212"};
  const Spellings currency{"$", "\u20AC", "\u00A3", "\u00A5"};

  bool negative = text.starts_with('(') && text.ends_with(')');  // As accountants write it.
  if (negative) text = text.substr(1, text.size() - 2);
  negative = negative || drop_prefix(text, minus);
  if (!negative) drop_prefix(text, {"+"});
  const bool percent = drop_suffix(text, {"%"});
  if (!drop_prefix(text, currency)) drop_suffix(text, currency);
  text = trim(text);
  negative = negative || drop_prefix(text, minus);

  const auto plain = without_groups(text, decimal);
  if (!plain) return std::nullopt;
  // An exponent rounds once, where dividing by 100 would round twice.
  return parse_number<double>(concat(negative ? "-" : "", *plain, percent ? "e-2" : ""));
}

}  // namespace

std::string_view trim(std::string_view cell) {
  if (!cell.empty() && is_digit(cell.front()) && is_digit(cell.back())) return cell;
  const Spellings spaces{" ", "\t", "\u00A0"};
  while (drop_prefix(cell, spaces) || drop_suffix(cell, spaces)) {
  }
  return cell;
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string excerpt(std::string_view cell) {
  std::size_t size = std::min<std::size_t>(cell.size(), 40);
  while (size < cell.size() && (cell[size] & 0xC0) == 0x80) ++size;  // Ends on a whole character.
  return concat("'", cell.substr(0, size), size < cell.size() ? "...'" : "'");
}

bool spells_missing(std::string_view cell) {
  static constexpr auto spellings = std::to_array<std::string_view>(
      {"",     "na",  "n/a",     "n.a.", "#n/a", "#na", "<na>", "nan", "-nan",   "nat",   "null",
       "none", "nil", "missing", "\\n",  "?",    ".",   "-",    "--",  "\u2013", "\u2014"});
  return cell.size() < 8 && std::ranges::find(spellings, lower_case(cell)) != spellings.end();
}

std::optional<bool> read_boolean(std::string_view cell) {
  const std::string word = lower_case(cell.substr(0, 6));
  if (word != "true" && word != "false") return std::nullopt;
  return word == "true";
}

std::optional<double> read_number(std::string_view cell, char decimal) {
  if (decimal == '.' || cell.find('.') == std::string_view::npos) {
    if (const auto number = parse_number<double>(cell)) return number;
  }
  return read_formatted_number(cell, decimal);
}

bool is_number(std::string_view cell) { return read_number(cell, '.') || read_number(cell, ','); }

}  // namespace lockstep::io
