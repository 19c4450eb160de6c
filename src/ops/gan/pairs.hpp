// The generator's loss on the joint frequencies of tokens. With A and B those of the two half batches, T the
// data's and p its marginals, it is the sum of (A - T)(B - T) / sqrt(p_i p_j + 1e-5) over tokens of different
// columns, divided by the pairs of columns. The halves are independent, so their noise adds no bias.
#pragma once

#include "ops/gan/tokens.hpp"

namespace lockstep::ops {

/// The step counts in the backend's memory, so that a replayed one draws anew.
struct StepKey {
  std::uint64_t seed;
  const Index* step;

  [[nodiscard]] LOCKSTEP_SHARED RandomBits draw(Purpose purpose, int row) const {
    return ops::draw(seed, purpose, *step, row);
  }
};

struct LossSum {
  double value = 0;

  LOCKSTEP_SHARED void merge(const LossSum& other) { value += other.value; }
};

/// Counts the rows that have each two tokens. A team owns one column's rows of the counts.
struct CountTokenPairs {
  static constexpr int cost = 10000;
  int columns;
  int tokens;
  const std::int32_t* starts;
  const std::uint16_t* data;
  int rows;
  std::int32_t* counts;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return columns; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int column) const {
    team.for_each(rows, [&](int row) {
      const std::uint16_t* own = data + Index{row} * columns;
      std::int32_t* line = counts + Index{starts[column] + own[column]} * tokens;
      for (int c = 0; c <= column; ++c) atomic_add(line + starts[c] + own[c], 1);
    });
  }
};

/// The loss costs the square of its tokens, so a wide table's steps take turns among windows of random
/// columns.
template <class T>
struct PairWindows {
  int count;
  int size;  ///< Padded.
  int all_tokens;
  const std::int32_t* tokens;  ///< [window][place], or -1.
  const std::int32_t* places;  ///< [window][token], or -1.
  const T* weights;            ///< Of each window's sum.

  [[nodiscard]] LOCKSTEP_SHARED int at(Index step) const {
    return static_cast<int>(static_cast<std::uint32_t>(step) % count);
  }
  [[nodiscard]] LOCKSTEP_SHARED const std::int32_t* tokens_at(Index step) const {
    return tokens + at(step) * size;
  }
  [[nodiscard]] LOCKSTEP_SHARED const std::int32_t* places_at(Index step) const {
    return places + at(step) * all_tokens;
  }
};

template <class T>
struct PairErrors {
  const Index* step;
  PairWindows<T> windows;
  const std::int32_t* column_of;
  const std::int32_t* counts;  ///< The lower triangle.
  T per_row;
  T per_half_batch;
  T* sums;  ///< [half][place][place]

  struct Cell {
    T weight;
    T first;
    T second;
  };

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return windows.size * windows.size; }

  [[nodiscard]] LOCKSTEP_SHARED Cell cell(Index place) const {
    const std::int32_t* window = windows.tokens_at(*step);
    const int i = window[static_cast<int>(place) / windows.size];
    const int j = window[static_cast<int>(place) % windows.size];
    if (i < 0 || j < 0 || column_of[i] == column_of[j]) return {};
    const auto share = [&](int a, int b) {
      return static_cast<T>(counts[a * windows.all_tokens + b]) * per_row;
    };
    const T joint = share(greater(i, j), lesser(i, j));
    return {windows.weights[windows.at(*step)] / std::sqrt(share(i, i) * share(j, j) + static_cast<T>(1e-5)),
            sums[place] * per_half_batch - joint, sums[size() + place] * per_half_batch - joint};
  }
};

/// The slopes in a half batch's probabilities are those probabilities times this half's matrix.
template <class T>
struct WeighPairs : PairErrors<T> {
  static constexpr int cost = 8;
  T* factors;

  LOCKSTEP_SHARED void operator()(Index place) const {
    const auto [weight, first, second] = this->cell(place);
    factors[place] = 2 * this->per_half_batch * weight * second;
    factors[this->size() + place] = 2 * this->per_half_batch * weight * first;
  }
};

template <class T>
struct SumPairLoss : PairErrors<T> {
  using Value = LossSum;
  double* result;

  [[nodiscard]] LOCKSTEP_SHARED LossSum term(Index place) const {
    const auto [weight, first, second] = this->cell(place);
    return {static_cast<double>(weight) * first * second};
  }
  LOCKSTEP_SHARED void finish(const LossSum& sum) const { *result = sum.value; }
};

}  // namespace lockstep::ops
