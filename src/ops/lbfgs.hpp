// The vector work of L-BFGS, so that the parameters never leave the backend. Each team takes a stretch of the
// vectors and writes its part of some inner products, which the next operation adds up.
#pragma once

#include "ops/kinds.hpp"

namespace lockstep::ops {

struct Stretches {
  static constexpr int most = 256;
  Index size;

  [[nodiscard]] LOCKSTEP_SHARED int count() const {
    return static_cast<int>(lesser<Index>(divide_up(size, 2048), most));
  }
  [[nodiscard]] LOCKSTEP_SHARED Index first(int index) const { return size * index / count(); }
  [[nodiscard]] LOCKSTEP_SHARED int length(int index) const {
    return static_cast<int>(first(index + 1) - first(index));
  }
};

struct LbfgsVectors {
  Stretches stretches;
  double* point;
  const double* gradient;
  const double* scaling;  ///< A guess at the inverse Hessian's diagonal, up to a factor.
  double* base;           ///< The last point accepted, and its gradient.
  double* base_gradient;
  double* direction;
};

/// With s the step just taken, y the gradient's change over it, and D the scaling.
struct LbfgsProducts {
  double curvature;         ///< s . y
  double change_squares;    ///< y D y
  double gradient_squares;  ///< g D g
  double point_squares;     ///< x D^-1 x
};

/// Makes the point the base, keeps the step to it, and starts the direction at -gradient.
struct LbfgsAccept {
  static constexpr int cost = 50;
  LbfgsVectors v;
  double* step;
  double* change;
  LbfgsProducts* parts;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return v.stretches.count(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Index first = v.stretches.first(index);
    team.for_each(v.stretches.length(index), [&](int offset) {
      const Index i = first + offset;
      const double point = v.point[i];
      const double gradient = v.gradient[i];
      step[i] = point - v.base[i];
      change[i] = gradient - v.base_gradient[i];
      v.base[i] = point;
      v.base_gradient[i] = gradient;
      v.direction[i] = -gradient;
    });
    const auto sum = [&](const auto& term) {
      return team.sum(v.stretches.length(index), [&](int offset) { return term(first + offset); });
    };
    const LbfgsProducts found{sum([&](Index i) { return step[i] * change[i]; }),
                              sum([&](Index i) { return change[i] * change[i] * v.scaling[i]; }),
                              sum([&](Index i) { return v.gradient[i] * v.gradient[i] * v.scaling[i]; }),
                              sum([&](Index i) { return v.point[i] * v.point[i] / v.scaling[i]; })};
    team.once([&] { parts[index] = found; });
  }
};

/// One stage of the two-loop recursion: direction += (sum of `plus` - sum of `minus`) / curvature * added,
/// then times length * scaling if `length` is not 0, and then its inner product with `next`. Any but that may
/// be null.
struct LbfgsStage {
  static constexpr int cost = 10;
  LbfgsVectors v;
  const double* added;
  const double* plus;
  const double* minus;
  double curvature;
  double length;
  const double* next;
  double* parts;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return v.stretches.count(); }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Index first = v.stretches.first(index);
    const int size = v.stretches.length(index);
    const double multiple = added == nullptr ? 0 : team.sum(teams(), [&](int i) {
      return (plus != nullptr ? plus[i] : 0) - minus[i];
    }) / curvature;
    team.for_each(size, [&](int offset) {
      const Index i = first + offset;
      v.direction[i] = (v.direction[i] + (added != nullptr ? multiple * added[i] : 0)) *
                       (length != 0 ? length * v.scaling[i] : 1);
    });
    const double product =
        team.sum(size, [&](int offset) { return v.direction[first + offset] * next[first + offset]; });
    team.once([&] { parts[index] = product; });
  }
};

/// point = base + length * direction
struct LbfgsTrial {
  static constexpr int cost = 1;
  LbfgsVectors v;
  double length;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return v.stretches.size; }
  LOCKSTEP_SHARED void operator()(Index i) const {
    v.point[i] = v.base[i] + (length != 0 ? length * v.direction[i] : 0);
  }
};

using LbfgsOperations = List<LbfgsAccept, LbfgsStage, LbfgsTrial>;

}  // namespace lockstep::ops
