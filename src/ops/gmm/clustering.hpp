// What the stages of k-means share.
#pragma once

#include "ops/shared.hpp"
#include "ops/strip.hpp"

namespace lockstep::ops {

/// f(i) for each i below `count`, and then zeros. On a GPU, all its loads are in flight together.
template <int Size, class F>
LOCKSTEP_SHARED std::array<double, Size> gather(int count, const F& f) {
  std::array<double, Size> values{};
  LOCKSTEP_UNROLL
  for (int i = 0; i < Size; ++i) values[i] = i < count ? f(i) : 0;
  return values;
}

/// A sample of rows for each member, and the teams that share it. Each team draws every conclusion for
/// itself, from the sums of all, so that a step takes a single stage.
struct Clustering {
  static constexpr int together = 2 * strip;  ///< Centres that are measured at once.
  static constexpr int group = 256;           ///< Rows that a team takes at once.
  static constexpr int run = 16;              ///< Terms that are loaded and added at once.
  static constexpr int runs = group / run;
  static constexpr int most_rows = group * group;
  /// The start of a team's scratch, for a copy of the centres that it measures from, if they fit.
  static constexpr int near_size = 1024;

  const double* values;   ///< [member][column][row]
  const double* weights;  ///< [member][row]
  int rows;
  int dims;
  int members;
  int components;
  int parts;      ///< A member's teams.
  double* rooms;  ///< [part][member], of zeros at first.

  /// What a team has concluded.
  struct Room {
    double* memory;
    int dims;

    /// How many centres there are: fewer than the components, if the rows repeat.
    [[nodiscard]] LOCKSTEP_SHARED double& found() const { return memory[0]; }
    [[nodiscard]] LOCKSTEP_SHARED double& inertia() const { return memory[1]; }
    [[nodiscard]] LOCKSTEP_SHARED double& settled() const { return memory[2]; }
    [[nodiscard]] LOCKSTEP_SHARED double* candidates() const { return memory + together; }
    [[nodiscard]] LOCKSTEP_SHARED double* centres() const { return candidates() + dims * together; }
    /// Of a centre's or a candidate's column.
    [[nodiscard]] LOCKSTEP_SHARED int place(int k, int j) const {
      return (k / together * dims + j) * together + k % together;
    }
  };

  [[nodiscard]] LOCKSTEP_SHARED int groups() const { return (rows + group - 1) / group; }
  [[nodiscard]] LOCKSTEP_SHARED int centres_size() const {
    return (components + together - 1) / together * together * dims;
  }
  /// Of a team's sums for an iteration.
  [[nodiscard]] LOCKSTEP_SHARED int part_size() const { return components * (dims + 1) + 2; }
  [[nodiscard]] LOCKSTEP_SHARED Index room_size() const { return (1 + dims) * together + centres_size(); }
  [[nodiscard]] LOCKSTEP_SHARED Room room(int member, int part) const {
    return {rooms + (Index{part} * members + member) * room_size(), dims};
  }

  [[nodiscard]] LOCKSTEP_SHARED const double* column(int member, int j) const {
    return values + (Index{member} * dims + j) * rows;
  }
  /// 0 past the last row.
  [[nodiscard]] LOCKSTEP_SHARED double weight(int member, int row) const {
    return row < rows ? weights[Index{member} * rows + row] : 0;
  }
  /// A row's squared distances from `centres`, which are [column][together]. Rows past the last repeat it.
  [[nodiscard]] LOCKSTEP_SHARED std::array<double, together> distances(int member, int row,
                                                                       const double* centres) const {
    constexpr int batch = 8;
    Strip low{};
    Strip high{};
    for (int first = 0; first < dims; first += batch) {
      const double* cells = column(member, first) + lesser(row, rows - 1);
      const auto own = gather<batch>(dims - first, [&](int j) { return cells[j * rows]; });
      LOCKSTEP_UNROLL
      for (int j = 0; j < batch; ++j, centres += together) {
        if (first + j >= dims) break;
        const Strip early = Strip::all(own[j]) - Strip::at(centres);
        const Strip late = Strip::all(own[j]) - Strip::at(centres + strip);
        low += early * early;
        high += late * late;
      }
    }
    return {low.values[0],  low.values[1],  low.values[2],  low.values[3],
            high.values[0], high.values[1], high.values[2], high.values[3]};
  }

  /// Of up to a run of values that lie `stride` apart, in a fixed order.
  LOCKSTEP_SHARED static double sum_of_run(const double* first, Index stride, int count = run) {
    std::array<double, run> terms = gather<run>(count, [&](int i) { return first[i * stride]; });
    LOCKSTEP_UNROLL
    for (int i = run - 1; i > 0; --i) terms[(i - 1) / 2] += terms[i];
    return terms[0];
  }
};

}  // namespace lockstep::ops
