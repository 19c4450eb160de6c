// Sparse tensors: a copy of the entries sorted by each mode, and the MTTKRP over one.
#pragma once

#include "ops/cp/factors.hpp"
#include "ops/data.hpp"

namespace lockstep::ops {

struct Coordinates {
  const std::int32_t* values = nullptr;
  Index entry_stride = 0;
  Index mode_stride = 0;
  Index count = 0;

  [[nodiscard]] LOCKSTEP_SHARED std::int32_t at(Index entry, int mode) const {
    return values[entry * entry_stride + mode * mode_stride];
  }
};

/// The fault's row is entry * order + mode.
struct CheckCoordinates {
  using Value = Fault;
  Coordinates coordinates;
  TensorShape shape;
  Fault* fault;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return coordinates.count; }
  [[nodiscard]] LOCKSTEP_SHARED Fault term(Index entry) const {
    for (int mode = 0; mode < shape.order; ++mode) {
      const std::int32_t index = coordinates.at(entry, mode);
      if (index < 0 || index >= shape.sizes[mode])
        return {entry * shape.order + mode, static_cast<double>(index)};
    }
    return {};
  }
  LOCKSTEP_SHARED void finish(const Fault& first) const { *fault = first; }
};

/// Keys that sort the entries by one mode, and otherwise keep their order.
struct KeyEntries {
  static constexpr int cost = 2;
  Coordinates coordinates;
  int mode;
  std::uint64_t* keys;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return coordinates.count; }
  LOCKSTEP_SHARED void operator()(Index entry) const {
    keys[entry] = static_cast<std::uint64_t>(coordinates.at(entry, mode)) << 32 | entry;
  }
};

/// Writes the entries in the order of the sorted keys, their coordinates as [mode][entry].
template <class T>
struct ReorderEntries {
  static constexpr int cost = 20;
  Coordinates coordinates;
  const T* values;
  int order;
  const std::uint64_t* keys;
  std::int32_t* out_coordinates;
  T* out_values;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return coordinates.count; }
  LOCKSTEP_SHARED void operator()(Index entry) const {
    const auto source = static_cast<std::uint32_t>(keys[entry]);
    for (int mode = 0; mode < order; ++mode)
      out_coordinates[mode * coordinates.count + entry] = coordinates.at(source, mode);
    out_values[entry] = values[source];
  }
};

/// The first of each run of equal coordinates takes the run's sum, and the others become zero.
template <class T>
struct MergeRepeats {
  static constexpr int cost = 5;
  Coordinates coordinates;
  int order;
  T* values;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return coordinates.count; }
  [[nodiscard]] LOCKSTEP_SHARED bool repeats(Index entry) const {
    bool same = entry > 0 && entry < coordinates.count;
    for (int mode = order - 1; same && mode >= 0; --mode)
      same = coordinates.at(entry, mode) == coordinates.at(entry - 1, mode);
    return same;
  }
  LOCKSTEP_SHARED void operator()(Index entry) const {
    if (repeats(entry) || !repeats(entry + 1)) return;
    double sum = values[entry];
    for (Index next = entry + 1; repeats(next); ++next) {
      sum += values[next];
      values[next] = 0;
    }
    values[entry] = static_cast<T>(sum);
  }
};

/// Where each row, and the end, begins among entries sorted by the mode.
struct FindRowStarts {
  static constexpr int cost = 100;
  Coordinates coordinates;
  int mode;
  Index rows;
  Index* starts;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows + 1; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    starts[row] = first_where<Index>(0, coordinates.count,
                                     [&](Index entry) { return coordinates.at(entry, mode) >= row; });
  }
};

/// The rows' entries cut into short segments, so that heavy rows are shared out and sums in float stay short.
struct RowSegments {
  static constexpr Index most_entries = 256;
  const Index* first_entries;   ///< Of each segment, and the end.
  const Index* first_segments;  ///< Of each row, and the end.
  Index count;
};

/// out[segment][c] = sum over its entries of value * the other modes' factors. A heavy kernel.
template <class T>
struct MultiplySegments {
  Coordinates coordinates;  ///< [mode][entry]
  const T* values;
  RowSegments segments;
  int mode;
  Factors<T> factors;
  T* out;
  Gate gate;
};

template <class T>
struct SumSegments {
  static constexpr int cost = 5;
  RowSegments segments;
  Index rows;
  int width;
  const T* parts;
  T* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows * width; }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const Index row = i / width;
    const Index end = segments.first_segments[row + 1];
    const Index column = i - row * width;
    double sum = 0;
    LOCKSTEP_OVERLAP
    for (Index s = segments.first_segments[row]; s < end; ++s) sum += parts[s * width + column];
    out[i] = static_cast<T>(sum);
  }
};

}  // namespace lockstep::ops
