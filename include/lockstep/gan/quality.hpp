#pragma once

#include <limits>
#include <string>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep::gan {

/// How well synthetic rows stand in for real ones that were not trained on. A score that was not measured is
/// NaN.
struct Quality {
  static constexpr double unmeasured = std::numeric_limits<double>::quiet_NaN();

  Index held_out_rows = 0;
  double shapes = unmeasured;  ///< Each column's distribution: 1 is the same.
  double trends = unmeasured;  ///< Each pair's relation: 1 is the same.
  double detection =
      unmeasured;  ///< 1 where boosted trees cannot tell the rows apart, and 0 where they always can.
  double memorised =
      unmeasured;  ///< 0 where training rows are no nearer than held-out ones, and 1 for a copy.
  double copies =
      unmeasured;  ///< The share of synthetic rows that equal a training row, less that of held-out rows.
  std::vector<double> column_shapes{};
};

}  // namespace lockstep::gan
