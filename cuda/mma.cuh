// A warp's product of a 16 x 16 tile of the tensor and a 16 x 8 tile of factors, on the tensor cores.
//
// Lane 4 g + t holds the t-th four terms of the tensor's rows g and g + 8, the same terms of the factors'
// column g, and the results in those rows at columns 2t and 2t + 1. A sum does not mind which four those are,
// so the caller picks ones that load together.
#pragma once

#include "cuda/launch.cuh"

namespace lockstep::ops::cuda {

template <class T>
struct alignas(16) Four {
  T at[4];
};

/// What a lane needs of a tile of factors: 32 bytes for either type.
template <class T>
struct FactorTerms {
  Four<T> high;
};

/// A float is the sum of two TF32 numbers, and three products of those have a float's precision.
template <>
struct FactorTerms<float> {
  Four<float> high;
  Four<float> low;
};

/// What the tensor cores read of a float.
__device__ inline float tf32_part(float value) {
  return __uint_as_float(__float_as_uint(value) & 0xFFFFE000U);
}

__device__ inline FactorTerms<double> split(const Four<double>& terms) { return {terms}; }

__device__ inline FactorTerms<float> split(const Four<float>& terms) {
  FactorTerms<float> parts;
  for (int k = 0; k < 4; ++k) {
    // Rounded to nearest, so that the product of the two low parts, which is left out, has no bias.
    parts.high.at[k] = tf32_part(__uint_as_float(__float_as_uint(terms.at[k]) + 0x1000U));
    parts.low.at[k] = terms.at[k] - parts.high.at[k];
  }
  return parts;
}

/// The same layout without tensor cores, for Turing.
template <class T>
__device__ void multiply_by_shuffles(T (&sums)[4], const T (&upper)[4], const T (&lower)[4],
                                     const FactorTerms<T>& factors) {
  Four<T> whole = factors.high;
  if constexpr (sizeof(T) == 4) {
    for (int k = 0; k < 4; ++k) whole.at[k] += factors.low.at[k];
  }
  const int t = lane_index() % 4;
#pragma unroll 1
  for (int quarter = 0; quarter < 4; ++quarter) {
    for (int k = 0; k < 4; ++k) {
      const T rows[2] = {shuffle(upper[k], lane_index() - t + quarter),
                         shuffle(lower[k], lane_index() - t + quarter)};
      const T columns[2] = {shuffle(whole.at[k], 8 * t + quarter), shuffle(whole.at[k], 8 * t + 4 + quarter)};
      for (int i = 0; i < 4; ++i) sums[i] = fma(rows[i / 2], columns[i % 2], sums[i]);
    }
  }
}

__device__ inline void multiply_on_tensor_cores(float (&sums)[4], const float (&upper)[4],
                                                const float (&lower)[4], const FactorTerms<float>& factors) {
#if __CUDA_ARCH__ >= 800
  // The tensor cores truncate their sums, which over many terms would be a bias. So each tile starts from
  // zero.
  float tile[4] = {};
  const auto add = [&](float a0, float a1, float a2, float a3, float b0, float b1) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(tile[0]), "+f"(tile[1]), "+f"(tile[2]), "+f"(tile[3])
        : "r"(__float_as_uint(a0)), "r"(__float_as_uint(a1)), "r"(__float_as_uint(a2)),
          "r"(__float_as_uint(a3)), "r"(__float_as_uint(b0)), "r"(__float_as_uint(b1)));
  };
  const auto low = [](float value) { return value - tf32_part(value); };
  for (int k = 0; k < 4; k += 2) {
    add(low(upper[k]), low(lower[k]), low(upper[k + 1]), low(lower[k + 1]), factors.high.at[k],
        factors.high.at[k + 1]);
    add(upper[k], lower[k], upper[k + 1], lower[k + 1], factors.low.at[k], factors.low.at[k + 1]);
  }
  for (int k = 0; k < 4; k += 2)
    add(upper[k], lower[k], upper[k + 1], lower[k + 1], factors.high.at[k], factors.high.at[k + 1]);
  for (int i = 0; i < 4; ++i) sums[i] += tile[i];
#endif
}

__device__ inline void multiply_on_tensor_cores(double (&sums)[4], const double (&upper)[4],
                                                const double (&lower)[4],
                                                const FactorTerms<double>& factors) {
  for (int k = 0; k < 4; ++k) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(upper[k]), "d"(lower[k]), "d"(factors.high.at[k]));
#elif __CUDA_ARCH__ >= 800
    for (int half = 0; half < 2; ++half) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[2 * half]), "+d"(sums[2 * half + 1])
          : "d"(half == 0 ? upper[k] : lower[k]), "d"(factors.high.at[k]));
    }
#endif
  }
}

}  // namespace lockstep::ops::cuda
