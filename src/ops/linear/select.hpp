// Choosing rows: an operation marks some, and two more list them in order.
#pragma once

#include "ops/linear/row_loss.hpp"

namespace lockstep::ops {

/// A number in (0, 1) that depends on the key and the row alone.
LOCKSTEP_SHARED double uniform_for(const RandomBits& key, Index row) {
  return (keyed_bits(key, static_cast<std::uint32_t>(row)) + 0.5) * 0x1p-32;
}

struct Marks {
  static constexpr int most_teams = 1024;
  const std::uint8_t* marks;
  Index size;
  std::int32_t* counts;  ///< One for each team, and then their total.

  [[nodiscard]] LOCKSTEP_SHARED int teams() const {
    return static_cast<int>(lesser<Index>(divide_up(size, 2048), most_teams));
  }
  [[nodiscard]] LOCKSTEP_SHARED Index first(int index) const { return size * index / teams(); }
};

struct CountMarks {
  static constexpr int cost = 10;
  Marks in;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return in.teams(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const std::uint8_t* own = in.marks + in.first(index);
    const int count = team.count(static_cast<int>(in.first(index + 1) - in.first(index)),
                                 [&](int i) { return own[i] != 0; });
    team.once([&] { in.counts[index] = count; });
  }
};

struct ListMarks {
  static constexpr int cost = 20;
  Marks in;
  RowSet rows;
  std::int32_t* places;
  std::int32_t* picks;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return in.teams(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Index first = in.first(index);
    const auto before = static_cast<int>(team.sum(index, [&](int i) { return in.counts[i]; }));
    const int count = team.enumerate(
        static_cast<int>(in.first(index + 1) - first), [&](int i) { return in.marks[first + i] != 0; },
        [&](int i, int rank) {
          places[before + rank] = static_cast<std::int32_t>(first + i);
          picks[before + rank] = static_cast<std::int32_t>(rows[first + i]);
        });
    if (index == teams() - 1) team.once([&] { in.counts[teams()] = before + count; });
  }
};

/// Marks a row with a chance of `rate` times its importance, which is 1 where none are given.
struct MarkSample {
  static constexpr int cost = 2;
  RowSet rows;
  const double* importances;
  double rate;
  RandomBits key;
  std::uint8_t* marks;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  LOCKSTEP_SHARED void operator()(Index place) const {
    marks[place] =
        uniform_for(key, rows[place]) < rate * (importances != nullptr ? importances[place] : 1) ? 1 : 0;
  }
};

/// Marks the rows of one fold, or all the others. Each run of `folds` rows has one in every fold, from a
/// random first, so folds are even and cover sorted data alike.
struct MarkFold {
  static constexpr int cost = 8;
  Index rows;
  int folds;
  int fold;
  bool others;
  RandomBits key;
  std::uint8_t* marks;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const auto shift = static_cast<Index>(uniform_for(key, row / folds) * folds);
    marks[row] = ((row + shift) % folds == fold) != others ? 1 : 0;
  }
};

/// The factors that make a sum of outer products into the Hessian, times `scale`. A row that MarkSample chose
/// by its curvature counts for one over its chance.
struct HessianFactors {
  static constexpr int cost = 20;
  RowLoss loss;
  RowSet rows;                 ///< Those chosen.
  const std::int32_t* places;  ///< Theirs among the margins and curvatures; null for their own.
  const double* margins;
  const double* curvatures;
  double rate;
  double scale;
  double* factors;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const Index place = places != nullptr ? places[i] : i;
    const double share = scale / (places != nullptr ? lesser(1.0, rate * curvatures[place]) : 1);
    if (loss.outputs == 1) {
      factors[i] = std::sqrt(share * curvatures[place]);
      return;
    }
    const double* own = margins + place * loss.outputs;
    const ClassOdds odds(loss.outputs, [&](int k) { return own[k]; });
    const double root = std::sqrt(share * loss.y.weight(rows[i]));
    for (int k = 0; k < loss.outputs; ++k) factors[i * loss.outputs + k] = root * odds.probability(own[k]);
  }
};

using SelectOperations = List<CountMarks, ListMarks, MarkSample, MarkFold, HessianFactors>;

}  // namespace lockstep::ops
