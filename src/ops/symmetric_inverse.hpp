#pragma once

#include "ops/strip.hpp"

namespace lockstep::ops {

/// Inverts a positive semidefinite matrix by the sweep operator, in which every pivot is one rank-one update
/// that a team can share.
class SymmetricInverse {
 public:
  LOCKSTEP_SHARED static constexpr int memory_size(int n) {
    return row_start(whole_strips(n)) + (1 + strip) * whole_strips(n);
  }

  LOCKSTEP_SHARED SymmetricInverse(double* memory, int n)
      : n_(n),
        padded_(whole_strips(n)),
        scales_(memory),
        columns_(memory + padded_),
        rows_(columns_ + strip * padded_) {}

  /// entry(i, j) is read for i >= j. A row is passed over, and is zero in the result, if less than
  /// `least_pivot` of its diagonal is left. Returns whether none was.
  template <class Team, class Entry>
  LOCKSTEP_SHARED bool invert(Team& team, const Entry& entry, double least_pivot) const {
    load(team, entry);
    bool regular = true;
    for (int first = 0; first < n_; first += strip) {
      const Pivots pivots =
          eliminate_among_pivots(first, [&](int, double pivot) { return pivot > least_pivot ? pivot : 0; });
      LOCKSTEP_UNROLL
      for (int k = 0; k < strip; ++k) regular &= pivots.reciprocals[k] != 0 || first + k >= n_;
      team.for_each(padded_, [&](int i) { write_columns(pivots, first, i); });
      update_blocks(team, pivots);
    }
    return regular;
  }

  /// Inverts after raising the diagonal, which must be positive, just enough that what is left of entry i at
  /// its turn is at least least(i). One thread calls raised(i, by how much). Returns the log-determinant.
  template <class Team, class Entry, class Least, class Raised>
  LOCKSTEP_SHARED double invert_raising(Team& team, const Entry& entry, const Least& least,
                                        const Raised& raised) const {
    load(team, entry);
    double log_determinant = team.sum(n_, [&](int i) { return -2 * std::log(scales_[i]); });
    for (int first = 0; first < n_; first += strip) {
      std::array<double, strip> raises{};
      double product = 1;
      const Pivots pivots = eliminate_among_pivots(first, [&](int k, double pivot) {
        if (first + k >= n_) return 0.0;
        const double used = greater(pivot, least(first + k) * scales_[first + k] * scales_[first + k]);
        raises[k] = used - pivot;
        product *= used;
        return used;
      });
      log_determinant += std::log(product);
      team.for_each(padded_, [&](int i) {
        LOCKSTEP_UNROLL
        for (int k = 0; k < strip; ++k) {
          if (i != first + k || raises[k] == 0) continue;
          rows_[row_start(i) + i] += raises[k];
          raised(i, raises[k] / (scales_[i] * scales_[i]));
        }
        write_columns(pivots, first, i);
      });
      update_blocks(team, pivots);
    }
    return log_determinant;
  }

  [[nodiscard]] LOCKSTEP_SHARED double at(int i, int j) const {
    return ((i == j ? 2 : 0) - stored(i, j)) * scales_[i] * scales_[j];
  }

 private:
  template <class Team, class Entry>
  LOCKSTEP_SHARED void load(Team& team, const Entry& entry) const {
    team.for_each(padded_,
                  [&](int i) { scales_[i] = i < n_ && entry(i, i) > 0 ? 1 / std::sqrt(entry(i, i)) : 0; });
    for_each_block(team, [&](int first_row, int first_column) {
      std::array<double, strip * strip> block;
      LOCKSTEP_UNROLL
      for (int k = 0; k < strip * strip; ++k) {
        const int i = first_row + k / strip;
        const int j = first_column + k % strip;
        block[k] = j <= i && i < n_ ? entry(i, j) * scales_[i] * scales_[j] : 0;
      }
      LOCKSTEP_UNROLL
      for (int k = 0; k < strip * strip; ++k)
        rows_[row_start(first_row + k / strip) + first_column + k % strip] = block[k];
    });
  }

  /// A strip of pivots is applied in one pass over the matrix.
  struct Pivots {
    std::array<double, strip> reciprocals;               // 0 for one that is passed over
    std::array<std::array<double, strip>, strip> block;  // (a, k) as it stands when pivot k's turn comes
  };

