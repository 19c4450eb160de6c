// What follows from a solved dual: the intercept, the objective, and a sigmoid for probabilities.
#pragma once

#include "ops/math.hpp"
#include "ops/svm/dual.hpp"

namespace lockstep::ops {

struct ConcludeDual {
  static constexpr int cost = 100;
  Dual dual;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return dual.count; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    Problem& problem = dual.problems[index];
    const auto sum = [&](const auto& f) {
      return team.sum(problem.size, [&](int v) { return f(problem.first + v); });
    };
    // At the optimum every free multiplier's slope is the intercept. Without any, it lies between the
    // extremes.
    const auto [rising, falling] = problem.extremes;
    const double between = std::isinf(rising)    ? falling
                           : std::isinf(falling) ? rising
                                                 : (rising + falling) / 2;
    const double free = sum([&](Index v) { return dual.multiplier(v).is_free() ? 1 : 0; });
    const double beyond =
        sum([&](Index v) { return dual.multiplier(v).is_free() ? dual.slopes(v).rising - between : 0; });
    const double intercept = std::isinf(between) ? 0 : between + beyond / greater(free, 1.0);

    const auto residual = [&](Index v) { return dual.labels[v] - dual.fits[v] - intercept; };
    const auto loss = [&](Index v) {
      const double excess =
          greater(dual.classifies ? dual.labels[v] * residual(v) : std::abs(residual(v)) - dual.epsilon, 0.0);
      return dual.costs[v] * (dual.squared ? excess * excess : excess);
    };
    const double objective = sum([&](Index v) { return loss(v) + dual.values[v] * dual.fits[v] / 2; });
    // The primal less the dual, as terms of which none is negative.
    const double gap = sum([&](Index v) {
      const double a = dual.values[v];
      return greater(loss(v) - a * residual(v) + dual.epsilon * std::abs(a) + dual.ridge(v) * a * a / 2, 0.0);
    });
    const double squares = sum([&](Index v) { return dual.values[v] * dual.values[v]; });
    team.once([&] {
      problem.intercept = intercept;
      problem.objective = objective;
      problem.duality_gap = gap;
      problem.squared_multipliers = squares;
    });
  }
};

/// Platt's method: a logistic regression, by Newton's, of smoothed labels on held-out decisions. Each whole
/// problem is followed by its folds.
struct FitSigmoid {
  static constexpr int cost = 1000;
  static constexpr int most_steps = 100;
  Dual dual;
  double c;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return dual.count / (1 + calibration_folds); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    Problem* own = dual.problems + index * (1 + calibration_folds);
    const int size = own->size;
    const double* costs = dual.costs + own->first;
    const double* labels = dual.labels + own->first;
    double* decisions = dual.changes + own->first;
    team.for_each(size, [&](int v) {
      for (const Problem* fold = own + 1; fold <= own + calibration_folds; ++fold) {
        if (dual.costs[fold->first + v] == 0) decisions[v] = dual.fits[fold->first + v] + fold->intercept;
      }
    });
    const double upper = team.sum(size, [&](int v) { return labels[v] > 0 ? costs[v] / c : 0; });
    const double lower = team.sum(size, [&](int v) { return labels[v] < 0 ? costs[v] / c : 0; });
    // The weighted mean of f(decision, margin, smoothed label).
    const auto mean = [&](double a, double b, const auto& f) {
      return team.sum(size, [&](int v) {
        const double label = labels[v] > 0 ? (upper + 1) / (upper + 2) : 1 / (lower + 2);
        return costs[v] / c * f(decisions[v], a * decisions[v] + b, label);
      }) / (upper + lower);
    };
    const auto loss = [](double, double z, double t) { return softplus(z) - t * z; };
    const auto spread = [](double z) { return sigmoid(z) * sigmoid(-z); };
    double a = 0;
    double b = log((upper + 1) / (lower + 1));
    double best = mean(a, b, loss);
    for (int step = 0; step < most_steps; ++step) {
      const double slope_a = mean(a, b, [](double x, double z, double t) { return x * (sigmoid(z) - t); });
      const double slope_b = mean(a, b, [](double, double z, double t) { return sigmoid(z) - t; });
      // The slight ridge serves decisions that are all the same.
      const double aa = mean(a, b, [&](double x, double z, double) { return x * x * spread(z); }) + 1e-12;
      const double ab = mean(a, b, [&](double x, double z, double) { return x * spread(z); });
      const double bb = mean(a, b, [&](double, double z, double) { return spread(z); }) + 1e-12;
      const double move_a = (ab * slope_b - bb * slope_a) / (aa * bb - ab * ab);
      const double move_b = (ab * slope_a - aa * slope_b) / (aa * bb - ab * ab);
      const double promised = -(move_a * slope_a + move_b * slope_b);
      if (!(promised > 1e-14)) break;
      double length = 2;
      double trial = infinity;
      while (length > 1e-9 && !(trial < best - 1e-4 * length * promised)) {
        length /= 2;
        trial = mean(a + length * move_a, b + length * move_b, loss);
      }
      if (!(trial < best)) break;
      a += length * move_a;
      b += length * move_b;
      best = trial;
    }
    team.once([&] {
      own->sigmoid[0] = a;
      own->sigmoid[1] = b;
    });
  }
};

}  // namespace lockstep::ops
