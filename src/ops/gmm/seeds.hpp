// Greedy k-means++ (Arthur and Vassilvitskii, 2007). Each step draws a few rows in proportion to their
// squared distance from the seeds so far, and keeps the one that leaves the least.
#pragma once

#include "ops/gmm/clustering.hpp"
#include "ops/random.hpp"

namespace lockstep::ops {

/// A mass is a weight times the squared distance that is left if a trial is kept. A draw descends from the
/// groups' masses through those of runs of rows.
struct Seeding : Clustering {
  static constexpr int trials = together;
  static constexpr int masses_size = (group + runs + 1) * trials;
  static constexpr int scratch_size = near_size + masses_size;

  std::uint64_t seed;
  int restart;
  double* masses;  ///< [step % 2][member][group][each row, each run and the group][trial]

  /// Keeps the best of a step's candidates as seed step - 1, and draws the next ones. Returns the trial kept,
  /// or -1 if there is no more to do.
  template <class Team>
  LOCKSTEP_SHARED int choose(Team& team, int member, const Room& room, int step) const {
    double* wholes = team.scratch() + near_size;  // [group][trial]
    double* totals = wholes + group * trials;
    double* places = totals + trials;
    double* found = places + trials;
    team.for_each(groups(), trials, [&](int g, int t) {
      const double before = room.found();
      wholes[g * trials + t] = masses_of(step, member, g)[(group + runs) * trials + t];
      if (g + t == 0) *found = before;
    });
    if (*found < step) return -1;
    team.for_each(trials, [&](int t) {
      totals[t] = 0;
      for (int g = 0; g < groups(); g += run)
        totals[t] += sum_of_run(wholes + g * trials + t, trials, groups() - g);
    });
    // The first seed is a plain draw. The margin keeps rounding from deciding between equals.
    int best = 0;
    for (int t = 1; step > 1 && t < trials; ++t) best = totals[t] < (1 - 1e-6) * totals[best] ? t : best;
    const bool continues = step < components && totals[best] > 0;
    team.for_each(continues ? trials : 0, [&](int t) {
      const auto bits = draw(seed, Purpose::gmm_seeds, Index{step} * trials + t, restart)[0];
      double target = (bits + 0.5) * 0x1p-32 * totals[best];
      const int g = locate(wholes + best, groups(), target);
      const double* within = masses_of(step, member, g) + best;
      const int first = run * locate(within + group * trials, runs, target);
      places[t] = g * group + first + locate(within + first * trials, run, target);
      if (t == 0) room.found() = step + 1;
    });
    team.for_each(dims, trials, [&](int j, int t) {
      double& candidate = room.candidates()[room.place(t, j)];
      const double next = continues ? column(member, j)[static_cast<int>(places[t])] : 0;
      if (step > 0 && t == best) room.centres()[room.place(step - 1, j)] = candidate;
      candidate = next;
      if (is_near()) team.scratch()[room.place(t, j)] = next;
    });
    return continues ? best : -1;
  }

  /// Follows `choose`, but at step 0, where a row's mass is its weight.
  template <class Team>
  LOCKSTEP_SHARED void measure(Team& team, int member, const Room& room, int step, int kept, int g) const {
    const double* candidates = is_near() ? team.scratch() : room.candidates();
    double* own = team.scratch() + near_size;
    team.for_each(group, [&](int i) {
      const double mass = weight(member, g * group + i);
      const double before = step > 1 ? masses_of(step - 1, member, g)[i * trials + kept] : infinity;
      const auto squares =
          step > 0 ? distances(member, g * group + i, candidates) : std::array<double, trials>{};
      LOCKSTEP_UNROLL
      for (int t = 0; t < trials; ++t)
        own[i * trials + t] = step == 0 || mass == 0 ? mass : lesser(before, mass * squares[t]);
    });
    team.for_each(runs, trials, [&](int r, int t) {
      own[(group + r) * trials + t] = sum_of_run(own + r * run * trials + t, trials);
    });
    double* out = masses_of(step, member, g);
    team.for_each(group, [&](int i) {
      LOCKSTEP_UNROLL
      for (int n = 0; n < trials; ++n) out[n * group + i] = own[n * group + i];
      if (i < runs * trials) out[group * trials + i] = own[group * trials + i];
      if (i < trials) out[(group + runs) * trials + i] = sum_of_run(own + group * trials + i, trials);
    });
  }

 private:
  [[nodiscard]] LOCKSTEP_SHARED bool is_near() const { return dims * trials <= near_size; }
  [[nodiscard]] LOCKSTEP_SHARED double* masses_of(int step, int member, int g) const {
    return masses + ((Index{step % 2} * members + member) * groups() + g) * masses_size;
  }

  /// The last item with any mass that begins at or before `target`, which becomes the distance into it.
  LOCKSTEP_SHARED static int locate(const double* items, int count, double& target) {
    int place = 0;
    double start = 0;
    double sum = 0;
    for (int first = 0; first < count; first += run) {
      const auto own = gather<run>(count - first, [&](int i) { return items[(first + i) * trials]; });
      LOCKSTEP_UNROLL
      for (int i = 0; i < run; ++i) {
        const bool reached = own[i] > 0 && sum <= target;
        place = reached ? first + i : place;
        start = reached ? sum : start;
        sum += own[i];
      }
    }
    target -= start;
    return place;
  }
};

}  // namespace lockstep::ops
