// Numbers to and from text, in no locale, and the wording of errors.
#pragma once

#include <array>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

#include "lockstep/error.hpp"

namespace lockstep {

/// The shortest text that reads back exactly. Whole numbers are written out: 100000, not 1e+05.
template <class Number>
std::string number_text(Number value) {
  std::array<char, 32> text{};
  if constexpr (std::is_floating_point_v<Number>) {
    if (std::abs(value) < 1e15 && value == std::trunc(value)) return number_text(static_cast<Index>(value));
  }
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value).ptr};
}

/// The number that all of `text` spells, if any.
template <class Number>
std::optional<Number> parse_number(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  Number value{};
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (failure != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::string text;
  const auto append = [&]<class Part>(const Part& part) {
    if constexpr (std::is_arithmetic_v<Part>) {
      text += number_text(part);
    } else {
      text += part;
    }
  };
  (append(parts), ...);
  return text;
}

template <class Strings>
std::string join(const Strings& items, std::string_view separator) {
  std::string text;
  bool first = true;
  for (const auto& item : items) {
    if (!first) text += separator;
    text += item;
    first = false;
  }
  return text;
}

template <class... Parts>
[[noreturn]] void fail(ErrorCode code, const Parts&... parts) {
  throw Error(code, concat(parts...));
}

}  // namespace lockstep
