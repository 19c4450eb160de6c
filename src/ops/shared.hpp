// The ground rules for code that both the host and the GPU compile.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "lockstep/api.hpp"

#if defined(__CUDACC__)
#define LOCKSTEP_SHARED __host__ __device__ __forceinline__
#define LOCKSTEP_UNROLL _Pragma("unroll")
/// Before a loop whose loads a GPU thread should have in flight together.
#define LOCKSTEP_OVERLAP _Pragma("unroll 8")
#else
#define LOCKSTEP_SHARED inline __attribute__((always_inline))
#define LOCKSTEP_UNROLL _Pragma("GCC unroll 16")
#define LOCKSTEP_OVERLAP
#endif

namespace lockstep::ops {

inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
inline constexpr double infinity = std::numeric_limits<double>::infinity();

// By value, unlike the standard's, so that device code can pass them constants.
template <class T>
LOCKSTEP_SHARED constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
LOCKSTEP_SHARED constexpr T greater(T a, T b) {
  return a < b ? b : a;
}
template <class T>
LOCKSTEP_SHARED constexpr T clamped(T value, T low, T high) {
  return lesser(greater(value, low), high);
}

LOCKSTEP_SHARED constexpr Index divide_up(Index a, Index b) { return (a + b - 1) / b; }

/// The first of [begin, end) for which `reached` holds, given that it holds from there on; or `end`.
template <class Int, class Predicate>
LOCKSTEP_SHARED Int first_where(Int begin, Int end, const Predicate& reached) {
  if (begin >= end) return end;
  // The trip count depends on the length alone, so the loop needs no unpredictable branch.
  for (Int length = end - begin; length > 1; length -= length / 2) {
    begin += length / 2 & (static_cast<Int>(reached(begin + length / 2 - 1)) - 1);
  }
  return begin + (reached(begin) ? 0 : 1);
}

struct Run {
  Index begin;
  Index end;
};

/// The stretch of an ascending sequence whose items equal item `at`, in time logarithmic in its length.
template <class Sequence>
LOCKSTEP_SHARED Run run_around(const Sequence& items, Index size, Index at) {
  const auto item = items[at];
  Index below = 1;
  while (at - below >= 0 && items[at - below] == item) below *= 2;
  Index above = 1;
  while (at + above < size && items[at + above] == item) above *= 2;
  return {first_where(greater<Index>(at - below + 1, 0), at, [&](Index i) { return items[i] == item; }),
          first_where(at + 1, lesser(at + above, size), [&](Index i) { return items[i] != item; })};
}

inline constexpr std::uint64_t key_of_nan = ~std::uint64_t{0};

/// An integer that sorts as the number does. The zeros share a key, no key is 0, and NaN comes last.
LOCKSTEP_SHARED std::uint64_t sort_key(double value) {
  if (std::isnan(value)) return key_of_nan;
  const auto bits = std::bit_cast<std::uint64_t>(value == 0 ? 0.0 : value);
  return bits >> 63 != 0 ? ~bits : bits | std::uint64_t{1} << 63;
}

LOCKSTEP_SHARED double value_of_key(std::uint64_t key) {
  return std::bit_cast<double>(key >> 63 != 0 ? key ^ std::uint64_t{1} << 63 : ~key);
}

/// Reads a small aligned struct with one instruction, where nvcc would read it member by member.
template <class T>
LOCKSTEP_SHARED T load_whole(const T* source) {
#if defined(__CUDA_ARCH__)
  using Words = std::conditional_t<sizeof(T) == 16, uint4, uint2>;
  static_assert(alignof(T) == sizeof(Words));
  return std::bit_cast<T>(*reinterpret_cast<const Words*>(source));
#else
  return *source;
#endif
}

// Atomics are for integers alone, whose sums do not depend on the order.

/// Returns the value before.
template <class Int>
LOCKSTEP_SHARED Int atomic_add(Int* target, Int amount) {
#if defined(__CUDA_ARCH__)
  using Word = std::conditional_t<sizeof(Int) == 8, unsigned long long, unsigned>;
  return static_cast<Int>(atomicAdd(reinterpret_cast<Word*>(target), static_cast<Word>(amount)));
#else
  return __atomic_fetch_add(target, amount, __ATOMIC_RELAXED);
#endif
}

/// Reads what other threads may be writing. On the GPU the value may be out of date.
template <class Int>
LOCKSTEP_SHARED Int peek(const Int* source) {
#if defined(__CUDA_ARCH__)
  return *source;
#else
  return __atomic_load_n(source, __ATOMIC_RELAXED);
#endif
}

LOCKSTEP_SHARED void atomic_raise(std::uint64_t* target, std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  if (peek(target) < value) atomicMax(reinterpret_cast<unsigned long long*>(target), value);
#else
  for (std::uint64_t seen = peek(target); seen < value;)
    seen = __sync_val_compare_and_swap(target, seen, value);
#endif
}

/// Writes `value` if the target is zero, and returns the value before.
LOCKSTEP_SHARED std::uint64_t atomic_claim(std::uint64_t* target, std::uint64_t value) {
#if defined(__CUDA_ARCH__)
  return atomicCAS(reinterpret_cast<unsigned long long*>(target), 0, value);
#else
  return __sync_val_compare_and_swap(target, 0, value);
#endif
}

}  // namespace lockstep::ops
