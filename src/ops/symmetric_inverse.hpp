#pragma once

#include "ops/strip.hpp"

namespace lockstep::ops {

/// Inverts a positive semidefinite matrix by the sweep operator, in which every step is one rank-one update
/// that a team can share. A row that the earlier ones already span is passed over, and is zero in the result.
class SymmetricInverse {
 public:
  LOCKSTEP_SHARED static constexpr int memory_size(int n) {
    return row_start(whole_strips(n)) + 2 * whole_strips(n);
  }

  LOCKSTEP_SHARED SymmetricInverse(double* memory, int n)
      : scales_(memory), column_(memory + whole_strips(n)), rows_(column_ + whole_strips(n)), n_(n) {}

  /// entry(i, j) is read for i >= j. A row is passed over if less than `least_pivot` of its diagonal is left.
  /// Returns whether none was.
  template <class Team, class Entry>
  LOCKSTEP_SHARED bool invert(Team& team, const Entry& entry, double least_pivot) const {
    const int padded = whole_strips(n_);
    team.for_each(padded,
                  [&](int i) { scales_[i] = i < n_ && entry(i, i) > 0 ? 1 / std::sqrt(entry(i, i)) : 0; });
    for_each_strip(team, [&](int i, int first, double* values) {
      for (int j = first; j < first + strip; ++j)
        values[j - first] = j <= i ? entry(i, j) * scales_[i] * scales_[j] : 0;
    });
    bool regular = true;
    for (int k = 0; k < n_; ++k) {
      const double pivot = stored(k, k);
      if (!(pivot > least_pivot)) {
        regular = false;
        team.once([&] { scales_[k] = 0; });
        continue;
      }
      // With 1 taken from the pivot, the same update also leaves column / pivot in row k, and 2 - 1 / pivot
      // at (k, k).
      team.for_each(padded, [&](int i) { column_[i] = i == k ? pivot - 1 : i < n_ ? stored(i, k) : 0; });
      const double reciprocal = 1 / pivot;
      for_each_strip(team, [&](int i, int first, double* values) {
        Strip::at(values).add(-column_[i] * reciprocal, Strip::at(column_ + first));
      });
    }
    return regular;
  }

  [[nodiscard]] LOCKSTEP_SHARED double at(int i, int j) const {
    return ((i == j ? 2 : 0) - stored(i, j)) * scales_[i] * scales_[j];
  }

 private:
  /// Only the lower triangle is kept, each row in whole strips.
  LOCKSTEP_SHARED static constexpr int row_start(int i) {
    return strip * (i / strip + 1) * (i / strip * strip / 2 + i % strip);
  }

  [[nodiscard]] LOCKSTEP_SHARED double stored(int i, int j) const {
    return rows_[row_start(greater(i, j)) + lesser(i, j)];
  }

  template <class Team, class Visit>
  LOCKSTEP_SHARED void for_each_strip(Team& team, const Visit& visit) const {
    team.for_each(n_, whole_strips(n_) / strip, [&](int i, int across) {
      if (across * strip <= i) visit(i, across * strip, rows_ + row_start(i) + across * strip);
    });
  }

  double* scales_;  // to a unit diagonal; 0 for a row that was passed over
  double* column_;
  double* rows_;
  int n_;
};

}  // namespace lockstep::ops
