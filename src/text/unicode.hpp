// Characters of UTF-8 text.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace lockstep::text {

inline constexpr std::int32_t zero_width_non_joiner = 0x200C;
inline constexpr std::int32_t zero_width_joiner = 0x200D;

constexpr bool is_ascii(char c) { return static_cast<unsigned char>(c) < 0x80; }
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char ascii_lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_ascii_letter(char c) { return ascii_lower(c) >= 'a' && ascii_lower(c) <= 'z'; }

struct Character {
  std::int32_t code;
  int bytes;
};

/// The first character of text that is not empty. A byte that is not UTF-8 reads as Windows-1252.
Character first_character(std::string_view text);

/// What a code from 0x80 to 0x9F means in Windows-1252. Any other stays as it is.
std::int32_t from_windows_1252(std::int32_t code);

void append_character(std::string& text, std::int32_t code);

enum class Kind : std::uint8_t {
  space,     ///< White space and control characters.
  letter,    ///< And digits.
  mark,      ///< It belongs to the character before it.
  solitary,  ///< Punctuation, symbols and ideographs.
};

Kind kind_of(std::int32_t code);

inline constexpr std::array<Kind, 128> ascii_kinds = [] {
  std::array<Kind, 128> kinds{};
  for (char c = '!'; c <= '~'; ++c)
    kinds[c] = is_ascii_letter(c) || is_digit(c) ? Kind::letter : Kind::solitary;
  return kinds;
}();

/// The bytes of the first character with all that modifies it: an accented letter, a flag, a joined emoji.
std::size_t grapheme_bytes(std::string_view text);

std::string lower_case(std::string_view text);

}  // namespace lockstep::text
