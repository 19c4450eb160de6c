// The caller's data as operations read it.
#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

enum class Element : std::int32_t { float32, float64, int32 };

/// Some columns of a dense or CSR matrix in the backend's memory.
struct Rows {
  const void* values = nullptr;
  Element element = Element::float32;
  Index count = 0;
  Index row_stride = 0;
  Index column_stride = 0;
  const Index* offsets = nullptr;  ///< Not null for CSR.
  const std::int32_t* indices = nullptr;
  const std::int32_t* columns = nullptr;  ///< Where each chosen column is stored; null if in its own place.
  const Index* picks = nullptr;           ///< Likewise for the rows.

  [[nodiscard]] LOCKSTEP_SHARED double stored(Index at) const {
    if (element == Element::float32) return static_cast<const float*>(values)[at];
    if (element == Element::float64) return static_cast<const double*>(values)[at];
    return static_cast<const std::int32_t*>(values)[at];
  }

  [[nodiscard]] LOCKSTEP_SHARED Run entries(Index row) const {
    if (picks != nullptr) row = picks[row];
    return {offsets[row], offsets[row + 1]};
  }

  [[nodiscard]] LOCKSTEP_SHARED double at(Index row, Index column) const {
    if (columns != nullptr) column = columns[column];
    if (offsets == nullptr) {
      return stored((picks != nullptr ? picks[row] : row) * row_stride + column * column_stride);
    }
    const Run run = entries(row);
    const Index entry = first_where(run.begin, run.end, [&](Index i) { return indices[i] >= column; });
    return entry < run.end && indices[entry] == column ? stored(entry) : 0;
  }
};

/// Finds a model's level for each number of some columns.
struct Lookup {
  const Run* columns = nullptr;  ///< Each column's keys. One that begins at -1 is numeric.
  const double* keys = nullptr;  ///< Ascending within a column.
  const std::int32_t* levels = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED bool categorical(Index column) const { return columns[column].begin >= 0; }

  /// -1 for a missing or unknown value.
  [[nodiscard]] LOCKSTEP_SHARED std::int32_t level(Index column, double value) const {
    const Run run = columns[column];
    const Index at = first_where(run.begin, run.end, [&](Index i) { return keys[i] >= value; });
    return at < run.end && keys[at] == value ? levels[at] : -1;
  }
};

/// What is known of each row besides its inputs.
struct Targets {
  Index rows = 0;
  const double* labels = nullptr;  ///< The number to predict, or the class from 0.
  const float* weights = nullptr;  ///< Null for all 1.

  [[nodiscard]] LOCKSTEP_SHARED float weight(Index row) const {
    return weights != nullptr ? weights[row] : 1;
  }
};

}  // namespace lockstep::ops
