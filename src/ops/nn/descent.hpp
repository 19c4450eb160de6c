// A step of Adam or SGD, with clipping. The formulas are PyTorch's.
#pragma once

#include "ops/nn/product.hpp"

namespace lockstep::ops {

/// The squared norm of a gradient of padded length, as a few parts.
template <class T>
struct SquareGradient {
  static constexpr int cost = 8;
  static constexpr int most_parts = 128;
  const T* gradient;
  Index length;
  double* parts;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const {
    return static_cast<int>(lesser<Index>(divide_up(length, Index{width()} * width_step), most_parts));
  }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int part) const {
    const Index groups = length / width_step;
    const Index first = groups * part / teams();
    const double sum = team.sum(static_cast<int>(groups * (part + 1) / teams() - first), [&](int i) {
      const T* group = gradient + (first + i) * width_step;
      double squares = 0;
      for (int j = 0; j < width_step; ++j) squares += static_cast<double>(group[j]) * group[j];
      return squares;
    });
    team.once([&] { parts[part] = sum; });
  }
};

template <class T>
struct DescentRule {
  T rate;      ///< For Adam, over 1 - beta1^step.
  T kept;      ///< Of each weight, after decay.
  T momentum;  ///< Or beta1.
  T forgets1;  ///< 1 - beta1, rounded once.
  T forgets2;
  T unbias2;  ///< 1 / sqrt(1 - beta2^step)
  T epsilon;
  T clip_value;
  T average_moves;

  [[nodiscard]] LOCKSTEP_SHARED T clipped(T slope) const { return clamped(slope, -clip_value, clip_value); }

  /// Moments that fade would pass through the subnormal numbers, on which processors are slow.
  LOCKSTEP_SHARED static T flushed(T moment) {
    return std::abs(moment) < std::numeric_limits<T>::min() * 0x1p12F ? 0 : moment;
  }

  LOCKSTEP_SHARED void sgd(T slope, T& weight, T& velocity) const {
    const T moved = flushed(momentum * velocity + slope);
    velocity = moved;
    weight = weight * kept - rate * moved;
  }

  LOCKSTEP_SHARED void adam(T slope, T& weight, T& mean, T& square) const {
    const T old = weight;
    const T m = flushed(mean + forgets1 * (slope - mean));
    const T v = flushed(square + forgets2 * (slope * slope - square));
    mean = m;
    square = v;
    weight = old * kept - rate * m / (std::sqrt(v) * unbias2 + epsilon);
  }
};

/// Updates `length` weights, in pieces. Piece i of the gradient belongs to piece chosen[i] of the weights.
template <class T>
struct Descend {
  static constexpr int cost = 1;
  DescentRule<T> rule;
  const DescentRule<T>* counted_rule;  ///< If not null, the rule instead.
  const T* gradient;
  T* weights;
  T* means;
  T* squares;   ///< Null for SGD.
  T* averages;  ///< Of the weights, or null.
  Index length;
  int piece;
  const std::int32_t* chosen;
  double clip_norm;
  const double* norm_parts;
  int norm_part_count;  ///< 0 where the norm is not clipped.

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const { return divide_up(length, piece); }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return piece; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int i) const {
    T scale = 1;
    if (norm_part_count > 0) {
      const double norm = std::sqrt(team.sum(norm_part_count, [&](int part) { return norm_parts[part]; }));
      scale = static_cast<T>(lesser(clip_norm / (norm + 1e-6), 1.0));
    }
    const Index first = Index{chosen != nullptr ? chosen[i] : i} * piece;
    const auto count = static_cast<int>(lesser<Index>(piece, length - Index{i} * piece));
    // Copies, which the stores cannot alias.
    const DescentRule<T> own = counted_rule != nullptr ? *counted_rule : rule;
    const T* g = gradient + Index{i} * piece;
    T* w = weights + first;
    T* m = means + first;
    if (squares == nullptr) {
      team.for_each(count, [=](int j) { own.sgd(own.clipped(scale * g[j]), w[j], m[j]); });
    } else {
      team.for_each(
          count, [=, v = squares + first](int j) { own.adam(own.clipped(scale * g[j]), w[j], m[j], v[j]); });
    }
    if (averages != nullptr)
      team.for_each(count, [=, a = averages + first](int j) { a[j] += own.average_moves * (w[j] - a[j]); });
  }
};

template <class T>
struct CopyWeights {
  static constexpr int cost = 1;
  const T* from;
  T* to;
  Index length;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return length; }
  LOCKSTEP_SHARED void operator()(Index i) const { to[i] = from[i]; }
};

}  // namespace lockstep::ops
