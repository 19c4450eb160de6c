// The compared tables in one form, which every score reads.
#pragma once

#include <algorithm>

#include "gan/quality/compare.hpp"
#include "ops/random.hpp"

namespace lockstep::gan {

/// One of a kind for each table.
template <class T>
struct ByTable {
  T held_out{};
  T synthetic{};
  T training{};
};

/// A column's finite numbers, or the codes from 0 of its levels. A missing cell is NaN.
struct ColumnCells : ByTable<std::vector<double>> {
  bool categorical = false;
  Index levels = 0;
};

struct Cells {
  /// A sample of each table's rows in random order, so that its first rows are a sample too.
  std::vector<ColumnCells> columns;
  /// A hash of each of those synthetic rows, and of every real row.
  ByTable<std::vector<std::uint64_t>> hashes;

  [[nodiscard]] ByTable<Index> rows() const {
    const ColumnCells& first = columns.front();
    return {std::ssize(first.held_out), std::ssize(first.synthetic), std::ssize(first.training)};
  }
};

/// Takes at most `most` rows of each table.
Cells read_cells(std::span<const ComparedColumn> columns, const ByTable<Index>& most, std::uint64_t seed);

enum class Choosing { held_out, synthetic, training, pairs, columns };

inline ops::RandomBits key_for(Choosing what, std::uint64_t seed) {
  return ops::draw(seed, ops::Purpose::gan_quality, static_cast<Index>(what));
}

/// At most `most` of the numbers below `count`, in random order.
std::vector<Index> pick(Index count, Index most, const ops::RandomBits& key);

/// The least and greatest of some numbers.
class Extent {
 public:
  void cover(std::span<const double> values) {
    for (const double value : values) {  // NaN changes neither
      low_ = std::min(low_, value);
      high_ = std::max(high_, value);
    }
  }
  /// 0 at the least and 1 at the greatest. Halves cannot overflow.
  [[nodiscard]] double scaled(double value) const {
    if (low_ > high_) return value;
    return (value / 2 - low_ / 2) / (low_ < high_ ? high_ / 2 - low_ / 2 : 1);
  }

 private:
  double low_ = ops::infinity;
  double high_ = -ops::infinity;
};

}  // namespace lockstep::gan
