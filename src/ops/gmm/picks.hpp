#pragma once

#include "ops/gmm/points.hpp"

namespace lockstep::ops {

enum class Pick : std::int32_t {
  any,
  by_weight,  ///< The row then stands for the whole stretch's weight.
  farthest,   ///< From the centre.
};

/// Cuts the rows into `count` stretches, and picks from each a row that has a weight and a cell. A stretch
/// without one gives a row of weight 0.
struct Picker {
  Points x;
  Index count;
  Pick pick;
  std::uint64_t seed;
  const double* centres;  ///< [member][column]
  const double* scales;   ///< Likewise, of the differences from them. Null for all 1.

  struct Picked {
    Index row;
    double weight;
  };

  [[nodiscard]] LOCKSTEP_SHARED Picked from(int member, Index stretch) const {
    const Run rows{stretch * x.rows / count, (stretch + 1) * x.rows / count};
    const std::uint32_t bits = draw(seed, Purpose::gmm_rows, stretch)[0];
    return pick == Pick::any         ? any(member, rows, bits)
           : pick == Pick::by_weight ? by_weight(member, rows, bits)
                                     : farthest(member, rows);
  }
  /// A cell's scaled difference from its centre.
  [[nodiscard]] LOCKSTEP_SHARED double standard(int member, Index row, int j) const {
    const Index column = Index{member} * x.dims + j;
    return (x.at(member, row, j) - centres[column]) * (scales != nullptr ? scales[column] : 1);
  }

 private:
  [[nodiscard]] LOCKSTEP_SHARED double weight_of(int member, Index row) const {
    return x.missing_cells(member, row) < x.dims ? x.weight(member, row) : 0;
  }

  [[nodiscard]] LOCKSTEP_SHARED Picked any(int member, Run rows, std::uint32_t bits) const {
    Picked picked{rows.begin + bits % (rows.end - rows.begin), 0};
    for (Index tried = rows.begin; tried < rows.end && picked.weight == 0; ++tried) {
      picked.row = picked.row + 1 == rows.end ? rows.begin : picked.row + 1;
      picked.weight = weight_of(member, picked.row);
    }
    return picked;
  }

  [[nodiscard]] LOCKSTEP_SHARED Picked by_weight(int member, Run rows, std::uint32_t bits) const {
    Picked picked{rows.begin, 0};
    for (Index row = rows.begin; row < rows.end; ++row) picked.weight += weight_of(member, row);
    double left = bits * 0x1p-32 * picked.weight;
    for (Index row = rows.begin; row < rows.end && left >= 0; ++row) {
      const double weight = weight_of(member, row);
      if (weight > 0) picked.row = row;
      left -= weight;
    }
    return picked;
  }

  [[nodiscard]] LOCKSTEP_SHARED Picked farthest(int member, Run rows) const {
    Picked picked{rows.begin, 0};
    double most = -1;
    LOCKSTEP_OVERLAP
    for (Index row = rows.begin; row < rows.end; ++row) {
      double distance = -1;
      for (int j = 0; j < x.dims; ++j) distance = greater(distance, std::abs(standard(member, row, j)));
      const double weight = x.weight(member, row);
      if (weight > 0 && distance > most) {
        most = distance;
        picked = {row, weight};
      }
    }
    return picked;
  }
};

/// Copies the picked rows. Where centres are given it writes the scaled differences, with 0 for a missing
/// cell.
struct SamplePoints : Picker {
  static constexpr int cost = 200;
  Index out_rows;
  double* out;      ///< [member][column][out row]
  double* weights;  ///< [member][out row]

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.members * count; }
  LOCKSTEP_SHARED void operator()(Index item) const {
    const auto member = static_cast<int>(item / count);
    const Index stretch = item % count;
    const Picked picked = from(member, stretch);
    weights[member * out_rows + stretch] = picked.weight;
    for (int j = 0; j < x.dims; ++j) {
      const double value = centres != nullptr ? standard(member, picked.row, j) : x.at(member, picked.row, j);
      out[(Index{member} * x.dims + j) * out_rows + stretch] =
          centres != nullptr && (picked.weight == 0 || std::isnan(value)) ? 0 : value;
    }
  }
};

}  // namespace lockstep::ops
