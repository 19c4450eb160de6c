// One pass over the rows for both halves of an EM step: log-densities, responsibilities and their sums, a
// tile of rows at a time.
#pragma once

#include "ops/gmm/mixtures.hpp"
#include "ops/gmm/points.hpp"

namespace lockstep::ops {

struct Totals {
  double score;  ///< The weighted sum of the rows' log-densities.
  double weight;

  LOCKSTEP_SHARED void add(const Totals& other) { *this = {score + other.score, weight + other.weight}; }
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
  static constexpr int streamed_rows = 128;
  /// So that its bytes fit an int.
  static constexpr Index longest_streamed_stride = (Index{1} << 28) - 1;
  int rows = 0;    ///< 128 or 256.
  int blocks = 0;  ///< Whose tiles fit a multiprocessor together.
  /// Null where a block keeps its tile in shared memory. Otherwise room for a tile for each totalled part.
  double* spilled = nullptr;
  /// Whether a block reads uncorrelated cells from the data, and holds the coefficients and the centre in
  /// place of z.
  bool streamed = false;

  /// A stride of 4 modulo 16 puts any 4 by 4 square on distinct banks.
  [[nodiscard]] LOCKSTEP_SHARED constexpr int stride() const { return rows + 4; }
  /// The doubles that a block holds.
  [[nodiscard]] LOCKSTEP_SHARED Index size(const Lifting& shape) const {
    const Index shares = Index{stride()} * 8 * shape.component_tiles();
    return streamed ? shape.size() + 8 * shape.column_tiles() + shares
                    : Index{stride()} * (shape.width() + 1) + shares;
  }
};

/// Leaves a row of a tile out, as a missing cell would, if it has no cell.
template <class T>
LOCKSTEP_SHARED void spoil_if_empty(T* z, Index stride, int dims) {
  int gaps = 0;
  while (gaps < dims && z[(dims + gaps) * stride] == 0) ++gaps;
  if (gaps == dims) z[0] = static_cast<T>(not_a_number);
}

/// For the running members that are not centred, takes the complete rows; or, if it marks gaps, all that have
/// a cell. A heavy kernel.
struct LiftedPass : Pass {
  Tiling tiling;
};

}  // namespace lockstep::ops
