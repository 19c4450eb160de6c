// Operations that check and summarise the caller's data, for every family.
#pragma once

#include "ops/exact_sum.hpp"
#include "ops/kinds.hpp"
#include "ops/random.hpp"
#include "ops/rows.hpp"

namespace lockstep::ops {

/// The first row that fails a check.
struct Fault {
  static constexpr Index none = std::numeric_limits<Index>::max();
  Index row = none;
  double value = 0;

  LOCKSTEP_SHARED void merge(const Fault& other) {
    if (other.row < row) *this = other;
  }
};

/// Finds a CSR row whose offsets or columns are out of order or out of range.
struct CheckSparseRows {
  using Value = Fault;
  Rows x;
  Index columns;
  Index entries;
  Fault* fault;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count; }
  [[nodiscard]] LOCKSTEP_SHARED Fault term(Index row) const {
    const auto [begin, end] = x.entries(row);
    if (begin < 0 || end < begin || end > entries) return {row, not_a_number};
    for (Index i = begin; i < end; ++i) {
      const std::int32_t column = x.indices[i];
      if (column <= (i == begin ? -1 : x.indices[i - 1]) || column >= columns) {
        return {row, static_cast<double>(column)};
      }
    }
    return {};
  }
  LOCKSTEP_SHARED void finish(const Fault& first) const { *fault = first; }
};

/// Copies one column, through `lookup` if that is given, and finds the first value outside [low, high].
template <class T>
struct ReadColumn {
  using Value = Fault;
  Rows x;
  Lookup lookup;
  double low;
  double high;
  T* out;
  Fault* fault;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count; }
  [[nodiscard]] LOCKSTEP_SHARED Fault term(Index row) const {
    const double given = x.at(row, 0);
    const double value = lookup.columns != nullptr ? lookup.level(0, given) : given;
    if (!(value >= low && value <= high)) return {row, given};
    out[row] = static_cast<T>(value);
    return {};
  }
  LOCKSTEP_SHARED void finish(const Fault& first) const { *fault = first; }
};

struct TargetSummary {
  ExactSum weight;
  ExactSum weighted_label;
  float largest_weight = 0;
  std::int32_t has_zero_weight = 0;
  Fault first_not_binary;

  LOCKSTEP_SHARED void merge(const TargetSummary& other) {
    weight.merge(other.weight);
    weighted_label.merge(other.weighted_label);
    largest_weight = greater(largest_weight, other.largest_weight);
    has_zero_weight |= other.has_zero_weight;
    first_not_binary.merge(other.first_not_binary);
  }
};

/// With `indicated` of 0 or more, sums whether the label is that class instead of the label.
struct SummariseTargets {
  using Value = TargetSummary;
  Targets targets;
  int indicated;
  TargetSummary* summary;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return targets.rows; }
  [[nodiscard]] LOCKSTEP_SHARED TargetSummary term(Index row) const {
    const float weight = targets.weight(row);
    const double given = targets.labels[row];
    const double label = indicated < 0 ? given : given == indicated ? 1 : 0;
    return {ExactSum(weight), ExactSum(weight * label), weight, weight == 0 ? 1 : 0,
            label == 0 || label == 1 ? Fault{} : Fault{row, label}};
  }
  LOCKSTEP_SHARED void finish(const TargetSummary& total) const { *summary = total; }
};

/// Adds the sort keys of each column's values, NaN aside, to that column's open-addressed set.
/// A count above capacity / 2 says that the set gave up.
struct CollectDistinct {
  static constexpr int cost = 20;
  Rows x;
  Index columns;
  Index capacity;       ///< A power of two.
  std::uint64_t* sets;  ///< [column][capacity], with 0 for a free place.
  std::int32_t* counts;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    for (Index column = 0; column < columns; ++column) {
      const std::uint64_t key = sort_key(x.at(row, column));
      if (key != key_of_nan) insert(sets + column * capacity, counts + column, key);
    }
  }

  LOCKSTEP_SHARED void insert(std::uint64_t* set, std::int32_t* count, std::uint64_t key) const {
    for (Index probe = 0; probe < capacity && peek(count) <= capacity / 2; ++probe) {
      std::uint64_t* place = set + ((mix(key) + probe) & (capacity - 1));
      std::uint64_t found = peek(place);
      if (found == 0) found = atomic_claim(place, key);
      if (found == 0) atomic_add(count, 1);
      if (found == 0 || found == key) return;
    }
  }
};

/// Sorts each stretch keys[offsets[s], offsets[s + 1]). A heavy kernel, which cannot be recorded.
struct SortSegments {
  std::uint64_t* keys;
  Index size;
  const Index* offsets;
  Index segments;
  std::uint64_t* spare;  ///< Room for `size` keys.
};

using DataOperations = List<CheckSparseRows, ReadColumn<float>, ReadColumn<double>, SummariseTargets,
                            CollectDistinct, SortSegments>;

}  // namespace lockstep::ops
