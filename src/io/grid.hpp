#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/records.hpp"

namespace arrow {
class Table;
}

namespace lockstep::io {

/// The cells of delimited text, as Arrow cuts them.
class Grid {
 public:
  /// Nothing where a row has another width.
  static std::optional<Grid> parse(std::string_view text, Dialect dialect, Index width, bool use_threads);

  /// Trimmed, and without the rows in which every cell is empty. Valid while the grid lives.
  [[nodiscard]] std::vector<std::string_view> column(Index j) const;

 private:
  explicit Grid(std::shared_ptr<arrow::Table> table);

  std::shared_ptr<arrow::Table> table_;
  std::vector<Index> empty_rows_;
};

}  // namespace lockstep::io
