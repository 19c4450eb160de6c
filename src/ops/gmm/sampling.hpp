// Drawing rows from a mixture. A row's draws depend on the seed and its own number alone.
#pragma once

#include "ops/random.hpp"
#include "ops/strip.hpp"

namespace lockstep::ops {

/// In (0, 1), with 52 bits.
LOCKSTEP_SHARED double open_uniform(std::uint32_t high, std::uint32_t low) {
  return (static_cast<double>(static_cast<std::int64_t>(std::uint64_t{high} << 20 | low >> 12)) + 0.5) *
         0x1p-52;
}

struct Sampling {
  std::uint64_t seed;
  Index first;
  Index rows;
  int dims;
  std::int32_t* labels;
};

struct DrawComponents : Sampling {
  static constexpr int cost = 20;
  int components;
  const double* cumulative_weights;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const RandomBits bits = draw(seed, Purpose::gmm_component, first + row);
    const double target = open_uniform(bits[0], bits[1]) * cumulative_weights[components - 1];
    labels[row] = first_where(0, components - 1, [&](int k) { return cumulative_weights[k] >= target; });
  }
};

/// Standard normal pairs by Marsaglia's polar method, whose choices are the same on every backend.
struct DrawNormals : Sampling {
  static constexpr int cost = 30;
  double* normals;

  [[nodiscard]] LOCKSTEP_SHARED Index pairs() const { return (dims + 1) / 2; }
  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows * pairs(); }
  LOCKSTEP_SHARED void operator()(Index item) const {
    const Index row = item / pairs();
    const Index pair = item % pairs();
    for (Index attempt = 0;; ++attempt) {
      const RandomBits bits = draw(seed, Purpose::gmm_normal, first + row, attempt * pairs() + pair);
      const double u = 2 * open_uniform(bits[0], bits[1]) - 1;
      const double v = 2 * open_uniform(bits[2], bits[3]) - 1;
      const double square = u * u + v * v;
      if (square >= 1) continue;
      const double factor = std::sqrt(-2 * std::log(square) / square);
      normals[row * dims + 2 * pair] = u * factor;
      if (2 * pair + 1 < dims) normals[row * dims + 2 * pair + 1] = v * factor;
      return;
    }
  }
};

/// x = mean + L normals, four columns to an item.
struct ShapeNormals : Sampling {
  static constexpr int cost = 20;
  bool full;
  const double* means;
  /// For each component, L' with its rows padded to whole strips; or a row of standard deviations.
  const double* roots;
  const double* normals;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows * (whole_strips(dims) / strip); }
  LOCKSTEP_SHARED void operator()(Index item) const {
    const int padded = whole_strips(dims);
    const Index row = item / (padded / strip);
    const int column = static_cast<int>(item % (padded / strip)) * strip;
    const int end = lesser(column + strip, dims);
    const Index k = labels[row];
    const double* own = normals + row * dims;
    Strip sum{};
    for (int i = 0; full && i < end; ++i)
      sum.add(own[i], Strip::at(roots + (k * dims + i) * padded + column));
    LOCKSTEP_UNROLL
    for (int l = 0; l < strip; ++l) {
      const int j = column + l;
      if (j < end)
        out[row * dims + j] = means[k * dims + j] + (full ? sum.values[l] : roots[k * padded + j] * own[j]);
    }
  }
};

}  // namespace lockstep::ops
