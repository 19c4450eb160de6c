#include "text/tokeniser.hpp"

#include <algorithm>

#include "text/unicode.hpp"

namespace lockstep::text {
namespace {

using namespace std::string_view_literals;

constexpr std::array clitics{"'s"sv, "'m"sv, "'d"sv, "'re"sv, "'ve"sv, "'ll"sv};
/// Those that keep their full stop in GloVe's vocabulary and are no ordinary word without it.
constexpr std::array abbreviations{"mr"sv, "mrs"sv, "ms"sv,  "dr"sv,  "jr"sv,  "sr"sv,
                                   "st"sv, "vs"sv,  "etc"sv, "inc"sv, "ltd"sv, "corp"sv};

struct Classed {
  Kind kind;
  int bytes;
};

/// The end of the text counts as a space.
inline Classed class_at(std::string_view text, std::size_t at) {
  if (at >= text.size()) return {Kind::space, 0};
  if (is_ascii(text[at])) return {ascii_kinds[text[at]], 1};
  const Character character = first_character(text.substr(at));
  return {kind_of(character.code), character.bytes};
}

/// Where the run of characters that begins at `at` and whose kinds pass the test ends.
template <class Test>
std::size_t end_of_run(std::string_view text, std::size_t at, const Test& test) {
  for (Classed next = class_at(text, at); next.bytes > 0 && test(next.kind); next = class_at(text, at))
    at += next.bytes;
  return at;
}

bool is_in_word(Kind kind) { return kind == Kind::letter || kind == Kind::mark; }
bool is_letter_at(std::string_view text, std::size_t at) { return class_at(text, at).kind == Kind::letter; }
bool is_digit_at(std::string_view text, std::size_t at) { return at < text.size() && is_digit(text[at]); }

bool spells(std::string_view text, std::string_view lower) {
  return std::ranges::equal(text, lower, {}, ascii_lower);
}

/// Whether a word ends with `lower`, which begins at `at`.
bool ends_with_at(std::string_view text, std::size_t at, std::string_view lower) {
  return spells(text.substr(at, lower.size()), lower) && !is_in_word(class_at(text, at + lower.size()).kind);
}

std::size_t clitic_bytes(std::string_view text, std::size_t at) {
  const auto found =
      std::ranges::find_if(clitics, [&](std::string_view clitic) { return ends_with_at(text, at, clitic); });
  return found != clitics.end() ? found->size() : 0;
}

/// Of initials such as U.S. and p.m. at the front; 0 if there are none.
std::size_t initials_bytes(std::string_view text) {
  std::size_t end = 0;
  while (end + 1 < text.size() && is_ascii_letter(text[end]) && text[end + 1] == '.') end += 2;
  return end >= 4 ? end : 0;
}

/// Whether the mark at `at`, which follows a letter or digit, lies within a word: 3.5, 10:30, 1,000, O'Neill.
bool joins(std::string_view text, std::size_t at) {
  switch (text[at]) {
    case '.':
    case ':':
      return is_digit(text[at - 1]) && is_digit_at(text, at + 1);
    case ',':
      return is_digit(text[at - 1]) && is_digit_at(text, at + 1) && is_digit_at(text, at + 2) &&
             is_digit_at(text, at + 3) && !is_digit_at(text, at + 4);
    case '\'':
      return is_letter_at(text, at + 1) && clitic_bytes(text, at) == 0;
    case '_':
      return is_letter_at(text, at + 1);
    default:
      return false;
  }
}

/// Of the word or number at the front.
std::size_t word_bytes(std::string_view text) {
  for (std::size_t end = 0;; ++end) {
    end = end_of_run(text, end, is_in_word);
    if (end == text.size() || text[end] == ' ') return end;
    if (text[end] == '\'' && ends_with_at(text, end - 1, "n't")) return end > 1 ? end - 1 : end + 2;
    if (joins(text, end)) continue;
    if (text[end] != '.' || text.substr(end).starts_with("..")) return end;
    if (end == 1) return std::max(end, initials_bytes(text));
    const auto is_word = [&](std::string_view short_form) { return spells(text.substr(0, end), short_form); };
    return std::ranges::any_of(abbreviations, is_word) ? end + 1 : end;
  }
}

std::size_t character_bytes(std::string_view text) {
  return is_ascii(text[0]) && (text.size() == 1 || is_ascii(text[1])) ? 1 : grapheme_bytes(text);
}

}  // namespace

std::string_view Tokeniser::take(std::size_t bytes) {
  const std::string_view token(rest_.data(), bytes);
  rest_.remove_prefix(bytes);
  return token;
}

std::string_view Tokeniser::take_punctuation() {
  const char first = rest_[0];
  if (rest_.size() > 1 && rest_[1] == first) {
    if (first == '\'' || first == '`') return take(2);
    if (first == '.' || first == '-') {
      take(std::min(rest_.find_first_not_of(first), rest_.size()));
      return first == '.' ? "..." : "--";
    }
  }
  const std::size_t clitic = first == '\'' ? clitic_bytes(rest_, 0) : 0;
  return take(clitic > 0 ? clitic : character_bytes(rest_));
}

std::string_view Tokeniser::next() {
  take(end_of_run(rest_, 0, [](Kind kind) { return kind == Kind::space; }));
  if (rest_.empty()) return {};
  if (splitting_ == Splitting::words)
    return is_letter_at(rest_, 0) ? take(word_bytes(rest_)) : take_punctuation();
  if (splitting_ == Splitting::characters) return take(character_bytes(rest_));
  return take(end_of_run(rest_, 0, [](Kind kind) { return kind != Kind::space; }));
}

std::vector<std::string> tokenise(std::string_view text, Splitting splitting) {
  std::vector<std::string> tokens;
  Tokeniser(splitting).for_each(text, [&](std::string_view token) { tokens.emplace_back(token); });
  return tokens;
}

}  // namespace lockstep::text
