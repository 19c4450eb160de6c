// The matrix of a linear model, as operations read it. Its columns are the dense ones, then a column of ones,
// and then the sparse ones. Coefficients are indexed [column][output].
#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

/// Some of the rows. Labels and weights are indexed by row, and results by place in the set.
struct RowSet {
  Index count = 0;
  const std::int32_t* picks = nullptr;  ///< Null for consecutive rows.
  Index first = 0;

  LOCKSTEP_SHARED Index operator[](Index place) const {
    return picks != nullptr ? picks[first + place] : first + place;
  }
  [[nodiscard]] LOCKSTEP_SHARED RowSet slice(Index begin, Index size) const {
    return {size, picks, first + begin};
  }
};

/// Floats or doubles.
struct Reals {
  const void* data = nullptr;
  bool single = false;

  [[nodiscard]] LOCKSTEP_SHARED int bytes() const { return single ? 4 : 8; }
  LOCKSTEP_SHARED double operator[](Index i) const {
    return single ? static_cast<const float*>(data)[i] : static_cast<const double*>(data)[i];
  }
  LOCKSTEP_SHARED Reals operator+(Index i) const {
    return {static_cast<const char*>(data) + i * bytes(), single};
  }
};

/// Each value has its column's centre taken away, in double, as it is loaded.
struct DenseColumns {
  Reals values;
  int count = 0;
  Index row_stride = 0;
  Index column_stride = 1;
  const double* centres = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED double stored(Index row, int column) const {
    return values[row * row_stride + column * column_stride];
  }
  [[nodiscard]] LOCKSTEP_SHARED double at(Index row, int column) const {
    return stored(row, column) - centres[column];
  }
  [[nodiscard]] LOCKSTEP_SHARED DenseColumns panel(int first, int size) const {
    return {values + first * column_stride, size, row_stride, column_stride, centres + first};
  }
};

/// A CSR matrix; or categorical inputs, each of which gives every row one entry of 1. Indices ascend in a
/// row.
struct SparseColumns {
  const Index* offsets = nullptr;  ///< Null where every row has `per_row` entries.
  const std::int32_t* indices = nullptr;
  Reals values;     ///< Null for all 1.
  int per_row = 0;  ///< For CSR, the mean, rounded up.
  int count = 0;
  /// No value of a row that has weight is larger than its column's. A GPU's fixed-point sums need it.
  const double* largest = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED Run entries(Index row) const {
    return offsets != nullptr ? Run{offsets[row], offsets[row + 1]} : Run{row * per_row, (row + 1) * per_row};
  }
  [[nodiscard]] LOCKSTEP_SHARED double value(Index entry) const {
    return values.data != nullptr ? values[entry] : 1;
  }
};

struct Design {
  DenseColumns dense;
  SparseColumns sparse;

  [[nodiscard]] LOCKSTEP_SHARED int ones() const { return dense.count; }
  [[nodiscard]] LOCKSTEP_SHARED int first_sparse() const { return dense.count + 1; }
  [[nodiscard]] LOCKSTEP_SHARED int columns() const { return first_sparse() + sparse.count; }
};

/// A Reduce operation's value.
template <int N>
struct Tally {
  double at[N] = {};

  LOCKSTEP_SHARED void merge(const Tally& other) {
    for (int i = 0; i < N; ++i) at[i] += other.at[i];
  }
};

}  // namespace lockstep::ops
