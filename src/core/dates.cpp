#include "core/dates.hpp"

#include <algorithm>
#include <chrono>

#include "core/text.hpp"

namespace lockstep {
namespace {

constexpr Index microseconds_per_minute = 60'000'000;

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return c >= 'a' && c <= 'z'; }

/// Takes pieces from the front of lower-case text.
struct Cursor {
  std::string_view rest;
  const char* start = rest.data();
  std::vector<DateField>* fields = nullptr;

  void note(DatePart part, std::string_view text) const {
    if (fields != nullptr && !text.empty())
      fields->push_back({part, static_cast<std::size_t>(text.data() - start), text.size()});
  }

  template <class Predicate>
  std::string_view take_while(Predicate belongs) {
    const std::string_view taken(rest.begin(), std::ranges::find_if_not(rest, belongs));
    rest.remove_prefix(taken.size());
    return taken;
  }

  std::string_view take_any(std::string_view marks) {
    return take_while([&](char c) { return marks.find(c) != std::string_view::npos; });
  }

  bool take(std::string_view word) {
    if (!rest.starts_with(word)) return false;
    rest.remove_prefix(word.size());
    return true;
  }

  std::string_view take_field() {
    return !rest.empty() && is_letter(rest.front()) ? take_while(is_letter) : take_while(is_digit);
  }

  /// One or two digits that are below `limit`.
  std::optional<Index> take_below(Index limit, std::optional<DatePart> part = {}) {
    const std::string_view digits = rest.substr(0, rest.size() > 1 && is_digit(rest[1]) ? 2 : 1);
    const auto value = parse_number<unsigned>(digits);
    if (!value || !is_digit(digits.front()) || *value >= limit) return std::nullopt;
    if (part) note(*part, digits);
    rest.remove_prefix(digits.size());
    return value;
  }
};

/// From 1, for a month's English name or at least three letters of it.
std::optional<unsigned> month_named(std::string_view word) {
  for (unsigned month = 1; word.size() >= 3 && month <= month_names.size(); ++month) {
    if (month_names[month - 1].starts_with(word)) return month;
  }
  return std::nullopt;
}

std::optional<Index> take_day(Cursor& cursor, bool month_first) {
  std::string_view day = cursor.take_field();
  const std::string_view mark = cursor.take_any("-/., ");
  std::string_view month = cursor.take_field();
  const std::string_view second_mark = cursor.take_any("-/., ");
  std::string_view year = cursor.take_field();

  const bool named = month_named(day) || month_named(month);
  if (!named && (mark != second_mark || (mark != "-" && mark != "/" && mark != "."))) return std::nullopt;
  if (month_named(day) || (!named && day.size() != 4 && month_first)) {
    std::swap(day, month);
  } else if (day.size() == 4) {
    std::swap(day, year);
  }
  // "1.2.10" is a version, and "01.02.10" a date.
  const bool may_be_short = named || mark == "/" || day.size() + month.size() == 4;
  if (year.size() != 4 && (year.size() != 2 || !may_be_short)) return std::nullopt;
  if (day.size() > 2 || (!named && month.size() > 2)) return std::nullopt;

  auto year_number = parse_number<int>(year);
  if (!year_number) return std::nullopt;
  if (year.size() == 2) *year_number += *year_number < 69 ? 2000 : 1900;  // As POSIX has it.
  const auto month_number = named ? month_named(month) : parse_number<unsigned>(month);
  const std::chrono::year_month_day date{std::chrono::year(*year_number),
                                         std::chrono::month(month_number.value_or(0)),
                                         std::chrono::day(parse_number<unsigned>(day).value_or(0))};
  if (!date.ok()) return std::nullopt;
  cursor.note(DatePart::year, year);
  cursor.note(named ? DatePart::month_name : DatePart::month, month);
  cursor.note(DatePart::day, day);
  return std::chrono::sys_days{date}.time_since_epoch().count();
}

/// Microseconds since midnight, of "9:30", "21:30:15.25" or "9:30 pm".
std::optional<Index> take_time(Cursor& cursor) {
  auto hour = cursor.take_below(24, DatePart::hour);
  const auto minute = cursor.take(":") ? cursor.take_below(60, DatePart::minute) : std::nullopt;
  const auto second = cursor.take(":") ? cursor.take_below(61, DatePart::second) : 0;
  if (!hour || !minute || !second) return std::nullopt;

  const std::string_view digits = cursor.take_any(".,").empty() ? "" : cursor.take_while(is_digit);
  cursor.note(DatePart::fraction, digits);
  std::string fraction(digits);
  fraction.resize(6, '0');
  cursor.take_any(" ");
  if (const std::string_view half = cursor.rest.substr(0, 2); cursor.take("am") || cursor.take("pm")) {
    cursor.note(DatePart::half_day, half);
    *hour = *hour % 12 + (half == "pm" ? 12 : 0);
  }
  return (*hour * 60 + *minute) * microseconds_per_minute + *second * 1'000'000 +
         parse_number<Index>(fraction).value_or(0);
}

/// Microseconds ahead of UTC.
std::optional<Index> take_zone(Cursor& cursor) {
  cursor.take_any(" ");
  if (cursor.rest.empty() || cursor.take("z") || cursor.take("utc") || cursor.take("gmt")) return 0;
  const bool behind = cursor.take("-");
  if (!behind && !cursor.take("+")) return std::nullopt;
  const auto hours = cursor.take_below(24);
  cursor.take(":");
  const auto minutes = cursor.rest.empty() ? 0 : cursor.take_below(60);
  if (!hours || !minutes) return std::nullopt;
  return (behind ? -1 : 1) * (*hours * 60 + *minutes) * microseconds_per_minute;
}

}  // namespace

std::optional<Moment> parse_date(std::string_view cell, bool month_first, std::vector<DateField>* fields) {
  std::array<char, 60> text{};
  if (cell.size() > text.size()) return std::nullopt;
  std::ranges::transform(cell, text.begin(),
                         [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; });
  Cursor cursor{.rest = {text.data(), cell.size()}, .fields = fields};
  const auto day = take_day(cursor, month_first);
  if (!day) return std::nullopt;
  if (cursor.rest.empty()) return Moment{*day * microseconds_per_day, 0};

  cursor.take_any("t, ");
  const auto time = take_time(cursor);
  const auto zone = take_zone(cursor);
  if (!time || !zone || !cursor.rest.empty()) return std::nullopt;
  return Moment{*day * microseconds_per_day + *time, *zone};
}

}  // namespace lockstep
