// U in registers, as the tensor cores' large operand, with the sequences as columns.
//
// A warp has 16 units' rows for all three gates. Lane 4 g + t gets the sums of units 2g and 2g + 1, for the
// t-th sequence or two. S is the kernel's Shape.
#pragma once

#include "cuda/gru/walkers.cuh"

namespace lockstep::ops::cuda {

inline constexpr int chunk_units = 32;
inline constexpr int tile_units = 16;

/// A warp's part of U or its transpose. A lane has terms 8t to 8t + 7 of each chunk, for its two units.
template <class S>
class Weights {
 public:
  /// The loads pass the nearest cache, since they come before the wait for the previous kernel.
  __device__ Weights(const float* u, int width, int unit, int first_term) {
#pragma unroll
    for (int gate = 0; gate < 3; ++gate) {
#pragma unroll
      for (int chunk = 0; chunk < S::chunks; ++chunk) {
        const int term = first_term + chunk * chunk_units + lane_index() % 4 * 8;
        const auto pair = [&](int row, int column) {
          const auto* place = reinterpret_cast<const float2*>(u + (gate * width + row) * width + column);
          return unit < width && term < width ? __ldcg(place) : float2{};
        };
#pragma unroll
        for (int k = 0; k < 8; k += 2) {
          constexpr bool turns = S::Walker::transposed;
          const float2 a = turns ? pair(term + k, unit) : pair(unit, term + k);
          const float2 b = turns ? pair(term + k + 1, unit) : pair(unit + 1, term + k);
          words_[gate][chunk][k] = UnitPair{a.x, turns ? b.x : a.y}.halves();
          words_[gate][chunk][k + 1] = UnitPair{turns ? a.y : b.x, b.y}.halves();
        }
      }
    }
  }

  /// `halves` starts at this warp's first chunk. With one sequence to a lane, odd columns repeat the even.
  __device__ __forceinline__ void multiply(const uint4* halves, float (&sums)[3][4]) const {
    halves += lane_index() / 4 * S::columns / 2 * 4 + lane_index() % 4;
#pragma unroll
    for (int chunk = 0; chunk < S::chunks; ++chunk) {
      uint4 terms[3];
      for (int gate = 0; gate < 3; ++gate)
        terms[gate] = halves[chunk * S::chunk_size + gate % S::Walker::planes * S::sequences * 4];
      for (int gate = 0; gate < 3; ++gate) add(sums[gate], words_[gate][chunk], terms[gate].x, terms[gate].y);
      for (int gate = 0; gate < 3; ++gate)
        add(sums[gate], words_[gate][chunk] + 4, terms[gate].z, terms[gate].w);
    }
  }

 private:
  __device__ __forceinline__ static void add(float (&sums)[4], const unsigned* a, unsigned b0, unsigned b1) {
#if __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));
#endif
  }

  unsigned words_[3][S::chunks][8];
};

/// Leaves the whole sums with the first split.
template <class S>
__device__ __forceinline__ void join_splits(float (&sums)[3][4], float4* partial_sums) {
  const int split = threadIdx.x / S::walkers;
  float4* own = partial_sums + threadIdx.x % S::walkers;
  for (int gate = 0; gate < 3 && split > 0; ++gate)
    own[((split - 1) * 3 + gate) * S::walkers] = {sums[gate][0], sums[gate][1], sums[gate][2], sums[gate][3]};
  __syncthreads();
  if (split > 0) return;
#pragma unroll
  for (int i = 0; i < 3 * (S::splits - 1); ++i) {
    const auto part = std::bit_cast<std::array<float, 4>>(own[i * S::walkers]);
    for (int j = 0; j < 4; ++j) sums[i % 3][j] += part[j];
  }
}

}  // namespace lockstep::ops::cuda
