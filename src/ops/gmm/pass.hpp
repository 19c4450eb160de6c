// One pass over the rows for both halves of an EM step: log-densities, responsibilities and their sums, a
// tile of rows at a time.
#pragma once

#include "ops/gmm/mixtures.hpp"
#include "ops/gmm/points.hpp"

namespace lockstep::ops {

struct Totals {
  double score;  ///< The weighted sum of the rows' log-densities.
  double weight;
};

/// What to write of each row, for a batch of one. Any may be null.
struct RowScores {
  std::int32_t* labels = nullptr;
  double* log_densities = nullptr;
  double* probabilities = nullptr;
};

/// The rows are shared among parts by the sizes alone. A pass adds to each part's sums, and whoever reads
/// them leaves zeros.
struct PartialSums {
  int parts;
  double* sums;  ///< [member][part], in the lifted layout. Null for scoring alone.
  int totalled_parts;
  Totals* totals;  ///< [member][totalled part]

  [[nodiscard]] LOCKSTEP_SHARED double* of(const Lifting& shape, int member, int part) const {
    return sums + (Index{member} * parts + part) * shape.size();
  }
  [[nodiscard]] LOCKSTEP_SHARED Totals& totals_of(int member, int part) const {
    return totals[Index{member} * totalled_parts + part];
  }
};

struct Pass {
  Points x;
  Mixtures mixtures;
  PartialSums partial;
  RowScores scores;
  int hard_until;  ///< Before this iteration, a row belongs wholly to its likeliest component.

  [[nodiscard]] LOCKSTEP_SHARED bool hard(int member) const {
    return mixtures.statuses[member].iteration < hard_until;
  }
};

/// How a GPU holds a tile: z and a row of ones, and then the responsibilities, each a padded row of doubles.
struct Tiling {
  int rows = 0;
  /// Null where a block keeps its tile in shared memory. Otherwise room for a tile for each totalled part.
  double* spilled = nullptr;

  /// A stride of 4 modulo 16 puts any 4 by 4 square on distinct banks.
  [[nodiscard]] LOCKSTEP_SHARED int stride() const { return rows + 4; }
  [[nodiscard]] LOCKSTEP_SHARED Index size(const Lifting& shape) const {
    return Index{stride()} * (shape.dims + 1 + 8 * shape.component_tiles());
  }
};

/// Takes the complete rows of the running members that are not centred. A heavy kernel.
struct LiftedPass : Pass {
  Tiling tiling;
};

}  // namespace lockstep::ops
