// What a few rows tell of each column.
#pragma once

#include "ops/gmm/picks.hpp"

namespace lockstep::ops {

struct Glimpse {
  double median;
  double squared_spread;  ///< 0 only where all the values are one.
  double weight;          ///< Of a typical row that has the column, or 0 if none has.
};

/// A team for each member, which is one column. Given their medians, it sees those and the farthest rows.
struct GlimpseColumns {
  static constexpr int cost = 60;
  static constexpr int rows = 256;
  Points x;
  const double* medians;
  Glimpse* glimpses;

  [[nodiscard]] Index teams() const { return x.members; }
  [[nodiscard]] static int width() { return rows; }
  [[nodiscard]] static Index scratch_size() { return Index{3} * rows; }

  /// The spread is the standard deviation or, if less, the width of the values with every gap set to the
  /// median one. So outliers and the space between clusters do not raise a floor to where it would blur them.
  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int member) const {
    // What does not exist is infinite, and sorts last.
    double* values = team.scratch();
    double* weights = values + rows;
    double* gaps = weights + rows;
    const bool again = medians != nullptr;
    const Picker picker{x,
                        lesser<Index>(x.rows, again ? rows - 1 : rows),
                        again ? Pick::farthest : Pick::any,
                        0,
                        medians,
                        nullptr};
    team.for_each(rows, [&](int i) {
      const Picker::Picked picked = i < picker.count ? picker.from(member, i) : Picker::Picked{0, 0};
      values[i] = picked.weight > 0 ? x.at(member, picked.row, 0) : infinity;
      weights[i] = picked.weight > 0 ? picked.weight : infinity;
      if (again && i == rows - 1) values[i] = medians[member];
    });
    sort(team, values, x.weights != nullptr ? 2 : 1);
    team.for_each(rows, [&](int i) {
      gaps[i] = i > 0 && values[i] > values[i - 1] ? values[i] - values[i - 1] : infinity;
    });
    sort(team, gaps, 1);

    const int count = team.count(rows, [&](int i) { return values[i] < infinity; });
    const int steps = team.count(rows, [&](int i) { return gaps[i] < infinity; });
    const double median = values[(count - 1) / 2];
    const double sum = team.sum(count, [&](int i) { return values[i] - median; });
    const double squares =
        team.sum(count, [&](int i) { return (values[i] - median) * (values[i] - median); });
    team.once([&] {
      const double width = gaps[(steps - 1) / 2] * steps;
      glimpses[member] = {
          median,
          steps == 0 ? 0
                     : greater(lesser(width * width, (squares - sum * sum / count) / count), least_variance),
          count == 0             ? 0
          : x.weights != nullptr ? weights[(count - 1) / 2]
                                 : 1};
    });
  }

 private:
  /// Batcher's bitonic network, on each of some lists of `rows` values.
  template <class Team>
  LOCKSTEP_SHARED static void sort(Team& team, double* values, int lists) {
    for (int size = 2; size <= rows; size *= 2) {
      for (int half = size / 2; half > 0; half /= 2) {
        team.for_each(lists * rows / 2, [&](int pair) {
          const int low = 2 * pair - (pair & (half - 1));
          const int high = low ^ (2 * half == size ? size - 1 : half);
          const double a = values[low];
          const double b = values[high];
          values[low] = lesser(a, b);
          values[high] = greater(b, a);
        });
      }
    }
  }
};

}  // namespace lockstep::ops
