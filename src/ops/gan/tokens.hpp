// From noise to a generator's tokens: what training and sampling share.
#pragma once

#include "ops/math.hpp"
#include "ops/nn/product.hpp"
#include "ops/random.hpp"

namespace lockstep::ops {

/// The sum of four random bytes, with mean 0 and variance 1: nearly normal, and the same on every backend.
template <class T>
LOCKSTEP_SHARED T noise_of(std::uint32_t bits) {
  const std::uint32_t pairs = (bits & 0x00FF00FFU) + (bits >> 8 & 0x00FF00FFU);
  return static_cast<T>(static_cast<int>((pairs & 0xFFFFU) + (pairs >> 16)) - 510) *
         static_cast<T>(1 / 147.8);
}

inline constexpr int hint_size = 16;

/// The generator's inputs are the noise, and then a code for the token that a row must have, or zeros.
LOCKSTEP_SHARED int noise_stride(int noise_size) { return padded_width(noise_size + hint_size); }

/// `hint` is a token, or -1.
template <class T, class Team>
LOCKSTEP_SHARED void write_noise(Team& team, const RandomBits& bits, int noise_size, int hint, T* z) {
  const int code = hint * 40503;  // odd, so that no two tokens share the low bits
  team.for_each(noise_size, [=](int j) { z[j] = noise_of<T>(keyed_bits(bits, j)); });
  team.for_each(hint_size, [=](int j) { z[noise_size + j] = hint < 0 ? 0 : (code >> j & 1) != 0 ? 2 : -2; });
}

/// Strictly between 0 and 1.
template <class T>
LOCKSTEP_SHARED T uniform_of(std::uint32_t bits) {
  return (static_cast<T>(static_cast<int>(bits >> 9)) + T{0.5}) * T{0x1p-23};
}

/// All the columns' tokens, end to end. Its operations give a team one row.
template <class T>
struct TokenSpans {
  static constexpr int cost = 15;
  int columns;
  int tokens;
  const std::int32_t* starts;  ///< columns + 1 of them.
  const std::int32_t* column_of;

  [[nodiscard]] LOCKSTEP_SHARED int stride() const { return padded_width(tokens); }
  /// Few enough for a GPU to hold a whole batch's teams at once.
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return tokens <= 1024 ? 128 : 256; }
  /// Two values of T for each column.
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const { return 2 * Index{columns}; }

  template <class Term>
  [[nodiscard]] LOCKSTEP_SHARED T sum(int column, const Term& term) const {
    T total = 0;
    const int end = starts[column + 1];
    LOCKSTEP_OVERLAP
    for (int j = starts[column]; j < end; ++j) total += term(j);
    return total;
  }

  /// The first token of the column whose value is the greatest.
  [[nodiscard]] LOCKSTEP_SHARED int greatest(int column, const T* values) const {
    int best = starts[column];
    T largest = values[best];
    const int end = starts[column + 1];
    LOCKSTEP_OVERLAP
    for (int j = best + 1; j < end; ++j) {
      best = values[j] > largest ? j : best;
      largest = greater(largest, values[j]);
    }
    return best;
  }

  /// Each column's softmax; `p` may be the logits. None is below e^-30, so that no product is subnormal.
  template <class Team>
  LOCKSTEP_SHARED void softmax(Team& team, const T* logits, T* p) const {
    T* by_column = reinterpret_cast<T*>(team.scratch());
    team.for_each(columns, [&](int c) { by_column[c] = logits[greatest(c, logits)]; });
    team.for_each(tokens, [&](int j) { p[j] = logits[j] - by_column[column_of[j]]; });
    team.for_each(tokens, [=](int j) { p[j] = exp(greater<T>(p[j], -30)); });
    team.for_each(columns, [&](int c) { by_column[c] = 1 / sum(c, [&](int j) { return p[j]; }); });
    team.for_each(tokens, [&](int j) { p[j] *= by_column[column_of[j]]; });
  }
};

}  // namespace lockstep::ops
