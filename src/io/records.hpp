// A plain scanner of delimited text. Arrow reads the bulk; this finds the dialect, checks what
// Arrow would pass over in silence, and knows the line that a message should name.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep::io {

struct Dialect {
  char separator = ',';
  bool quoting = true;

  /// A cell of a Record, without its quotes.
  [[nodiscard]] std::string content(std::string_view cell) const;
};

/// Text from the start of some line of a file.
struct Passage {
  std::string_view text;
  Index line = 1;
};

struct Record {
  Passage start;                        ///< The record and all that follows it.
  std::vector<std::string_view> cells;  ///< Trimmed, and still in their quotes.
  bool has_stray_quote = false;         ///< A quote starts a cell, and does not close at its end.
  bool has_padded_quote = false;        ///< Spaces stand before an opening quote.
  bool spans_lines = false;

  /// Whether it has `width` cells, or more that are empty.
  [[nodiscard]] bool fits(Index width) const;
};

class RecordScanner {
 public:
  RecordScanner(Passage passage, Dialect dialect) : rest_(passage), dialect_(dialect) {}

  /// The next record that is not empty, valid until the next call; or null at the end.
  const Record* next();
  [[nodiscard]] Passage rest() const { return rest_; }

 private:
  void scan_record();
  std::string_view take_cell();
  [[nodiscard]] bool ends_cell(char c) const { return c == dialect_.separator || c == '\n' || c == '\r'; }
  [[nodiscard]] std::optional<std::size_t> quoted_size() const;

  Passage rest_;
  Dialect dialect_;
  Record record_;
};

/// The first records: enough to judge a file by.
std::vector<Record> sample_records(Passage passage, Dialect dialect);

/// Removes the first line from `passage`, and returns it without its ending.
std::string_view take_line(Passage& passage);

}  // namespace lockstep::io
