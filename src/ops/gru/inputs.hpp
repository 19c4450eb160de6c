// Below the first layer: the steps of a series, and the slopes of word vectors.
#pragma once

#include "ops/data.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops {

/// A value in the network's units is (value - centre) / scale.
struct Units {
  double centre = 0;
  double scale = 1;
};

struct Scatter {
  double mean = 0;
  double squares = 0;  ///< About the mean.
};

struct MeasureSteps {
  static constexpr int cost = 100;
  Rows x;
  int columns;
  Scatter* scatters;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return columns; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int column) const {
    const auto count = static_cast<int>(x.count);
    const double first = x.at(0, column);  // so that a constant column has no scatter at all
    const double mean = first + team.sum(count, [&](int i) { return x.at(i, column) - first; }) / count;
    const double squares = team.sum(count, [&](int i) {
      const double deviation = x.at(i, column) - mean;
      return deviation * deviation;
    });
    team.once([&] { scatters[column] = {mean, squares}; });
  }
};

/// Copies steps to padded rows in the network's units, and finds the first cell that no network could read.
template <class T>
struct ReadSteps {
  using Value = Fault;
  static constexpr double largest = 1e18;
  Rows x;
  int columns;
  const Units* units;
  T* out;
  Fault* fault;  ///< Its row counts cells.

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count * columns; }
  [[nodiscard]] LOCKSTEP_SHARED Fault term(Index cell) const {
    const Index row = cell / columns;
    const Index column = cell - row * columns;
    const double given = x.at(row, column);
    const double value = (given - units[column].centre) / units[column].scale;
    out[row * padded_width(columns) + column] = static_cast<T>(value);
    return std::abs(value) <= largest ? Fault{} : Fault{cell, given};
  }
  LOCKSTEP_SHARED void finish(const Fault& first) const { *fault = first; }
};

/// The distinct words of a batch. Word i is at the tokens tokens[starts[i]] to tokens[starts[i + 1] - 1].
struct WordUses {
  int count = 0;
  const std::int32_t* words = nullptr;
  const std::int32_t* starts = nullptr;
  const std::int32_t* tokens = nullptr;
};

/// Adds up each word's tokens in their order, which needs no atomics.
template <class T>
struct SumWordSlopes {
  static constexpr int cost = 2;
  WordUses uses;
  LayerRows<T> token_slopes;
  T* word_slopes;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return uses.count; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return token_slopes.stride; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int word) const {
    constexpr int together = Team::independent_sums;
    team.for_each(width() / together, [&](int group) {
      std::array<T, together> sums{};
      LOCKSTEP_OVERLAP
      for (int use = uses.starts[word]; use < uses.starts[word + 1]; ++use) {
        const T* slopes = token_slopes.row(uses.tokens[use]) + group * together;
        for (int j = 0; j < together; ++j) sums[j] += slopes[j];
      }
      for (int j = 0; j < together; ++j) word_slopes[Index{word} * width() + group * together + j] = sums[j];
    });
  }
};

}  // namespace lockstep::ops
