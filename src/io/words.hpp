// Text whose rows are words between spaces, and in which # starts a comment.
#pragma once

#include <algorithm>
#include <string_view>

#include "io/cells.hpp"
#include "io/records.hpp"

namespace lockstep::io {

/// The next line that holds more than spaces and a comment; empty at the end.
inline std::string_view take_row(Passage& passage) {
  while (!passage.text.empty()) {
    const std::string_view line = take_line(passage);
    if (const std::string_view row = trim(line.substr(0, line.find('#'))); !row.empty()) return row;
  }
  return {};
}

inline std::string_view take_word(std::string_view& line) {
  const auto is_space = [](char c) { return c == ' ' || c == '\t'; };
  const std::string_view word(line.begin(), std::ranges::find_if(line, is_space));
  line = {std::find_if_not(word.end(), line.end(), is_space), line.end()};
  return word;
}

}  // namespace lockstep::io
