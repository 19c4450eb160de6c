// The caller's data as dense, checked rows in a backend's memory.
#pragma once

#include "data/reader.hpp"
#include "gmm/mixture.hpp"
#include "ops/gmm/mixtures.hpp"
#include "ops/gmm/points.hpp"

namespace lockstep::gmm {

struct Cells {
  ops::Points points;
  ops::Survey survey{};
  const Index* incomplete = nullptr;  ///< The rows that lack a cell, once listed.
  Index incomplete_rows = 0;

  /// Floats serve only where no product of these cells and weights leaves their range.
  [[nodiscard]] ops::Tier least_tier() const;
};

/// The source's column for each input. Throws for one that is not numeric.
std::vector<std::int32_t> numeric_columns(const Schema& schema, const Source& source);

/// All the rows: in place if they are dense and evenly spaced, and otherwise a copy. `by_column` prefers a
/// column-major one.
ops::Points all_points(Runtime& runtime, Arena& arena, Reader& reader, Reader::Columns columns,
                       bool by_column);

/// The same for rows [first, first + count) of one of the reader's blocks.
ops::Points some_points(Runtime& runtime, Arena& arena, const ops::Rows& block, Reader::Columns columns,
                        Index first, Index count);

/// Throws for a cell that is infinite or too large, naming it as a row from `first_row` on.
Cells survey_cells(Runtime& runtime, const ops::Points& points, const Schema& schema, Index first_row);

void list_incomplete_rows(Runtime& runtime, Arena& arena, Cells& cells);

}  // namespace lockstep::gmm
