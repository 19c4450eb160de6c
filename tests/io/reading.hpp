#pragma once

#include "files.hpp"
#include "lockstep/error.hpp"
#include "lockstep/io.hpp"

namespace lockstep::test {

/// "name#1|2|" for numbers and "name$a|b|" for categories, with a space between columns.
inline std::string outline(const Table& table) {
  std::string text;
  for (const Column& column : table.columns()) {
    text += (text.empty() ? "" : " ") + column.name() + (column.is_numeric() ? "#" : "$");
    for (Index row = 0; row < column.size(); ++row) text += column.text_at(row) + "|";
  }
  return text;
}

class Reading : public WithFolder {
 protected:
  std::string table(std::string_view content, io::ReadOptions options = {}) {
    notes.clear();
    options.on_note = [&](const std::string& note) { notes += note + "\n"; };
    return outline(io::read_table(write("data", content), options));
  }

  /// The message with which reading fails.
  std::string refusal(std::string_view content, const io::ReadOptions& options = {}) {
    try {
      io::read(write("data", content), options);
    } catch (const Error& error) {
      return error.what();
    }
    return "no error";
  }

  std::string notes;
};

}  // namespace lockstep::test
