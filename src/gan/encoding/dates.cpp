#include "gan/encoding/dates.hpp"

#include <algorithm>
#include <chrono>
#include <set>

#include "core/dates.hpp"
#include "core/text.hpp"
#include "gan/encoding/categories.hpp"

namespace lockstep::gan {
namespace {

namespace chrono = std::chrono;
using Texts = std::vector<std::string_view>;

chrono::year_month_day day_of(double seconds) {
  return chrono::sys_days(chrono::days(static_cast<Index>(std::floor(seconds / 86'400))));
}

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

std::optional<double> seconds_of(std::string_view cell, bool month_first) {
  if (const auto number = cell.size() == 8 ? parse_number<int>(cell) : std::nullopt)
    return read_compact_date(*number);
  const auto moment = parse_date(cell, month_first);
  return moment ? std::optional(static_cast<double>(moment->clock) / 1e6) : std::nullopt;
}

std::string spelling_of(std::string_view cell, bool month_first) {
  std::vector<DateField> fields;
  if (!parse_date(cell, month_first, &fields)) return std::string(compact_spelling);
  std::ranges::sort(fields, {}, &DateField::offset);
  using enum DatePart;
  const bool twelve = fields.back().part == half_day;
  // "1/12/2023" suggests that no month has a leading zero either.
  const bool bare = std::ranges::any_of(
      fields, [](const DateField& field) { return field.part <= day && field.size == 1; });
  std::string spelling;
  std::size_t done = 0;
  for (const auto& [part, offset, size] : fields) {
    spelling += cell.substr(done, offset - done);
    done = offset + size;
    const bool padded = size == 2 && (cell[offset] == '0' || !bare);
    const char* word = !is_upper(cell[offset]) ? "_" : is_upper(cell[done - 1]) ? "^" : "%";
    if (part == year) spelling += size == 4 ? "%Y" : "%y";
    if (part == month) spelling += padded ? "%m" : "%n";
    if (part == month_name) spelling += concat(word, size == 3 ? "b" : "B");
    if (part == day) spelling += padded ? "%d" : "%e";
    if (part == hour) spelling += twelve ? (size == 2 ? "%I" : "%l") : (size == 2 ? "%H" : "%k");
    if (part == minute) spelling += "%M";
    if (part == second) spelling += "%S";
    if (part == half_day) spelling += concat(word, "p");
    for (std::size_t digit = 0; part == fraction && digit < size; ++digit) spelling += "%f";
  }
  return spelling.append(cell.substr(done));
}

/// The spelling that gives back the most of some of the cells.
std::string commonest_spelling(const Texts& cells, bool month_first) {
  std::vector<std::pair<std::string_view, double>> dates;
  std::set<std::string> spellings;
  for (std::size_t i = 0; i < cells.size(); i += 1 + cells.size() / 200) {
    const auto seconds = seconds_of(cells[i], month_first);
    if (!seconds) continue;
    dates.emplace_back(cells[i], *seconds);
    spellings.insert(spelling_of(cells[i], month_first));
  }
  std::string best;
  Index most = -1;
  for (const std::string& spelling : spellings) {
    const Index count = std::ranges::count_if(
        dates, [&](const auto& date) { return write_date(date.second, spelling) == date.first; });
    if (count > most) best = spelling;
    most = std::max(most, count);
  }
  return best;
}

/// Stops at one more than `allowed`.
Texts misfits_of(const Texts& cells, bool month_first, std::size_t allowed) {
  Texts misfits;
  for (auto cell = cells.begin(); cell != cells.end() && misfits.size() <= allowed; ++cell) {
    if (!seconds_of(*cell, month_first)) misfits.push_back(*cell);
  }
  return misfits;
}

DateFinding find_compact_dates(std::span<const double> numbers, bool declared) {
  bool any = declared;
  for (const double number : numbers) {
    if (std::isnan(number)) continue;
    const bool likely = declared || (number > 1500'00'00 && number < 2200'00'00) || number == 9999'12'31;
    if (!likely || !read_compact_date(number)) return {.misfit = number_text(number)};
    any = true;
  }
  return {std::string(any ? compact_spelling : "")};
}

void append_number(std::string& text, Index number, std::size_t digits) {
  const std::string written = number_text(number);
  text.append(digits - std::min(digits, written.size()), '0').append(written);
}

void append_word(std::string& text, std::string_view word, char style) {
  for (std::size_t i = 0; i < word.size(); ++i)
    text += style == '^' || (style == '%' && i == 0) ? static_cast<char>(word[i] - 'a' + 'A') : word[i];
}

}  // namespace

std::optional<double> read_compact_date(double number) {
  if (!(number >= 1000'00'00 && number < 10000'00'00) || number != std::floor(number)) return std::nullopt;
  const auto digits = static_cast<int>(number);
  const chrono::year_month_day date = chrono::year(digits / 10'000) / (digits / 100 % 100) / (digits % 100);
  if (!date.ok()) return std::nullopt;
  return static_cast<double>(chrono::sys_days{date}.time_since_epoch().count()) * 86'400;
}

double compact_date(double seconds) {
  const chrono::year_month_day date = day_of(seconds);
  return static_cast<int>(date.year()) * 10'000.0 + static_cast<unsigned>(date.month()) * 100 +
         static_cast<unsigned>(date.day());
}

std::optional<double> read_date(std::string_view cell, std::string_view spelling) {
  return seconds_of(cell, spelling.starts_with("%m") || spelling.starts_with("%n"));
}

std::string write_date(double seconds, std::string_view spelling) {
  const chrono::year_month_day date = day_of(seconds);
  const double of_day = seconds - std::floor(seconds / 86'400) * 86'400;
  const Index microseconds = std::min<Index>(std::llround(of_day * 1e6), microseconds_per_day - 1);
  const Index hour = microseconds / 3'600'000'000;
  const auto month = static_cast<unsigned>(date.month());
  Index fraction = microseconds % 1'000'000;
  std::string text;
  for (std::size_t i = 0; i < spelling.size(); ++i) {
    const char style = spelling[i];
    if ((style != '%' && style != '^' && style != '_') || i + 1 == spelling.size()) {
      text += style;
      continue;
    }
    const char mark = spelling[++i];
    if (mark == 'Y') append_number(text, static_cast<int>(date.year()), 4);
    if (mark == 'y') append_number(text, static_cast<int>(date.year()) % 100, 2);
    if (mark == 'm' || mark == 'n') append_number(text, month, mark == 'm' ? 2 : 1);
    if (mark == 'd' || mark == 'e')
      append_number(text, static_cast<unsigned>(date.day()), mark == 'd' ? 2 : 1);
    if (mark == 'H' || mark == 'k') append_number(text, hour, mark == 'H' ? 2 : 1);
    if (mark == 'I' || mark == 'l') append_number(text, (hour + 11) % 12 + 1, mark == 'I' ? 2 : 1);
    if (mark == 'M') append_number(text, microseconds / 60'000'000 % 60, 2);
    if (mark == 'S') append_number(text, microseconds / 1'000'000 % 60, 2);
    if (mark == 'B' || mark == 'b')
      append_word(text, month_names[month - 1].substr(0, mark == 'b' ? 3 : 9), style);
    if (mark == 'p') append_word(text, hour < 12 ? "am" : "pm", style);
    if (mark == 'f') {
      append_number(text, fraction / 100'000, 1);
      fraction = fraction % 100'000 * 10;
    }
  }
  return text;
}

DateFinding find_dates(const Column& column, bool declared) {
  if (column.is_numeric()) return find_compact_dates(column.numbers(), declared);
  const std::vector<Index> counts = count_levels(column);
  Texts cells;
  for (std::size_t level = 0; level < counts.size(); ++level) {
    if (counts[level] > 0) cells.emplace_back(column.levels()[level]);
  }
  if (cells.empty()) return {std::string(declared ? "%Y-%m-%d" : "")};

  // Among many dates, a word or two such as "NA" stand for missing ones.
  const std::size_t allowed = std::min<std::size_t>(3, cells.size() / (declared ? 2 : 5));
  const Texts by_day = misfits_of(cells, false, allowed);
  const Texts by_month = misfits_of(cells, true, allowed);
  const bool month_first = by_month.size() < by_day.size();
  const Texts& misfits = month_first ? by_month : by_day;
  DateFinding finding{.misfit = std::string(misfits.empty() ? "" : misfits.front())};
  if (misfits.size() > allowed) return finding;

  finding.spelling = commonest_spelling(cells, month_first);
  if (by_day.size() == by_month.size() && !finding.spelling.starts_with("%Y")) {
    const auto doubt = std::ranges::find_if(
        cells, [](auto cell) { return seconds_of(cell, false) != seconds_of(cell, true); });
    if (doubt != cells.end()) return {.doubt = std::string(*doubt)};
  }
  return finding;
}

}  // namespace lockstep::gan
