// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each step draws a few rows in proportion to their
// squared distance from the seeds so far, and keeps the one that leaves the least.
#pragma once

#include "ops/gmm/points.hpp"
#include "ops/strip.hpp"

namespace lockstep::ops {

struct Seeding {
  static constexpr int trials = 2 * strip;
  static constexpr int group = 256;
  static constexpr int most_rows = group * group;

  Points x;  ///< Complete rows.
  int components;
  const double* precisions;  ///< [member][column]: the weights of squared differences.
  double* candidates;        ///< [member][column][trial]
  double* masses;            ///< [member][row][trial]: weight times squared distance, if that trial is kept.
  double* group_masses;      ///< [member][group][trial]
  std::int32_t* kept;        ///< [member]: the last step's trial.
  double* seeds;             ///< [member][component][column]
  std::int32_t* found;       ///< [member]: fewer than the components, if the rows repeat.

  [[nodiscard]] LOCKSTEP_SHARED int groups() const { return static_cast<int>(divide_up(x.rows, group)); }
  [[nodiscard]] LOCKSTEP_SHARED double* masses_of(int member, Index row) const {
    return masses + (member * x.rows + row) * trials;
  }
};

/// At step 0 there are no candidates yet, and a row's mass is its weight.
struct MeasureCandidates : Seeding {
  static constexpr int cost = 30;
  int step;

  [[nodiscard]] Index teams() const { return Index{x.members} * groups(); }
  [[nodiscard]] static int width() { return group; }
  [[nodiscard]] static Index scratch_size() { return Index{group} * trials; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const int member = index / groups();
    const Index first = Index{index % groups()} * group;
    const auto count = static_cast<int>(lesser<Index>(group, x.rows - first));
    double* own = team.scratch();
    team.for_each(count, [&](int i) {
      std::array<Strip, 2> distances{};
      LOCKSTEP_OVERLAP
      for (int j = 0; j < x.dims; ++j) {
        const Index column = Index{member} * x.dims + j;
        const Strip value = Strip::all(x.at(member, first + i, j));
        for (int half = 0; half < 2; ++half) {
          const Strip difference = value - Strip::at(candidates + column * trials + half * strip);
          distances[half] += difference * difference * Strip::all(precisions[column]);
        }
      }
      double* row = masses_of(member, first + i);
      const double weight = x.weight(member, first + i);
      const double before = step > 1 ? row[kept[member]] : infinity;
      LOCKSTEP_UNROLL
      for (int t = 0; t < trials; ++t)
        own[i * trials + t] = row[t] =
            step == 0 ? weight : lesser(before, weight * distances[t / strip].values[t % strip]);
    });
    team.for_each(trials, [&](int t) {
      double sum = 0;
      LOCKSTEP_OVERLAP
      for (int i = 0; i < count; ++i) sum += own[i * trials + t];
      group_masses[Index{index} * trials + t] = sum;
    });
  }
};

/// Keeps the best candidate as seed step - 1, and draws the next candidates.
struct ChooseSeed : Seeding {
  static constexpr int cost = 30;
  int step;
  std::uint64_t seed;
  int restart;

  [[nodiscard]] Index teams() const { return x.members; }
  [[nodiscard]] static int width() { return group; }
  [[nodiscard]] static Index scratch_size() { return Index{group + 3} * trials; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int member) const {
    double* values = team.scratch();  // [group or row][trial]
    double* totals = values + group * trials;
    double* places = totals + trials;
    double* targets = places + trials;
    double* own = candidates + Index{member} * x.dims * trials;
    if (step > 0 && found[member] < step) return;

    team.for_each(groups() * trials,
                  [&](int i) { values[i] = group_masses[Index{member} * groups() * trials + i]; });
    team.for_each(trials, [&](int t) {
      double sum = 0;
      for (int g = 0; g < groups(); ++g) sum += values[g * trials + t];
      totals[t] = sum;
    });
    // The first seed is a plain draw. The margin keeps rounding from deciding between equals.
    int best = 0;
    for (int t = 1; step > 1 && t < trials; ++t) best = totals[t] < (1 - 1e-6) * totals[best] ? t : best;
    const double total = totals[best];
    const bool continues = step < components && total > 0;
    team.for_each(x.dims, [&](int j) {
      if (step > 0) seeds[(Index{member} * components + step - 1) * x.dims + j] = own[j * trials + best];
      if (j > 0) return;
      kept[member] = best;
      found[member] = continues ? step + 1 : step;
    });
    if (!continues) return;

    team.for_each(trials, [&](int t) {
      targets[t] =
          (draw(seed, Purpose::gmm_seeds, Index{step} * trials + t, restart)[0] + 0.5) * 0x1p-32 * total;
      places[t] = locate(values + best, groups(), targets[t]) * group;
    });
    team.for_each(group, trials, [&](int i, int t) {
      const Index row = static_cast<Index>(places[t]) + i;
      values[i * trials + t] = row < x.rows ? masses_of(member, row)[best] : 0;
    });
    team.for_each(trials, [&](int t) { places[t] += locate(values + t, group, targets[t]); });
    team.for_each(x.dims, trials, [&](int j, int t) {
      own[j * trials + t] = x.at(member, static_cast<Index>(places[t]), j);
    });
  }

 private:
  /// The last item with any mass that begins at or before `target`, which becomes the distance into it.
  LOCKSTEP_SHARED static int locate(const double* values, int count, double& target) {
    int place = 0;
    double start = 0;
    double sum = 0;
    LOCKSTEP_OVERLAP
    for (int i = 0; i < count; ++i) {
      const double mass = values[i * trials];
      const bool reached = mass > 0 && sum <= target;
      place = reached ? i : place;
      start = reached ? sum : start;
      sum += mass;
    }
    target -= start;
    return place;
  }
};

}  // namespace lockstep::ops
