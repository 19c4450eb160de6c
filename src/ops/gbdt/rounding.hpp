// Gradients as integers, whose sums are the same in any order.
#pragma once

#include "ops/gbdt/split_gain.hpp"
#include "ops/random.hpp"

namespace lockstep::ops {

struct alignas(8) Gradient {
  float gradient;
  float hessian;
};

/// Bits of a rounded value's magnitude, and of its remainder's.
inline constexpr int rounded_bits = 15;
/// In a Record's gradient: the row is too large for 16 bits, and must be rounded anew in 64.
inline constexpr std::int16_t escape_code = std::numeric_limits<std::int16_t>::min();

/// A training row as partitions move it and histograms read it.
struct alignas(8) Record {
  std::uint32_t row;
  std::int16_t gradient;
  std::uint16_t hessian;
};

/// What rounding took from a row, in 2^-15 of a unit. Adding it back makes a leaf's sums precise.
struct alignas(4) Remainder {
  std::int16_t gradient;
  std::int16_t hessian;
};

template <class Int>
struct Rounded {
  Int whole;
  std::int16_t remainder;
};

/// Rounds to 2^-15 and then to 1, each time up with the chance that makes the mean exact.
template <class Int>
LOCKSTEP_SHARED Rounded<Int> round_randomly(float units, std::uint32_t random) {
  constexpr std::int32_t steps = 1 << rounded_bits;
  const float scaled = units * steps;
  const auto truncated = static_cast<Int>(scaled);
  const Int below = truncated - (static_cast<float>(truncated) > scaled ? 1 : 0);
  const float chance =
      (static_cast<float>(static_cast<std::int32_t>(random >> rounded_bits)) + 0.5F) * 0x1p-17F;
  const Int fine = below + (chance < scaled - static_cast<float>(below) ? 1 : 0);
  const Int whole = (fine + static_cast<std::int32_t>(random % steps)) >> rounded_bits;
  return {whole, static_cast<std::int16_t>(fine - whole * steps)};
}

struct RoundedRow {
  Sums sums;
  Remainder remainder;
};

/// How one tree rounds its rows.
struct Rounding {
  Gradient scale;  ///< Powers of two: units in a gradient of 1.
  RandomBits key;
  std::uint32_t first_row;  ///< This rank's, among all ranks' rows.

  [[nodiscard]] LOCKSTEP_SHARED bool fits(Gradient value) const {
    return greater(std::abs(value.gradient * scale.gradient), value.hessian * scale.hessian) <
           (1 << rounded_bits) - 1;
  }

  /// Int may be 32 bits wide only if the value fits; either width gives the same result.
  template <class Int>
  [[nodiscard]] LOCKSTEP_SHARED RoundedRow round(Gradient value, std::uint32_t row) const {
    const auto g = round_randomly<Int>(value.gradient * scale.gradient, keyed_bits(key, first_row + row, 1));
    const auto h = round_randomly<Int>(value.hessian * scale.hessian, keyed_bits(key, first_row + row, 2));
    return {{g.whole, h.whole, 1}, {g.remainder, h.remainder}};
  }
};

/// The binary exponents of one tree's gradients [0] and Hessians [1], from which it takes its scales.
struct Magnitudes {
  static constexpr int exponents = 256;
  static constexpr Index sampled_rows = 2048;

  /// Biased as in a float. A value just under a power of two counts as above it, so that it will fit.
  LOCKSTEP_SHARED static std::int32_t exponent(float value) {
    return static_cast<std::int32_t>(std::bit_cast<std::uint32_t>(std::abs(value) * 1.0001F) >> 23);
  }
  /// Odd, so that it does not fall in step with alternating rows.
  LOCKSTEP_SHARED static std::uint32_t stride(Index rows) {
    return static_cast<std::uint32_t>(rows / sampled_rows | 1);
  }

  std::int32_t* largest;  ///< [2], over all rows.
  std::int32_t* counts;   ///< [2][exponents], over the rows whose global number the stride divides.

  /// Where in `counts` a sampled row is counted.
  LOCKSTEP_SHARED static std::array<int, 2> places(Gradient value) {
    return {exponent(value.gradient), exponents + exponent(value.hessian)};
  }
};

}  // namespace lockstep::ops
