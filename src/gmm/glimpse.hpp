// What a few rows tell of each column.
#pragma once

#include "gmm/cells.hpp"

namespace lockstep::gmm {

struct Glimpse {
  double median;
  double squared_spread;  ///< 0 only where the whole column is constant.
  double weight;          ///< Of a typical row that has the column.
};

/// For each member and column. Throws for one with no value.
std::vector<Glimpse> glimpse_columns(Runtime& runtime, const ops::Points& points, const Schema& schema);

/// About what share of a single member's rows have the column that is most often missing.
double least_presence(Runtime& runtime, const ops::Points& points);

}  // namespace lockstep::gmm
