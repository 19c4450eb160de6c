// Each score of the quality report. One that the rows cannot give is NaN.
#pragma once

#include "gan/quality/cells.hpp"

namespace lockstep::gan {

double shape_score(const ColumnCells& column);

/// Of all pairs of columns, or of a sample of them.
std::vector<double> pair_scores(const Cells& cells, std::uint64_t seed);

double detection_score(Context& context, const Cells& cells, std::uint64_t seed);

struct Copying {
  double memorised;
  double copies;
};

/// Needs training rows.
Copying measure_copying(Context& context, const Cells& cells);

}  // namespace lockstep::gan
