#pragma once

#include <array>

#include "ops/shared.hpp"

#if defined(__FMA__) && !defined(__CUDACC__)
#include <immintrin.h>
#endif

namespace lockstep::ops {

inline constexpr int strip = 4;

LOCKSTEP_SHARED constexpr int whole_strips(int n) { return (n + strip - 1) / strip * strip; }

/// Four doubles that are worked on together: one vector on a CPU, and one thread's share on a GPU.
struct alignas(16) [[gnu::may_alias]] Strip {
#if defined(__CUDACC__)
  std::array<double, strip> values;
#else
  using Vector [[gnu::vector_size(32), gnu::aligned(16)]] = double;
  Vector values;
#endif

  LOCKSTEP_SHARED static Strip& at(double* first) { return *reinterpret_cast<Strip*>(first); }
  LOCKSTEP_SHARED static const Strip& at(const double* first) {
    return *reinterpret_cast<const Strip*>(first);
  }

  /// f(0) to f(3).
  template <class F>
  LOCKSTEP_SHARED static Strip of(const F& f) {
    return {decltype(values){f(0), f(1), f(2), f(3)}};
  }
  LOCKSTEP_SHARED static Strip all(double value) { return {decltype(values){value, value, value, value}}; }

#if defined(__CUDACC__)
  LOCKSTEP_SHARED Strip operator+(const Strip& b) const {
    return of([&](int j) { return values[j] + b.values[j]; });
  }
  LOCKSTEP_SHARED Strip operator-(const Strip& b) const {
    return of([&](int j) { return values[j] - b.values[j]; });
  }
  LOCKSTEP_SHARED Strip operator*(const Strip& b) const {
    return of([&](int j) { return values[j] * b.values[j]; });
  }
#else
  LOCKSTEP_SHARED Strip operator+(const Strip& b) const { return {values + b.values}; }
  LOCKSTEP_SHARED Strip operator-(const Strip& b) const { return {values - b.values}; }
  LOCKSTEP_SHARED Strip operator*(const Strip& b) const { return {values * b.values}; }
#endif
  LOCKSTEP_SHARED void operator+=(const Strip& b) { *this = *this + b; }

  /// Fused where the hardware does that, so it is not for results that must have the same bits on every
  /// backend.
  LOCKSTEP_SHARED void add(double multiple, const Strip& other) {
#if defined(__CUDACC__)
    const Strip term = other;
    for (int j = 0; j < strip; ++j) values[j] = std::fma(multiple, term.values[j], values[j]);
#elif defined(__FMA__)
    values = _mm256_fmadd_pd(_mm256_set1_pd(multiple), other.values, values);
#else
    values += multiple * other.values;
#endif
  }
};

}  // namespace lockstep::ops
