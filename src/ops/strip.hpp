#pragma once

#include <array>

#include "ops/shared.hpp"

namespace lockstep::ops {

inline constexpr int strip = 4;

LOCKSTEP_SHARED constexpr int whole_strips(int n) { return (n + strip - 1) / strip * strip; }

/// Four doubles that are worked on together: one vector on a CPU, and one thread's share on a GPU.
struct alignas(16) [[gnu::may_alias]] Strip {
  std::array<double, strip> values;

  LOCKSTEP_SHARED static Strip& at(double* first) { return *reinterpret_cast<Strip*>(first); }
  LOCKSTEP_SHARED static Strip at(const double* first) { return *reinterpret_cast<const Strip*>(first); }

  /// Fused where the hardware does that, so it is not for results that must have the same bits on every
  /// backend.
  LOCKSTEP_SHARED void add(double multiple, const Strip other) {
    Strip sum = *this;
    for (int j = 0; j < strip; ++j) {
#if defined(__CUDA_ARCH__) || defined(__FP_FAST_FMA)
      sum.values[j] = std::fma(multiple, other.values[j], sum.values[j]);
#else
      sum.values[j] += multiple * other.values[j];
#endif
    }
    *this = sum;
  }
};

}  // namespace lockstep::ops
