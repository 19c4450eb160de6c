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
/// one in which tensor cores take them: [8 components][4 columns][2 slots] make a cell.
struct Lifting {
  static constexpr int cell = 64;
  int dims;
  int components;
  bool full;  ///< Whether columns are correlated. If not, there are only slots 0 and 1.

  [[nodiscard]] LOCKSTEP_SHARED int features() const { return full ? dims * (dims + 3) / 2 : 2 * dims; }
  [[nodiscard]] LOCKSTEP_SHARED Feature feature(int index) const { return {index / dims, index % dims}; }
  /// The other column of a product.
  [[nodiscard]] LOCKSTEP_SHARED int partner(Feature f) const {
    const int i = f.column + f.slot - 1;
    return i < dims ? i : i - dims;
  }
  [[nodiscard]] LOCKSTEP_SHARED Feature product(int i, int j) const {
    const int low = lesser(i, j);
    const int shift = greater(i, j) - low;
    return 2 * shift <= dims ? Feature{shift + 1, low} : Feature{dims - shift + 1, low + shift};
  }

  [[nodiscard]] LOCKSTEP_SHARED int component_tiles() const { return (components + 7) / 8; }
  [[nodiscard]] LOCKSTEP_SHARED int column_tiles() const { return (dims + 7) / 8; }
  [[nodiscard]] LOCKSTEP_SHARED int slot_pairs() const { return full ? (dims / 2 + 3) / 2 : 1; }
  /// From a component to the eighth after it.
  [[nodiscard]] LOCKSTEP_SHARED Index tile_stride() const {
    return Index{2} * column_tiles() * slot_pairs() * cell;
  }

  [[nodiscard]] LOCKSTEP_SHARED Index at(int k, Feature f) const {
    return k / 8 * tile_stride() + (f.column / 4 * slot_pairs() + f.slot / 2) * cell + k % 8 * 8 +
           f.column % 4 * 2 + f.slot % 2;
  }
  /// The feature 1, whose coefficient is the constant and whose sum is the count.
  [[nodiscard]] LOCKSTEP_SHARED Index at_one(int k) const { return component_tiles() * tile_stride() + k; }
  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return at_one(0) + divide_up(components, cell) * cell; }

  /// The entries of one component's covariance.
  [[nodiscard]] LOCKSTEP_SHARED int entries() const { return full ? dims * dims : dims; }
  [[nodiscard]] LOCKSTEP_SHARED int diagonal(int j) const { return full ? j * dims + j : j; }
};

}  // namespace lockstep::ops
