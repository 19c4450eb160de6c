// Robust fits of one column to a few others, on a sample of rows.
#pragma once

#include "gan/encoding/relations.hpp"

namespace lockstep::gan {

/// The median of some numbers, and the median and ninth decile of their distances from it.
struct Spread {
  double centre = 0;
  double typical = infinity;
  double wide = infinity;
};

/// Leaves out what is not finite. With too few numbers to judge by, the distances are infinite.
Spread spread_of(std::span<const double> numbers);

struct Regression {
  Relation relation{};
  std::vector<double> residuals{};  ///< For each row. NaN where a cell is missing.
  Spread spread{};
};

/// Least squares that leaves out stray rows.
Regression fit_plane(std::span<const double> cells, const Numbers& numbers,
                     std::vector<std::int32_t> parents);

/// With slopes of as few digits as fit as well, so that a sum or a difference of dates comes back exactly.
Regression with_round_slopes(Regression fit, std::span<const double> cells, const Numbers& numbers);

Regression fit_curve(std::span<const double> cells, const Numbers& numbers, std::int32_t parent);

}  // namespace lockstep::gan
