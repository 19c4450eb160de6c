// What kernels of several families do with Highway's vectors.
#pragma once

#include <hwy/highway.h>

#include <numbers>

#include "ops/math.hpp"

namespace lockstep::ops::cpu {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
inline constexpr int lanes = hn::MaxLanes(hn::ScalableTag<T>());

template <class T>
struct FourOf {
  using Type [[gnu::vector_size(4 * sizeof(T)), gnu::aligned(1), gnu::may_alias]] = T;
};
template <class T>
using Four = typename FourOf<T>::Type;

/// Writes the transpose of the four rows that read(i, row) gives.
template <class T, class Read>
HWY_INLINE void turn_square(const Read& read, T* out, Index stride) {
  Four<T> rows[4];
  LOCKSTEP_UNROLL
  for (int i = 0; i < 4; ++i) read(i, rows[i]);
  const Four<T> even[2] = {__builtin_shufflevector(rows[0], rows[1], 0, 4, 2, 6),
                           __builtin_shufflevector(rows[2], rows[3], 0, 4, 2, 6)};
  const Four<T> odd[2] = {__builtin_shufflevector(rows[0], rows[1], 1, 5, 3, 7),
                          __builtin_shufflevector(rows[2], rows[3], 1, 5, 3, 7)};
  *reinterpret_cast<Four<T>*>(out) = __builtin_shufflevector(even[0], even[1], 0, 1, 4, 5);
  *reinterpret_cast<Four<T>*>(out + stride) = __builtin_shufflevector(odd[0], odd[1], 0, 1, 4, 5);
  *reinterpret_cast<Four<T>*>(out + 2 * stride) = __builtin_shufflevector(even[0], even[1], 2, 3, 6, 7);
  *reinterpret_cast<Four<T>*>(out + 3 * stride) = __builtin_shufflevector(odd[0], odd[1], 2, 3, 6, 7);
}

/// e^x = 2^k e^r, as ops::exp has it but fused and with no care for the ends of the range. Highway's takes
/// three times as long. Several vectors go in step, since each is one long chain.
template <class T, class Vector, int Count>
HWY_INLINE void exponentiate(const Vector (&x)[Count], Vector (&out)[Count]) {
  const hn::DFromV<Vector> tag;
  const hn::RebindToSigned<decltype(tag)> bits;
  constexpr int mantissa = std::numeric_limits<T>::digits - 1;
  constexpr int degree = sizeof(T) == 4 ? 6 : 12;
  const auto constant = [&](double value) HWY_ATTR { return hn::Set(tag, static_cast<T>(value)); };
  const Vector rounder = constant(1.5 * (std::int64_t{1} << mantissa));
  double factorial = 1;
  LOCKSTEP_UNROLL
  for (int n = 2; n <= degree; ++n) factorial *= n;
  Vector shifted[Count];
  Vector r[Count];
  LOCKSTEP_UNROLL
  for (int v = 0; v < Count; ++v) {
    shifted[v] = hn::MulAdd(x[v], constant(std::numbers::log2e), rounder);
    const Vector k = hn::Sub(shifted[v], rounder);
    r[v] = hn::NegMulAdd(k, constant(ln2_low), hn::NegMulAdd(k, constant(ln2_high), x[v]));
    out[v] = constant(1 / factorial);
  }
  LOCKSTEP_UNROLL
  for (int n = degree; n > 0; factorial /= n--) {
    LOCKSTEP_UNROLL
    for (int v = 0; v < Count; ++v) out[v] = hn::MulAdd(out[v], r[v], constant(n / factorial));
  }
  LOCKSTEP_UNROLL
  for (int v = 0; v < Count; ++v)
    out[v] = hn::BitCast(
        tag, hn::Add(hn::BitCast(bits, out[v]), hn::ShiftLeft<mantissa>(hn::BitCast(bits, shifted[v]))));
}

}  // namespace lockstep::ops::cpu
