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

  [[nodiscard]] bool has_gaps() const { return points.dims > 1 && survey.most_missing > 0; }
  /// The shape, marking gaps where that serves.
  [[nodiscard]] ops::Lifting adapted(ops::Lifting shape) const {
    shape.marks_gaps = !shape.full && has_gaps();
    return shape;
  }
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

/// Its two halves, for a caller that reads the survey back itself.
void begin_survey(Runtime& runtime, const ops::Points& points, ops::Survey* out);
void check_survey(Runtime& runtime, const Cells& cells, const Schema& schema, Index first_row);

/// The rows that lack at least so many cells.
Array<Index> incomplete_rows(Runtime& runtime, const Cells& cells, int least_missing);

}  // namespace lockstep::gmm
