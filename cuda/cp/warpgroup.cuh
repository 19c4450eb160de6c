// Hopper's form of the product in mma.cuh, for floats: four warps multiply their 16 rows each by all the
// tiles of factors at once, at three times the rate. The tensor's entries and the results lie in the same
// registers as there. The factors are read from shared memory, as [tile][high, low][term][lane].
#pragma once

#include "cuda/mma.cuh"

namespace lockstep::ops::cuda {

template <class T, int Tiles>
inline constexpr bool uses_warpgroups =
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
    sizeof(T) == 4 && Tiles >= 4;
#else
    false;
#endif

/// The tensor cores read shared memory by another route than threads write it. Call before the barrier.
__device__ inline void publish_to_tensor_cores() {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)

#define LOCKSTEP_TILE(t) "+f"(tiles[t][0]), "+f"(tiles[t][1]), "+f"(tiles[t][2]), "+f"(tiles[t][3])
#define LOCKSTEP_OPERANDS "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(factors), "n"(int{Adds})

/// Starts tiles = entries * factors, plus the tiles if `Adds`.
template <bool Adds>
__device__ void start_product(float (&tiles)[4][4], const unsigned (&a)[4], std::uint64_t factors) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n32k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15}, {%16, %17, %18, %19}, %20, "
      "%21, 1, 1;"
      : LOCKSTEP_TILE(0), LOCKSTEP_TILE(1), LOCKSTEP_TILE(2), LOCKSTEP_TILE(3)
      : LOCKSTEP_OPERANDS);
}

template <bool Adds>
__device__ void start_product(float (&tiles)[8][4], const unsigned (&a)[4], std::uint64_t factors) {
  asm volatile(
      "wgmma.mma_async.sync.aligned.m64n64k8.f32.tf32.tf32 "
      "{%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, "
      "%16, %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31}, {%32, %33, %34, "
      "%35}, %36, %37, 1, 1;"
      : LOCKSTEP_TILE(0), LOCKSTEP_TILE(1), LOCKSTEP_TILE(2), LOCKSTEP_TILE(3), LOCKSTEP_TILE(4),
        LOCKSTEP_TILE(5), LOCKSTEP_TILE(6), LOCKSTEP_TILE(7)
      : LOCKSTEP_OPERANDS);
}

#undef LOCKSTEP_TILE
#undef LOCKSTEP_OPERANDS

#endif

template <int Tiles>
__device__ void multiply_as_warpgroup(float (&sums)[Tiles][4], const float (&upper)[4],
                                      const float (&lower)[4], const void* factors) {
#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
  // A descriptor counts 16 bytes: the address, 128 bytes to the next four terms, and 1,024 to the next tile.
  const std::uint64_t high =
      (__cvta_generic_to_shared(factors) >> 4 & 0x3FFF) | std::uint64_t{8} << 16 | std::uint64_t{64} << 32;
  const std::uint64_t low = high + 32;
  constexpr int second_pair = 16;
  unsigned whole[2][4];
  unsigned rest[2][4];
  for (int pair = 0; pair < 2; ++pair) {
    for (int i = 0; i < 4; ++i) {
      const float value = (i % 2 == 0 ? upper : lower)[2 * pair + i / 2];
      whole[pair][i] = __float_as_uint(value);
      rest[pair][i] = __float_as_uint(value - tf32_part(value));
      asm volatile("" : "+r"(whole[pair][i]), "+r"(rest[pair][i]));  // in their registers before the fence
    }
  }
  float tiles[Tiles][4];  // the first product overwrites them
  for (auto& tile : tiles) {
    for (float& sum : tile) asm volatile("" : "=f"(sum));
  }
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
  start_product<false>(tiles, rest[0], high);
  start_product<true>(tiles, rest[1], high + second_pair);
  start_product<true>(tiles, whole[0], low);
  start_product<true>(tiles, whole[1], low + second_pair);
  start_product<true>(tiles, whole[0], high);
  start_product<true>(tiles, whole[1], high + second_pair);
  asm volatile("wgmma.commit_group.sync.aligned;\nwgmma.wait_group.sync.aligned 0;" ::: "memory");
  for (int tile = 0; tile < Tiles; ++tile) {
    for (int i = 0; i < 4; ++i) {
      asm volatile("" : "+f"(tiles[tile][i]));  // not read before the wait
      sums[tile][i] += tiles[tile][i];
    }
  }
#endif
}

}  // namespace lockstep::ops::cuda
