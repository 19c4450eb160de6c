// A Gaussian's log-density is linear in the features z_j and z_i z_j of z = x - centre, and its sufficient
// statistics are their weighted sums. So both halves of an EM step are matrix products.
#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

/// Slot 0 of column j is z_j, and slot s is z_j z_i with i = j + s - 1, wrapping round. Shifts up to dims / 2
/// reach every pair, which makes the triangle of products a rectangle.
struct Feature {
  int slot;
  int column;
};

/// Where a block of coefficients or of sums keeps each component's value for each feature. The order is the
/// one in which tensor cores take them, in cells of 8 components by 4 columns by 2 slots.
struct Lifting {
  static constexpr int cell = 64;
  int dims;
  int components;
  bool full;  ///< Whether columns are correlated. If not, there are only slots 0 and 1.
  /// For uncorrelated columns with missing cells. Such a cell is then 0, and the column `dims` further on has
  /// 1 for each cell that is present.
  bool marks_gaps = false;

  [[nodiscard]] LOCKSTEP_SHARED int width() const { return marks_gaps ? 2 * dims : dims; }
  [[nodiscard]] LOCKSTEP_SHARED Feature presence(int column) const { return {0, dims + column}; }

  /// Apart from the presences.
  [[nodiscard]] LOCKSTEP_SHARED int features() const { return full ? dims * (dims + 3) / 2 : 2 * dims; }
  [[nodiscard]] LOCKSTEP_SHARED Feature feature(int index) const { return {index / dims, index % dims}; }
  /// The other column of a product.
  [[nodiscard]] LOCKSTEP_SHARED int partner(Feature f) const {
    const int i = f.column + f.slot - 1;
    return i < width() ? i : i - width();
  }
  [[nodiscard]] LOCKSTEP_SHARED Feature product(int i, int j) const {
    const int low = lesser(i, j);
    const int shift = greater(i, j) - low;
    return 2 * shift <= dims ? Feature{shift + 1, low} : Feature{dims - shift + 1, low + shift};
  }

  [[nodiscard]] LOCKSTEP_SHARED int component_tiles() const { return (components + 7) / 8; }
  [[nodiscard]] LOCKSTEP_SHARED int column_tiles() const { return (width() + 7) / 8; }
  [[nodiscard]] LOCKSTEP_SHARED int slot_pairs() const { return full ? (dims / 2 + 3) / 2 : 1; }
  /// The cells of all components for one 4 columns and 2 slots lie together.
  [[nodiscard]] LOCKSTEP_SHARED int step_stride() const { return component_tiles() * cell; }

  [[nodiscard]] LOCKSTEP_SHARED Index cell_of(int k, Feature f) const {
    return Index{f.column / 4 * slot_pairs() + f.slot / 2} * step_stride() + k / 8 * cell;
  }
  /// Of a sum. Within a cell, each order gives a GPU's lanes neighbouring pairs.
  [[nodiscard]] LOCKSTEP_SHARED Index at(int k, Feature f) const {
    return cell_of(k, f) + (f.slot % 2 * 32 + f.column % 4 * 8 + k % 8);
  }
  [[nodiscard]] LOCKSTEP_SHARED Index coefficient_at(int k, Feature f) const {
    return cell_of(k, f) + (k % 8 * 8 + f.column % 4 * 2 + f.slot % 2);
  }
  /// The feature 1, whose coefficient is the constant and whose sum is the count. Kernels that take cells
  /// four at a time may read on into three of zeros before it.
  [[nodiscard]] LOCKSTEP_SHARED Index at_one(int k) const {
    return Index{2} * column_tiles() * slot_pairs() * step_stride() + (components > 16 ? 3 * cell : 0) + k;
  }
  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return at_one(0) + divide_up(components, cell) * cell; }

  /// The entries of one component's covariance.
  [[nodiscard]] LOCKSTEP_SHARED int entries() const { return full ? dims * dims : dims; }
  [[nodiscard]] LOCKSTEP_SHARED int diagonal(int j) const { return full ? j * dims + j : j; }
};

}  // namespace lockstep::ops
