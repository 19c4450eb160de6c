// The vector work of L-BFGS, so that the parameters never leave the backend.
#pragma once

#include <array>

#include "ops/kinds.hpp"

namespace lockstep::ops {

struct LbfgsVectors {
  static constexpr int memory = 8;
  int size;
  double* point;
  const double* gradient;
  const double* scaling;  ///< A guess at the inverse Hessian's diagonal, up to a factor.
  double* base;           ///< The last point accepted, and its gradient.
  double* base_gradient;
  double* direction;
  double* steps;  ///< [memory][size], a ring; and the gradient's change over each.
  double* changes;
};

struct LbfgsState {
  int pairs;
  int newest;
  std::array<double, LbfgsVectors::memory> curvatures;  ///< step . change
  double slope;                                         ///< Of the objective along the direction.
};

/// Accepts the point, and finds the next direction by the two-loop recursion.
struct LbfgsDirection {
  LbfgsVectors v;
  LbfgsState* state;
  bool forgets;  ///< Starts again with no memory.

  [[nodiscard]] LOCKSTEP_SHARED static int teams() { return 1; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return v.size; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int /*team*/) const {
    constexpr int memory = LbfgsVectors::memory;
    const auto dot = [&](const double* a, const double* b) {
      return team.sum(v.size, [&](int i) { return a[i] * b[i]; });
    };
    const auto scaled_squares = [&](const double* a) {
      return team.sum(v.size, [&](int i) { return a[i] * a[i] * v.scaling[i]; });
    };
    const auto add = [&](double multiple, const double* a) {
      team.for_each(v.size, [&](int i) { v.direction[i] += multiple * a[i]; });
    };
    const auto step = [&](int slot) { return v.steps + Index{slot} * v.size; };
    const auto change = [&](int slot) { return v.changes + Index{slot} * v.size; };

    LbfgsState s = forgets ? LbfgsState{} : *state;
    const double curvature = forgets ? 0 : team.sum(v.size, [&](int i) {
      return (v.point[i] - v.base[i]) * (v.gradient[i] - v.base_gradient[i]);
    });
    if (curvature > 0) {
      s.newest = (s.newest + 1) % memory;
      s.pairs = lesser(s.pairs + 1, memory);
      s.curvatures[s.newest] = curvature;
    } else {
      s.pairs = 0;  // the objective curves down here, and short steps from an old memory would crawl
    }
    team.for_each(v.size, [&](int i) {
      if (curvature > 0) {
        step(s.newest)[i] = v.point[i] - v.base[i];
        change(s.newest)[i] = v.gradient[i] - v.base_gradient[i];
      }
      v.base[i] = v.point[i];
      v.base_gradient[i] = v.gradient[i];
      v.direction[i] = -v.gradient[i];
    });

    std::array<double, memory> shares{};
    for (int age = 0; age < s.pairs; ++age) {
      const int slot = (s.newest + memory - age) % memory;
      shares[age] = dot(step(slot), v.direction) / s.curvatures[slot];
      add(-shares[age], change(slot));
    }
    // With no memory, the step is a quarter of the point's own length, both measured by the scaling.
    const double length =
        s.pairs > 0
            ? s.curvatures[s.newest] / scaled_squares(change(s.newest))
            : std::sqrt(team.sum(v.size, [&](int i) { return v.point[i] * v.point[i] / v.scaling[i]; }) /
                        scaled_squares(v.gradient)) /
                  4;
    team.for_each(v.size, [&](int i) { v.direction[i] *= length * v.scaling[i]; });
    for (int age = s.pairs - 1; age >= 0; --age) {
      const int slot = (s.newest + memory - age) % memory;
      add(shares[age] - dot(change(slot), v.direction) / s.curvatures[slot], step(slot));
    }
    s.slope = dot(v.gradient, v.direction);
    team.once([&] { *state = s; });
  }
};

/// point = base + length * direction
struct LbfgsTrial {
  static constexpr int cost = 1;
  LbfgsVectors v;
  double length;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return v.size; }
  LOCKSTEP_SHARED void operator()(Index i) const {
    v.point[i] = v.base[i] + (length != 0 ? length * v.direction[i] : 0);
  }
};

using LbfgsOperations = List<LbfgsDirection, LbfgsTrial>;

}  // namespace lockstep::ops
