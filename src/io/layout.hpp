// How a delimited file is laid out: its dialect, its header, and where its rows begin.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "io/records.hpp"
#include "lockstep/io.hpp"

namespace lockstep::io {

char choose_separator(Passage passage, bool quoting, const ReadOptions& options);

/// Whether the row has the names of most of the schema's inputs, or for texts any name that an option gives.
bool names_columns(const std::vector<std::string>& row, const ReadOptions& options);

/// The number of cells that most records have.
Index usual_width(std::span<const Record> sample);

struct Header {
  bool present = false;
  std::vector<std::string> names;  ///< One for each column; empty where it has none.
  Passage rows;
};

/// Passes over any title above the table. `sample` is not empty.
Header find_header(std::span<const Record> sample, Dialect dialect, const ReadOptions& options);

/// The contents of cell j, in those records that fit `width`.
std::vector<std::string> sample_column(std::span<const Record> sample, Dialect dialect, Index width, Index j);

}  // namespace lockstep::io
