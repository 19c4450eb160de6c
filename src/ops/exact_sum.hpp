#pragma once

#include <array>

#include "ops/shared.hpp"

namespace lockstep::ops {

/// A sum of up to 2^31 finite doubles that is the same in any order.
///
/// Terms are cut into 32-bit digits at fixed places, and the four places from the highest term's down are
/// summed as integers, with no carries. That keeps at least 84 bits below the largest term.
class ExactSum {
 public:
  ExactSum() = default;

  LOCKSTEP_SHARED explicit ExactSum(double term) {
    const auto bits = std::bit_cast<std::uint64_t>(term);
    const auto field = static_cast<int>(bits >> 52 & 0x7FF);
    const std::uint64_t mantissa = (bits << 12 >> 12) | (field != 0 ? std::uint64_t{1} << 52 : 0);
    const int exponent = greater(field, 1);  // |term| = mantissa * 2^(exponent - 1075)
    const int shift = exponent % digit_bits;
    const std::uint64_t upper = mantissa >> (digit_bits - shift);
    const std::int64_t sign = bits >> 63 != 0 ? -1 : 1;
    place_ = exponent / digit_bits;
    digits_ = {sign * static_cast<std::int64_t>(upper >> digit_bits),
               sign * static_cast<std::uint32_t>(upper), sign * static_cast<std::uint32_t>(mantissa << shift),
               0};
  }

  LOCKSTEP_SHARED void merge(ExactSum other) {
    raise_to(other.place_);
    other.raise_to(place_);
    for (int i = 0; i < places; ++i) digits_[i] += other.digits_[i];
  }

  [[nodiscard]] LOCKSTEP_SHARED double value() const {
    double sum = 0;
    for (int i = 0; i < places; ++i) sum = sum * 0x1p32 + static_cast<double>(digits_[i]);
    return std::ldexp(sum, static_cast<int>(place_ - 1) * digit_bits - 1075);
  }

 private:
  static constexpr int digit_bits = 32;
  static constexpr int places = 4;

  LOCKSTEP_SHARED void raise_to(std::int64_t place) {
    for (std::int64_t step = lesser<std::int64_t>(place - place_, places); step > 0; --step) {
      digits_ = {0, digits_[0], digits_[1], digits_[2]};
    }
    place_ = greater(place_, place);
  }

  std::array<std::int64_t, places> digits_{};  // the highest first
  std::int64_t place_ = 0;                     // of digits_[2]
};

}  // namespace lockstep::ops
