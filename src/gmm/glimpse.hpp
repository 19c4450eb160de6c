// What a few rows tell of each column.
#pragma once

#include "gmm/cells.hpp"
#include "ops/gmm/glimpse.hpp"

namespace lockstep::gmm {

struct FirstLook {
  Cells cells;
  /// For each column. A spread is 0 only where the whole column is constant.
  std::vector<ops::Glimpse> glimpses;
};

/// Surveys a single member and glimpses its columns, in one wait for the backend. Throws for a cell or
/// weights out of range, and for a column with no value.
FirstLook take_first_look(Runtime& runtime, const ops::Points& points, const Schema& schema);

/// About what share of a single member's rows have the column that is most often missing.
double least_presence(Runtime& runtime, const ops::Points& points);

}  // namespace lockstep::gmm
