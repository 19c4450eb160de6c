// Operations that make a Design from the caller's cells, and deal with the cells that it cannot use.
#pragma once

#include "ops/data.hpp"
#include "ops/linear/design.hpp"

namespace lockstep::ops {

/// Below this, no sum of weighted squares overflows.
inline constexpr double largest_cell = 1e100;

/// Teams of a few rows each, which share out those rows' cells.
struct CellTeams {
  Index rows;
  int columns;

  [[nodiscard]] LOCKSTEP_SHARED int rows_each() const { return greater(1, 4096 / greater(columns, 1)); }
  [[nodiscard]] LOCKSTEP_SHARED Index count() const { return divide_up(rows, rows_each()); }

  template <class Team, class F>
  LOCKSTEP_SHARED void for_each(Team& team, int index, const F& f) const {
    const Index first = Index{index} * rows_each();
    team.for_each(static_cast<int>(lesser<Index>(rows_each(), rows - first)), columns,
                  [&](int i, int j) { f(first + i, j); });
  }
};

template <class T>
struct CopyNumbers {
  static constexpr int cost = 20;
  Rows x;
  int columns;
  T* out;

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return CellTeams{x.count, columns}.count(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 256; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    CellTeams{x.count, columns}.for_each(
        team, index, [&](Index row, int j) { out[row * columns + j] = static_cast<T>(x.at(row, j)); });
  }
};

/// Input j's sparse columns are [firsts[j], firsts[j + 1]): its levels, then unseen values, then missing
/// ones.
struct CopyCategories {
  static constexpr int cost = 100;
  Rows x;
  int columns;
  Lookup lookup;
  const std::int32_t* firsts;
  std::int32_t* out;

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return CellTeams{x.count, columns}.count(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 256; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    CellTeams{x.count, columns}.for_each(team, index, [&](Index row, int j) {
      const double value = x.at(row, j);
      const std::int32_t level = lookup.level(j, value);
      out[row * columns + j] = level >= 0 ? firsts[j] + level : firsts[j + 1] - (std::isnan(value) ? 1 : 2);
    });
  }
};

struct BadCell {
  Index row = Fault::none;
  Index column = 0;  ///< Of the design.
  double value = 0;

  LOCKSTEP_SHARED void merge(const BadCell& other) {
    if (other.row < row) *this = other;
  }
};

/// `firsts` is as for CopyCategories, and null for CSR.
struct FindBadCell {
  using Value = BadCell;
  Design x;
  Index rows;
  const std::int32_t* firsts;
  bool allows_missing;
  BadCell* found;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  [[nodiscard]] LOCKSTEP_SHARED bool is_bad(double value) const {
    return std::isnan(value) ? !allows_missing : std::abs(value) > largest_cell;
  }
  [[nodiscard]] LOCKSTEP_SHARED BadCell term(Index row) const {
    for (int j = 0; j < x.dense.count; ++j) {
      if (is_bad(x.dense.stored(row, j))) return {row, j, x.dense.stored(row, j)};
    }
    const auto [begin, end] = x.sparse.entries(row);
    for (Index e = begin; e < end; ++e) {
      const bool lacks_level = firsts != nullptr && x.sparse.indices[e] == firsts[e - begin + 1] - 1;
      const double value = lacks_level ? not_a_number : x.sparse.value(e);
      if (is_bad(value)) return {row, x.first_sparse() + x.sparse.indices[e], value};
    }
    return {};
  }
  LOCKSTEP_SHARED void finish(const BadCell& first) const { *found = first; }
};

/// Writes each missing cell's fill: for a number, its column's; and for a category, the sparse column that
/// its own column's fill names. `numbers` is the design's dense or CSR values, and `codes` its categories.
template <class T>
struct FillCells {
  static constexpr int cost = 50;
  Design x;
  Index rows;
  const double* fills;
  T* numbers;
  std::int32_t* codes;
  double* dropped_weights;  ///< Null where the rows keep theirs.

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    bool incomplete = false;
    const auto fill = [&](T& number, int column) {
      if (!std::isnan(number)) return;
      number = static_cast<T>(fills[column]);
      incomplete = true;
    };
    for (int j = 0; j < x.dense.count; ++j) fill(numbers[row * x.dense.count + j], j);
    const auto [begin, end] = x.sparse.entries(row);
    for (Index e = begin; e < end; ++e) {
      const int column = x.first_sparse() + x.sparse.indices[e];
      if (codes == nullptr) {
        fill(numbers[e], column);
      } else if (fills[column] >= 0) {
        codes[e] = static_cast<std::int32_t>(fills[column]);
        incomplete = true;
      }
    }
    if (incomplete && dropped_weights != nullptr) dropped_weights[row] = 0;
  }
};

/// The weighted mean of each dense column's cells that are not missing; 0 where there are none.
struct MeanOfPresent {
  static constexpr int cost = 100'000;
  DenseColumns x;
  Index rows;
  const double* weights;
  double* means;

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return x.count; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int column) const {
    const auto sum = [&](bool of_values) {
      return team.sum(static_cast<int>(rows), [&](int row) {
        const double value = x.stored(row, column);
        return std::isnan(value) ? 0 : (weights != nullptr ? weights[row] : 1) * (of_values ? value : 1);
      });
    };
    const double weight = sum(false);
    const double total = sum(true);
    team.once([&] { means[column] = weight > 0 ? total / weight : 0; });
  }
};

/// Makes a CSR matrix's values into those that are present, or into marks of those that are missing.
struct SplitMissing {
  static constexpr int cost = 1;
  Reals values;
  Index entries;
  bool marks;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return entries; }
  LOCKSTEP_SHARED void operator()(Index e) const {
    out[e] = std::isnan(values[e]) ? (marks ? 1 : 0) : (marks ? 0 : values[e]);
  }
};

/// Raises `largest`, which starts as 0, to the size of each column's finite values. Their bits sort as they
/// do.
struct FindLargest {
  static constexpr int cost = 50;
  Design x;
  Index rows;
  const double* weights;
  double* largest;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    if (weights != nullptr && weights[row] == 0) return;
    const auto raise = [&](int column, double value) {
      atomic_raise(reinterpret_cast<std::uint64_t*>(largest + column),
                   std::bit_cast<std::uint64_t>(std::isfinite(value) ? std::abs(value) : 0.0));
    };
    for (int j = 0; j < x.dense.count; ++j) raise(j, x.dense.at(row, j));
    raise(x.ones(), 1);
    const auto [begin, end] = x.sparse.entries(row);
    for (Index e = begin; e < end; ++e) raise(x.first_sparse() + x.sparse.indices[e], x.sparse.value(e));
  }
};

/// Copies the dense values of `count` rows, which are `step` apart and wrap round.
struct CopyRows {
  static constexpr int cost = 4;
  DenseColumns x;
  Index rows;
  Index first;
  Index step;
  int count;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return Index{count} * x.count; }
  LOCKSTEP_SHARED void operator()(Index at) const {
    out[at] = x.stored((first + at / x.count * step) % rows, static_cast<int>(at % x.count));
  }
};

struct RenumberColumns {
  static constexpr int cost = 2;
  const std::int32_t* indices;
  Index entries;
  const std::int32_t* numbers;
  std::int32_t* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return entries; }
  LOCKSTEP_SHARED void operator()(Index e) const { out[e] = numbers[indices[e]]; }
};

using CellOperations =
    List<RenumberColumns, CopyNumbers<float>, CopyNumbers<double>, CopyCategories, FindBadCell,
         FillCells<float>, FillCells<double>, MeanOfPresent, SplitMissing, FindLargest, CopyRows>;

}  // namespace lockstep::ops
