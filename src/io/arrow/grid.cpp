#include "io/grid.hpp"

#include <arrow/array/array_binary.h>
#include <arrow/csv/reader.h>
#include <arrow/io/memory.h>
#include <arrow/table.h>

#include <algorithm>
#include <numeric>

#include "io/arrow/status.hpp"
#include "io/cells.hpp"

namespace lockstep::io {
namespace {

std::vector<std::string_view> cells_of(const arrow::ChunkedArray& column) {
  std::vector<std::string_view> cells;
  cells.reserve(column.length());
  for (const auto& chunk : column.chunks()) {
    const auto& strings = static_cast<const arrow::BinaryArray&>(*chunk);
    for (Index i = 0; i < strings.length(); ++i) cells.push_back(trim(strings.GetView(i)));
  }
  return cells;
}

}  // namespace

std::optional<Grid> Grid::parse(std::string_view text, Dialect dialect, Index width, bool use_threads) {
  arrow::csv::ReadOptions reading;
  reading.use_threads = use_threads;
  reading.block_size = 1 << 24;  // No row may be longer.
  arrow::csv::ConvertOptions converting;
  for (Index j = 0; j < width; ++j) {
    reading.column_names.push_back(number_text(j));
    converting.column_types[reading.column_names.back()] = arrow::binary();
  }

  arrow::csv::ParseOptions parsing;
  parsing.delimiter = dialect.separator;
  parsing.quoting = dialect.quoting && text.find('"') != std::string_view::npos;
  parsing.newlines_in_values = parsing.quoting;
  // Skipping lets Arrow's threads finish with `text` before this returns.
  const auto is_ragged = std::make_shared<std::atomic<bool>>(false);
  parsing.invalid_row_handler = [is_ragged](const arrow::csv::InvalidRow&) {
    *is_ragged = true;
    return arrow::csv::InvalidRowResult::Skip;
  };

  const auto input = std::make_shared<arrow::io::BufferReader>(std::make_shared<arrow::Buffer>(text));
  const auto reader = value_of(
      arrow::csv::TableReader::Make(arrow::io::default_io_context(), input, reading, parsing, converting));
  auto table = value_of(reader->Read());
  if (*is_ragged) return std::nullopt;
  return Grid(std::move(table));
}

Grid::Grid(std::shared_ptr<arrow::Table> table) : table_(std::move(table)) {
  if (table_->num_columns() == 1) return;
  empty_rows_.resize(table_->num_rows());
  std::iota(empty_rows_.begin(), empty_rows_.end(), 0);
  for (int j = 0; j < table_->num_columns() && !empty_rows_.empty(); ++j) {
    const std::vector<std::string_view> cells = cells_of(*table_->column(j));
    std::erase_if(empty_rows_, [&](Index row) { return !cells[row].empty(); });
  }
}

std::vector<std::string_view> Grid::column(Index j) const {
  std::vector<std::string_view> cells = cells_of(*table_->column(static_cast<int>(j)));
  auto empty_row = empty_rows_.begin();
  Index kept = 0;
  for (Index row = 0; row < std::ssize(cells); ++row) {
    if (empty_row != empty_rows_.end() && *empty_row == row) {
      ++empty_row;
    } else {
      cells[kept++] = cells[row];
    }
  }
  cells.resize(kept);
  return cells;
}

}  // namespace lockstep::io
