#include "gmm/cells.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "data/schema.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

/// A view of the block itself, where strides can describe it. Unless it `picks`, the block has just those
/// columns.
std::optional<ops::Points> view_of(const ops::Rows& block, Reader::Columns columns, bool picks) {
  if (block.offsets != nullptr) return std::nullopt;
  const Index step = picks && columns.size() > 1 ? columns[1] - columns[0] : 1;
  if (picks &&
      std::ranges::adjacent_find(columns, [&](int a, int b) { return b - a != step; }) != columns.end())
    return std::nullopt;
  const bool single = block.element == ops::Element::float32;
  const Index offset = picks ? columns[0] * block.column_stride * (single ? 4 : 8) : 0;
  return ops::Points{static_cast<const std::byte*>(block.values) + offset,
                     single,
                     block.count,
                     static_cast<int>(columns.size()),
                     block.row_stride,
                     step * block.column_stride};
}

ops::Points rows_from(ops::Points points, Index first, Index count) {
  points.values =
      static_cast<const std::byte*>(points.values) + first * points.row_stride * (points.single ? 4 : 8);
  points.rows = count;
  return points;
}

ops::Points room_for(Arena& arena, const ops::Rows& block, Index rows, Index dims, bool by_column) {
  const bool single = block.element == ops::Element::float32;
  return {arena.allocate<std::byte>(rows * dims * (single ? 4 : 8)),
          single,
          rows,
          static_cast<int>(dims),
          by_column ? 1 : dims,
          by_column ? rows : 1};
}

void copy_cells(Runtime& runtime, const ops::Rows& block, Index first, const ops::Points& out) {
  const auto copy = [&]<class T>(T* memory) {
    runtime.run(
        ops::CopyCells<T>{block, first, out.rows, out.dims, memory, out.row_stride, out.column_stride});
  };
  void* memory = const_cast<void*>(out.values);
  out.single ? copy(static_cast<float*>(memory)) : copy(static_cast<double*>(memory));
}

[[noreturn]] void fail_for_cell(Runtime& runtime, const ops::Points& points, const Schema& schema, Index row,
                                Index first_row) {
  for (int j = 0;; ++j) {
    const Index place = points.place(0, row, j);
    const double value = points.single
                             ? runtime.download(static_cast<const float*>(points.values) + place, 1)[0]
                             : runtime.download(static_cast<const double*>(points.values) + place, 1)[0];
    if (!(std::abs(value) > ops::largest_cell)) continue;
    fail(ErrorCode::invalid_data, "row ", first_row + row, " of ",
         column_label(schema.inputs[j].name, schema.inputs[j].position), " is ", value,
         ", but cells must be missing or within ", ops::largest_cell, " of 0");
  }
}

}  // namespace

ops::Tier Cells::least_tier() const {
  const bool in_range = survey.largest < 1e11 && survey.largest_weight > 1e-6 && survey.largest_weight < 1e6;
  return points.single && in_range ? ops::Tier::lifted_float : ops::Tier::lifted_double;
}

std::vector<std::int32_t> numeric_columns(const Schema& schema, const Source& source) {
  std::vector<std::int32_t> columns = match_columns(schema, source);
  for (const std::int32_t j : columns) {
    const Column* text = j < source.columns() ? source.text_column(j) : nullptr;
    if (text == nullptr || text->levels().empty()) continue;
    fail(ErrorCode::invalid_data, column_label(text->name(), j), " holds text such as '",
         text->levels().front(), "', but a mixture takes only numbers; ignore it, or choose the columns");
  }
  return columns;
}

ops::Points all_points(Runtime& runtime, Arena& arena, Reader& reader, Reader::Columns columns,
                       bool by_column) {
  const std::optional<ops::Points> view =
      reader.in_place() ? view_of(reader.whole(), columns, true) : std::nullopt;
  if (view && (!by_column || view->row_stride == 1)) return *view;
  ops::Points points;
  reader.for_each_block(columns, [&](const ops::Rows& block, Index first_row) {
    if (first_row == 0)
      points = room_for(arena, block, reader.source().rows(), std::ssize(columns), by_column);
    copy_cells(runtime, block, 0, rows_from(points, first_row, block.count));
  });
  return points;
}

ops::Points some_points(Runtime& runtime, Arena& arena, const ops::Rows& block, Reader::Columns columns,
                        Index first, Index count) {
  if (const auto view = view_of(block, columns, block.columns != nullptr))
    return rows_from(*view, first, count);
  const ops::Points points = room_for(arena, block, count, std::ssize(columns), false);
  copy_cells(runtime, block, first, points);
  return points;
}

void begin_survey(Runtime& runtime, const ops::Points& points, ops::Survey* out) {
  points.single ? runtime.run(ops::SurveyPoints<float>{points, out})
                : runtime.run(ops::SurveyPoints<double>{points, out});
}

void check_survey(Runtime& runtime, const Cells& cells, const Schema& schema, Index first_row) {
  if (cells.survey.first_too_large != ops::Fault::none)
    fail_for_cell(runtime, cells.points, schema, cells.survey.first_too_large, first_row);
}

Cells survey_cells(Runtime& runtime, const ops::Points& points, const Schema& schema, Index first_row) {
  const Array<ops::Survey> found = runtime.allocate<ops::Survey>(1);
  begin_survey(runtime, points, found.data());
  const Cells cells{points, found.to_host()[0]};
  check_survey(runtime, cells, schema, first_row);
  return cells;
}

Array<Index> incomplete_rows(Runtime& runtime, const Cells& cells, int least_missing) {
  if (cells.survey.most_missing < least_missing) return {};
  ops::ListIncomplete listing{cells.points, least_missing, nullptr, nullptr};
  const Array<Index> counts = runtime.zeros<Index>(listing.teams() + 1);
  listing.counts = counts.data();
  runtime.run(listing);
  std::vector<Index> starts = counts.to_host();
  std::exclusive_scan(starts.begin(), starts.end(), starts.begin(), Index{0});
  runtime.copy_in(counts.data(), starts.data(), counts.size() * Index{sizeof(Index)});
  Array<Index> rows = runtime.allocate<Index>(starts.back());
  listing.list = rows.data();
  runtime.run(listing);
  return rows;
}

}  // namespace lockstep::gmm
