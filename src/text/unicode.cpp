#include "text/unicode.hpp"

#include <utf8proc.h>

namespace lockstep::text {
namespace {

bool is_ideograph(std::int32_t code) {
  return (code >= 0x3005 && code <= 0x3007) || (code >= 0x3400 && code <= 0x9FFF) ||
         (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x3FFFF);
}

}  // namespace

std::int32_t from_windows_1252(std::int32_t code) {
  constexpr std::u16string_view from_0x80 = u"€ ‚ƒ„…†‡ˆ‰Š‹Œ Ž  ‘’“”•–—˜™š›œ žŸ";
  static_assert(from_0x80.size() == 32);
  return code >= 0x80 && code < 0xA0 ? from_0x80[code - 0x80] : code;
}

Character first_character(std::string_view text) {
  const auto* bytes = reinterpret_cast<const utf8proc_uint8_t*>(text.data());
  std::int32_t code = 0;
  const auto size = utf8proc_iterate(bytes, std::ssize(text), &code);
  return size > 0 ? Character{code, static_cast<int>(size)} : Character{from_windows_1252(bytes[0]), 1};
}

void append_character(std::string& text, std::int32_t code) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  const auto size = utf8proc_encode_char(code, bytes.data());
  text.append(reinterpret_cast<const char*>(bytes.data()), size);
}

Kind kind_of(std::int32_t code) {
  if (is_ideograph(code)) return Kind::solitary;
  if (code == zero_width_joiner || code == zero_width_non_joiner) return Kind::mark;
  switch (utf8proc_category_string(code)[0]) {
    case 'L':
      return Kind::letter;
    case 'M':
      return Kind::mark;
    case 'Z':
      return Kind::space;
    default:
      const utf8proc_category_t category = utf8proc_category(code);
      if (category == UTF8PROC_CATEGORY_CC) return Kind::space;
      return category == UTF8PROC_CATEGORY_ND ? Kind::letter : Kind::solitary;
  }
}

std::size_t grapheme_bytes(std::string_view text) {
  Character last = first_character(text);
  std::size_t size = last.bytes;
  for (std::int32_t state = 0; size < text.size(); size += last.bytes) {
    const Character next = first_character(text.substr(size));
    if (kind_of(next.code) == Kind::space || utf8proc_grapheme_break_stateful(last.code, next.code, &state))
      break;
    last = next;
  }
  return size;
}

std::string lower_case(std::string_view text) {
  std::string lower;
  while (!text.empty()) {
    if (is_ascii(text[0])) {
      lower += ascii_lower(text[0]);
      text.remove_prefix(1);
    } else {
      const Character next = first_character(text);
      append_character(lower, utf8proc_tolower(next.code));
      text.remove_prefix(next.bytes);
    }
  }
  return lower;
}

}  // namespace lockstep::text
