#include "text/normaliser.hpp"

#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <unordered_map>

#include "text/unicode.hpp"

namespace lockstep::text {
namespace {

constexpr std::int32_t byte_order_mark = 0xFEFF;
constexpr std::int32_t zero_width_space = 0x200B;
constexpr std::int32_t first_combining_mark = 0x300;
/// Unicode's limit for stream-safe text. Sorting a longer run of marks would take quadratic time.
constexpr int most_marks = 30;
constexpr std::size_t longest_entity = 12;

std::unordered_map<std::string_view, std::int32_t> named_entities() {
  std::unordered_map<std::string_view, std::int32_t> codes{
      {"quot", '"'},    {"amp", '&'},     {"apos", '\''},   {"lt", '<'},     {"gt", '>'},
      {"ndash", u'–'},  {"mdash", u'—'},  {"lsquo", u'‘'},  {"rsquo", u'’'}, {"sbquo", u'‚'},
      {"ldquo", u'“'},  {"rdquo", u'”'},  {"bdquo", u'„'},  {"bull", u'•'},  {"hellip", u'…'},
      {"euro", u'€'},   {"trade", u'™'},  {"hearts", u'♥'}, {"OElig", u'Œ'}, {"oelig", u'œ'},
      {"Scaron", u'Š'}, {"scaron", u'š'}, {"ensp", ' '},    {"emsp", ' '},   {"thinsp", ' '}};
  std::string_view latin_1 =
      "nbsp iexcl cent pound curren yen brvbar sect uml copy ordf laquo not shy reg macr deg plusmn sup2 "
      "sup3 "
      "acute micro para middot cedil sup1 ordm raquo frac14 frac12 frac34 iquest Agrave Aacute Acirc Atilde "
      "Auml Aring AElig Ccedil Egrave Eacute Ecirc Euml Igrave Iacute Icirc Iuml ETH Ntilde Ograve Oacute "
      "Ocirc Otilde Ouml times Oslash Ugrave Uacute Ucirc Uuml Yacute THORN szlig agrave aacute acirc atilde "
      "auml aring aelig ccedil egrave eacute ecirc euml igrave iacute icirc iuml eth ntilde ograve oacute "
      "ocirc otilde ouml divide oslash ugrave uacute ucirc uuml yacute thorn yuml ";
  for (std::int32_t code = 0xA0; !latin_1.empty(); ++code) {
    const std::size_t end = latin_1.find(' ');
    codes.emplace(latin_1.substr(0, end), code);
    latin_1.remove_prefix(end + 1);
  }
  return codes;
}

/// The entity at the front of text that begins with an ampersand.
std::optional<Character> first_entity(std::string_view text) {
  const std::size_t end = text.substr(0, longest_entity).find(';');
  if (end == std::string_view::npos) return std::nullopt;
  const std::string_view name = text.substr(1, end - 1);
  const auto bytes = static_cast<int>(end + 1);
  if (!name.starts_with('#')) {
    static const auto codes = named_entities();
    const auto found = codes.find(name);
    return found != codes.end() ? std::optional(Character{found->second, bytes}) : std::nullopt;
  }
  const bool hexadecimal = name.starts_with("#x") || name.starts_with("#X");
  std::int32_t code = 0;
  const auto [stop, failure] =
      std::from_chars(name.data() + (hexadecimal ? 2 : 1), text.data() + end, code, hexadecimal ? 16 : 10);
  if (failure != std::errc{} || *stop != ';' || !utf8proc_codepoint_valid(code)) return std::nullopt;
  return Character{code, bytes};
}

/// The ASCII that stands for a character in prose; nothing if it stands for itself.
std::optional<std::string_view> plain_spelling(std::int32_t code) {
  const auto is_among = [&](std::u32string_view set) { return set.find(code) != std::u32string_view::npos; };
  if (is_among(U"‘’‚‛ʼ´")) return "'";
  if (is_among(U"“”„‟")) return "\"";
  if (is_among(U"\u2010\u2011")) return "-";
  if (code == u'…') return "...";
  if (code == zero_width_space) return " ";
  const bool joins =
      code == zero_width_joiner || code == zero_width_non_joiner || code >= 0xE0020;  // flags' tags
  if (!joins && utf8proc_category(code) == UTF8PROC_CATEGORY_CF) return "";
  return std::nullopt;
}

}  // namespace

bool Normaliser::is_plain(char c) const { return is_ascii(c) && (c != '&' || !prose_); }

void Normaliser::append(std::int32_t code) {
  if (code == byte_order_mark) return;
  if (prose_) {
    // These control codes only ever come from text in Windows-1252 that was taken for Latin-1.
    code = from_windows_1252(code);
    if (const auto spelling = plain_spelling(code)) {
      text_ += *spelling;
      return;
    }
  }
  marks_ = kind_of(code) == Kind::mark ? marks_ + 1 : 0;
  if (marks_ > most_marks) {
    marks_ = most_marks;
    return;
  }
  may_compose_ |= code >= first_combining_mark;
  append_character(text_, code);
}

std::string_view Normaliser::composed() {
  constexpr auto nfc = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE);
  const auto decompose = [&] {
    return utf8proc_decompose(reinterpret_cast<const utf8proc_uint8_t*>(text_.data()), std::ssize(text_),
                              codes_.data(), std::ssize(codes_), nfc);
  };
  if (codes_.size() <= text_.size()) codes_.resize(text_.size() + 1);
  auto count = decompose();
  if (count >= std::ssize(codes_)) {
    codes_.resize(count + 1);
    count = decompose();
  }
  if (count < 0) return text_;
  const auto bytes = utf8proc_reencode(codes_.data(), count, nfc);
  return {reinterpret_cast<const char*>(codes_.data()), static_cast<std::size_t>(bytes)};
}

std::string_view Normaliser::operator()(std::string_view text) {
  const auto plain_bytes = [&] {
    return static_cast<std::size_t>(std::ranges::find_if_not(text, [&](char c) { return is_plain(c); }) -
                                    text.begin());
  };
  std::size_t plain = plain_bytes();
  if (plain == text.size()) return text;
  text_.clear();
  may_compose_ = false;
  marks_ = 0;
  for (; plain < text.size(); plain = plain_bytes()) {
    if (plain > 0) marks_ = 0;
    text_ += text.substr(0, plain);
    text.remove_prefix(plain);
    const Character next =
        text[0] == '&' ? first_entity(text).value_or(Character{'&', 1}) : first_character(text);
    append(next.code);
    text.remove_prefix(next.bytes);
  }
  text_ += text;
  return may_compose_ ? composed() : text_;
}

}  // namespace lockstep::text