  /// Only the lower triangle is kept, each row in whole strips.
  LOCKSTEP_SHARED static constexpr int row_start(int i) {
    return strip * (i / strip + 1) * (i / strip * strip / 2 + i % strip);
  }

  [[nodiscard]] LOCKSTEP_SHARED double stored(int i, int j) const {
    return rows_[row_start(greater(i, j)) + lesser(i, j)];
  }

  /// Pairing each long row of blocks with a short one makes the triangle a rectangle, which leaves no thread
  /// idle.
  template <class Team, class Visit>
  LOCKSTEP_SHARED void for_each_block(Team& team, const Visit& visit) const {
    const int side = padded_ / strip;
    team.for_each((side + 1) / 2, side + 1, [&](int pair, int place) {
      const bool in_short_row = place <= pair;
      const int down = in_short_row ? pair : side - 1 - pair;
      if (in_short_row || down != pair)
        visit(down * strip, (in_short_row ? place : place - pair - 1) * strip);
    });
  }

  /// choose(k, pivot) is the pivot to use, or 0 to pass it over.
  template <class Choose>
  [[nodiscard]] LOCKSTEP_SHARED Pivots eliminate_among_pivots(int first, const Choose& choose) const {
    Pivots pivots;
    auto& block = pivots.block;
    LOCKSTEP_UNROLL
    for (int i = 0; i < strip * strip; ++i)
      block[i / strip][i % strip] = rows_[row_start(first + i / strip) + first + i % strip];
    LOCKSTEP_UNROLL
    for (int k = 0; k < strip; ++k) {
      const double pivot = choose(k, block[k][k]);
      pivots.reciprocals[k] = pivot != 0 ? 1 / pivot : 0;
      LOCKSTEP_UNROLL
      for (int a = k + 1; a < strip; ++a) {
        LOCKSTEP_UNROLL
        for (int b = k + 1; b <= a; ++b) block[a][b] -= block[a][k] * pivots.reciprocals[k] * block[b][k];
      }
    }
    return pivots;
  }

  /// Row i of each pivot's column. With 1 taken from the pivot itself, the update that clears the other rows
  /// also leaves column / pivot in the pivot's row, and 2 - 1 / pivot on the diagonal.
  LOCKSTEP_SHARED void write_columns(const Pivots& pivots, int first, int i) const {
    std::array<double, strip> row;
    LOCKSTEP_UNROLL
    for (int k = 0; k < strip; ++k) row[k] = stored(i, first + k);
    LOCKSTEP_UNROLL
    for (int k = 0; k < strip; ++k) {
      if (i == first + k && pivots.reciprocals[k] == 0) scales_[i] = 0;
      const double value = row[k] - (i == first + k ? 1 : 0);
      columns_[k * padded_ + i] = value;
      LOCKSTEP_UNROLL
      for (int b = k + 1; b < strip; ++b) row[b] -= value * pivots.reciprocals[k] * pivots.block[b][k];
    }
  }

  template <class Team>
  LOCKSTEP_SHARED void update_blocks(Team& team, const Pivots& pivots) const {
    for_each_block(team,
                   [&](int first_row, int first_column) { update_block(pivots, first_row, first_column); });
  }

  LOCKSTEP_SHARED void update_block(const Pivots& pivots, int first_row, int first_column) const {
    std::array<Strip, strip> block;
    LOCKSTEP_UNROLL
    for (int i = 0; i < strip; ++i) block[i] = Strip::at(rows_ + row_start(first_row + i) + first_column);
    LOCKSTEP_UNROLL
    for (int k = 0; k < strip; ++k) {
      const Strip down = Strip::at(columns_ + k * padded_ + first_row);
      Strip across{};
      across.add(-pivots.reciprocals[k], Strip::at(columns_ + k * padded_ + first_column));
      LOCKSTEP_UNROLL
      for (int i = 0; i < strip; ++i) block[i].add(down.values[i], across);
    }
    LOCKSTEP_UNROLL
    for (int i = 0; i < strip; ++i) Strip::at(rows_ + row_start(first_row + i) + first_column) = block[i];
  }

  int n_;
  int padded_;
  double* scales_;   // to a unit diagonal; 0 for a row that was passed over
  double* columns_;  // [strip][padded]
  double* rows_;
};

}  // namespace lockstep::ops
