// From a number to its bin, and from a bin to a new number.
#pragma once

#include "gan/encoding/grid.hpp"
#include "ops/random.hpp"

namespace lockstep::gan {

using Bins = std::vector<Bin>;

/// Fewer rows than this may be one person's, so their value is not stored.
inline constexpr Index several_rows = 5;

inline Bin bin_of_value(double value) { return {{{value, value}}}; }

inline bool is_one_value(const Bin& bin) { return bin.pieces.front().low == bin.pieces.back().high; }

/// In (0, 1).
inline double fraction_of(std::uint32_t bits) { return (bits + 0.5) * 0x1p-32; }

/// Whether a value that this many of the rows share gets a token of its own.
inline bool is_point_mass(Index count, Index rows) { return count >= 8 && count * 50 >= rows; }

/// There must be a bin.
inline std::int32_t find_bin(const Bins& bins, double x) {
  const Bin* first = bins.data();
  for (std::size_t count = bins.size(); count > 1; count -= count / 2)
    first += first[count / 2 - 1].edge < x ? count / 2 : 0;
  return static_cast<std::int32_t>(first - bins.data());
}

/// For ascending bins. A bin of one value takes in no other, unless its neighbour is such a bin too.
void set_edges(Bins& bins);

/// Turns each piece's `end` from a count of rows into a running share.
void accumulate_shares(Bin& bin);

/// Uses the first three words of `bits`.
double draw_cell(const Bin& bin, const Grid& grid, const ops::RandomBits& bits);

/// A place among `weights`, in proportion to them; -1 if all are 0.
std::int32_t draw_place(std::span<const double> weights, std::uint32_t bits);

double normal_quantile(double probability);

struct BinLimits {
  Index rows = 0;  ///< Of the whole table.
  int bins = 0;    ///< Besides the point masses.
  int tokens = 0;  ///< At least one more than the infinities need.
};

/// Point masses, infinities and quantile bins, of ascending cells.
Bins learn_bins(std::span<const double> sorted, const Grid& grid, const BinLimits& limits);

/// Without the missing cells.
std::vector<double> sorted_cells(std::span<const double> cells);

std::span<const double> finite_part(std::span<const double> sorted);

/// The values of the bins that hold one value and a point mass's share of the rows.
std::vector<double> point_masses(const ColumnCode& code, Index rows);

}  // namespace lockstep::gan
