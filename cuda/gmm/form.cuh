// The shapes in which a block of 8 warps does a lifted pass on the double-precision tensor cores. Features
// are never stored: a lane makes each from two entries of the tile, as the tensor cores take it.
#pragma once

#include "cuda/launch.cuh"
#include "ops/gmm/pass.hpp"

namespace lockstep::ops::cuda {

inline constexpr int tile_warps = 8;
inline constexpr int tile_threads = tile_warps * warp_size;

/// The thread's index, read anew. What follows from it is then not hoisted out of the loop over tiles, where
/// it would crowd the products' registers.
__device__ __forceinline__ int fresh_thread_index() {
  int index;
  asm volatile("mov.u32 %0, %%tid.x;" : "=r"(index));
  __builtin_assume(index >= 0 && index < tile_threads);
  return index;
}

/// For the log-densities, a warp takes its own Rows / 8 rows by `Across` tiles of 8 components. For the sums,
/// it takes all rows, and up to `Down` tiles of 16 features by up to 4 of components. `Blocks` share a
/// multiprocessor. A `Streamed` form reads uncorrelated cells from the data, and its tile has no z.
template <int Rows, int Across, int Down, int Blocks, bool TensorCores = true, bool Streamed = false>
struct Form {
  static constexpr int rows = Rows;
  static constexpr int lane_rows = Rows / tile_warps / 8;
  static constexpr int stride = Tiling{Rows}.stride();
  static constexpr int across = Across;
  static constexpr int down = Down;
  static constexpr int blocks = Blocks;
  static constexpr bool tensor_cores = TensorCores;
  static constexpr bool streamed = Streamed;

  /// The line of a tile at which the responsibilities begin.
  __device__ static int first_share(const Lifting& shape) { return Streamed ? 0 : shape.width() + 1; }
};

template <int Across, int Down, bool TensorCores = true>
using StreamedForm = Form<Tiling::streamed_rows, Across, Down, 1, TensorCores, true>;

/// sums (16 x 8) += a (16 x 8) b (8 x 8). Lane 4 g + t holds a at rows g and g + 8 of term t and then of term
/// t + 4; b at those terms of column g; and the sums at columns 2t and 2t + 1 of row g and then of row g + 8.
template <bool TensorCores>
__device__ __forceinline__ void multiply_add(double (&sums)[4], const double (&a)[4], double2 b) {
  if constexpr (TensorCores) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b.x), "d"(b.y));
#elif __CUDA_ARCH__ >= 800
    for (int i = 0; i < 4; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
          : "d"(a[i]), "d"(i < 2 ? b.x : b.y));
    }
#endif
  } else {
    const int t = lane_index() % 4;
#pragma unroll 1
    for (int term = 0; term < 4; ++term) {
      const double2 columns[2] = {shuffle(b, 8 * t + term), shuffle(b, 8 * t + 4 + term)};
      for (int half = 0; half < 2; ++half) {
        const double early = shuffle(a[half], lane_index() - t + term);
        const double late = shuffle(a[2 + half], lane_index() - t + term);
        for (int c = 0; c < 2; ++c)
          sums[2 * half + c] = fma(late, columns[c].y, fma(early, columns[c].x, sums[2 * half + c]));
      }
    }
  }
}

}  // namespace lockstep::ops::cuda
