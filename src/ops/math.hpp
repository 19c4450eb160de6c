// exp and log from + - * / alone, which every backend rounds alike. The platforms' own differ in the last
// bit.
#pragma once

#include <type_traits>

#include "ops/shared.hpp"

namespace lockstep::ops {

inline constexpr double ln2_high = 0.693145751953125;  // short, so that k * ln2_high is exact
inline constexpr double ln2_low = 1.42860682030941723212e-6;

LOCKSTEP_SHARED double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<std::uint64_t>(exponent + 1023) << 52);
}

/// 1/N! + r/(N+1)! + ... + r^(Last-N)/Last!
template <int N, int Last, class T>
LOCKSTEP_SHARED T taylor_tail(T r) {
  constexpr auto coefficient = [] {
    double factorial = 1;
    for (int i = 2; i <= N; ++i) factorial *= i;
    return static_cast<T>(1 / factorial);
  }();
  if constexpr (N == Last) {
    return coefficient;
  } else {
    return coefficient + r * taylor_tail<N + 1, Last>(r);
  }
}

/// e^x = 2^k e^r with |r| <= ln(2)/2, to 2 ulp. It saturates at the ends of the normal numbers.
template <class T>
LOCKSTEP_SHARED T exp(T x) {
  constexpr bool single = std::is_same_v<T, float>;
  using Bits = std::conditional_t<single, std::uint32_t, std::uint64_t>;
  constexpr int mantissa = single ? 23 : 52;
  // Adding 1.5 * 2^mantissa rounds to an integer, and leaves that integer in the low bits.
  constexpr T rounder = T{3} * static_cast<T>(Bits{1} << (mantissa - 1));
  x = clamped<T>(x, single ? -87 : -708, single ? 88 : 709);
  const T shifted = x * static_cast<T>(1.44269504088896340736) + rounder;
  const T k = shifted - rounder;
  const T r = (x - k * static_cast<T>(ln2_high)) - k * static_cast<T>(ln2_low);
  const T two_to_k = std::bit_cast<T>((std::bit_cast<Bits>(shifted) << mantissa) + std::bit_cast<Bits>(T{1}));
  constexpr int degree = single ? 7 : 13;
  return taylor_tail<0, degree>(r) * two_to_k;
}

/// ln(x) = k ln(2) + 2 atanh(s) for x = 2^k m and s = (m - 1) / (m + 1), to 2 ulp. x is positive and normal.
LOCKSTEP_SHARED double log(double x) {
  const auto k = static_cast<int>(std::bit_cast<std::uint64_t>(x * 1.41421356237309504880) >> 52) - 1023;
  const double m = x * power_of_two(-k);
  const double s = (m - 1) / (m + 1);
  double series = 0;
  LOCKSTEP_UNROLL
  for (int n = 21; n > 1; n -= 2) series = (series + 1.0 / n) * (s * s);
  return k * ln2_high + (2 * s + (2 * s * series + k * ln2_low));
}

/// ln(1 + e^x). Dividing by what the addition really added keeps tiny values precise.
LOCKSTEP_SHARED double softplus(double x) {
  const double small = exp(-std::abs(x));
  const double sum = 1 + small;
  return greater(x, 0.0) + (sum == 1 ? small : log(sum) * (small / (sum - 1)));
}

LOCKSTEP_SHARED double sigmoid(double x) {
  const double small = exp(-std::abs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

/// The slope of log_gamma, for x > 0: the asymptotic series, after psi(x) = psi(x + 1) - 1 / x.
LOCKSTEP_SHARED double digamma(double x) {
  double below = 0;
  for (; x < 12; x += 1) below += 1 / x;
  const double s = 1 / (x * x);
  const double series =
      1 / 12. - s * (1 / 120. - s * (1 / 252. - s * (1 / 240. - s * (1 / 132. - s * 691 / 32760.))));
  return log(x) - 0.5 / x - s * series - below;
}

inline constexpr double log_two_pi = 1.83787706640934548356;

/// ln Gamma(x) for x > 0: Stirling's series, after Gamma(x) = Gamma(x + 1) / x.
LOCKSTEP_SHARED double log_gamma(double x) {
  double below = 1;
  for (; x < 12; x += 1) below *= x;
  const double s = 1 / (x * x);
  const double series =
      1 / 12. - s * (1 / 360. - s * (1 / 1260. - s * (1 / 1680. - s * (1 / 1188. - s * 691 / 360360.))));
  return (x - 0.5) * log(x) - x + 0.5 * log_two_pi + series / x - log(below);
}

}  // namespace lockstep::ops
