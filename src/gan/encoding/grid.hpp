// The precision of a column of numbers.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "lockstep/gan/columns.hpp"

namespace lockstep::gan {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double missing_cell = std::numeric_limits<double>::quiet_NaN();

inline double unit_of(const Grid& grid) { return grid.step / grid.scale; }

/// The nearest point of the grid. Dividing last gives the double that its decimals spell.
inline double snap(const Grid& grid, double x) {
  const double scaled = x * grid.scale;
  if (grid.step == 0 || !(std::abs(scaled) < 0x1p53)) return x;
  return std::rint(scaled / grid.step) * grid.step / grid.scale + 0.0;  // Adding 0 clears the sign of -0.
}

/// The first point of the grid that is not below x.
inline double snap_up(const Grid& grid, double x) {
  const double nearest = snap(grid, x);
  return nearest >= x ? nearest : snap(grid, nearest + unit_of(grid));
}

inline double snap_down(const Grid& grid, double x) { return 0.0 - snap_up(grid, -x); }
inline double just_above(double x) { return std::nextafter(x, infinity); }
inline double just_below(double x) { return std::nextafter(x, -infinity); }

/// The coarsest grid that holds all but a few of the distinct values.
Grid find_grid(std::span<const double> sorted);

}  // namespace lockstep::gan
