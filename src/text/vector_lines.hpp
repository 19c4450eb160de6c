// The lines of a file of word vectors: fields between spaces or tabs, with no quoting and no comments.
#pragma once

#include <optional>
#include <string_view>

#include "core/text.hpp"
#include "text/unicode.hpp"

namespace lockstep::text {

constexpr bool is_blank(char c) { return c == ' ' || c == '\t' || c == '\r' || c == '\n'; }

inline std::string_view without_front_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  return text;
}

inline std::string_view without_back_blanks(std::string_view text) {
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

inline std::string_view take_first_field(std::string_view& text) {
  text = without_front_blanks(text);
  std::size_t size = 0;
  while (size < text.size() && !is_blank(text[size])) ++size;
  const std::string_view field = text.substr(0, size);
  text.remove_prefix(size);
  return field;
}

inline std::string_view take_last_field(std::string_view& text) {
  text = without_back_blanks(text);
  std::size_t start = text.size();
  while (start > 0 && !is_blank(text[start - 1])) --start;
  const std::string_view field = text.substr(start);
  text.remove_suffix(field.size());
  return field;
}

/// Removes the next line that is not blank, and returns it; empty at the end.
inline std::string_view take_line(std::string_view& text, char line_end) {
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find(line_end));
    text.remove_prefix(std::min(line.size() + 1, text.size()));
    if (!without_front_blanks(line).empty()) return line;
  }
  return {};
}

/// This reads every byte of a file, so it counts in bytes, which the compiler vectorises.
inline Index count_fields(std::string_view line) {
  constexpr std::size_t block = 256;  // which holds at most 128 starts
  const auto blank = [](char c) { return (c == ' ') | (c == '\t') | (c == '\r'); };
  Index fields = !line.empty() && !is_blank(line[0]) ? 1 : 0;
  for (std::size_t begin = 1; begin < line.size(); begin += block) {
    const std::size_t end = std::min(begin + block, line.size());
    std::uint8_t starts = 0;
    for (std::size_t i = begin; i < end; ++i) starts += blank(line[i - 1]) & (blank(line[i]) ^ 1);
    fields += starts;
  }
  return fields;
}

/// Removes a field such as -0.41242 from the front of text that goes on after it, or else returns false. Its
/// digits and its power of ten are both exact floats, so one division rounds correctly (Clinger, 1990). That
/// is nearly every number in these files, at twice the speed of from_chars.
inline bool take_short_decimal(std::string_view& text, float& value) {
  static constexpr std::array<float, 11> powers{1,    1e1F, 1e2F, 1e3F, 1e4F, 1e5F,
                                                1e6F, 1e7F, 1e8F, 1e9F, 1e10F};
  constexpr std::size_t longest =
      3 + powers.size();  // the sign, a digit, the point, the decimals and a blank
  if (text.size() < longest) return false;
  const int negative = text[0] == '-' ? 1 : 0;
  const char* const point = text.data() + negative + 1;
  if (!is_digit(point[-1]) || *point != '.') return false;
  Index digits = point[-1] - '0';
  std::size_t decimals = 0;
  while (decimals + 1 < powers.size() && is_digit(point[decimals + 1]))
    digits = 10 * digits + point[++decimals] - '0';
  if (!is_blank(point[decimals + 1]) || digits > Index{1} << 24) return false;
  value = static_cast<float>(digits) / powers[decimals] * static_cast<float>(1 - 2 * negative);
  text.remove_prefix(negative + decimals + 3);
  return true;
}

/// How many numbers end the line. Its first field is a word, however it looks.
inline Index count_last_numbers(std::string_view line) {
  take_first_field(line);
  Index numbers = 0;
  while (parse_number<double>(take_last_field(line))) ++numbers;
  return numbers;
}

}  // namespace lockstep::text
