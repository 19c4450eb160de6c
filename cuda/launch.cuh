// Launching kernels, and the warp-wide steps that they share.
#pragma once

#include <cooperative_groups/reduce.h>

#include <algorithm>
#include <array>

#include "cuda/backend.hpp"
#include "ops/shared.hpp"

namespace lockstep::ops::cuda {

inline constexpr int warp_size = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFF;

struct Grid {
  Index blocks;
  int threads;
  int layers = 1;  ///< gridDim.y
  int shared_bytes = 0;
  bool cooperative = false;  ///< Whether the blocks wait for each other, and so must all run at once.
  int cluster = 1;           ///< Blocks that share their shared memory, from Hopper on.
};

/// Every kernel calls this before it touches memory. From Hopper on, a kernel is scheduled while the one
/// before still runs, and waits here for that one's results.
__device__ __forceinline__ void await_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

template <class... Parameters>
void launch(CudaBackend& backend, void (*kernel)(Parameters...), const Grid& grid,
            std::type_identity_t<Parameters>... arguments) {
  if (grid.blocks == 0) return;
  if (grid.shared_bytes > 0) {
    // The same value every time, since other threads' contexts share the attribute.
    cudaFuncAttributes attributes{};
    check(cudaFuncGetAttributes(&attributes, kernel), "preparing a kernel");
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               backend.gpu().shared_bytes - static_cast<int>(attributes.sharedSizeBytes)),
          "preparing a kernel");
  }
  std::array<cudaLaunchAttribute, 2> manners{};
  unsigned count = 0;
  if (grid.cooperative) {
    manners[count].id = cudaLaunchAttributeCooperative;
    manners[count++].val.cooperative = 1;
  } else if (backend.gpu().overlaps_launches) {
    manners[count].id = cudaLaunchAttributeProgrammaticStreamSerialization;
    manners[count++].val.programmaticStreamSerializationAllowed = 1;
  }
  if (grid.cluster > 1) {
    manners[count].id = cudaLaunchAttributeClusterDimension;
    manners[count++].val.clusterDim = {static_cast<unsigned>(grid.cluster), 1, 1};
  }
  const cudaLaunchConfig_t configuration{dim3(static_cast<unsigned>(grid.blocks), grid.layers),
                                         dim3(grid.threads),
                                         static_cast<std::size_t>(grid.shared_bytes),
                                         backend.stream(),
                                         manners.data(),
                                         count};
  check(cudaLaunchKernelEx(&configuration, kernel, arguments...), "launching a kernel");
}

/// Blocks for `items` at `per_block` each, but no more than `per_multiprocessor` on each over all layers.
inline Index blocks_for(const CudaBackend& backend, Index items, Index per_block, int per_multiprocessor,
                        int layers = 1) {
  return std::min(divide_up(items, per_block),
                  std::max<Index>(1, backend.gpu().multiprocessors * per_multiprocessor / layers));
}

__device__ __forceinline__ int lane_index() { return threadIdx.x % warp_size; }
__device__ __forceinline__ int warp_index() { return threadIdx.x / warp_size; }
__device__ __forceinline__ int lanes_before(unsigned ballot) {
  return __popc(ballot & ((1U << lane_index()) - 1));
}

/// A place in shared memory as its 32-bit address. Inner loops use it where the compiler, given a pointer,
/// works out the whole address anew at each use.
class SharedAddress {
 public:
  SharedAddress() = default;
  /// The whole warp calls this. The shuffle changes nothing, but hides where the value came from.
  __device__ explicit SharedAddress(const void* pointer)
      : address_(__shfl_sync(whole_warp, static_cast<unsigned>(__cvta_generic_to_shared(pointer)),
                             lane_index())) {}

  template <class T>
  __device__ T* at(unsigned bytes) const {
    return static_cast<T*>(__cvta_shared_to_generic(address_ + bytes));
  }

 private:
  unsigned address_;
};

/// The value that lane `source` holds, of any plain type.
template <class T>
__device__ __forceinline__ T shuffle(const T& value, int source) {
  std::array<unsigned, sizeof(T) / 4> words;
  memcpy(&words, &value, sizeof(T));
  for (unsigned& word : words) word = __shfl_sync(whole_warp, word, source);
  T result;
  memcpy(&result, &words, sizeof(T));
  return result;
}

/// Every lane gets the result.
template <class T, class Combine>
__device__ __forceinline__ T warp_reduce(T value, const Combine& combine) {
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    value = combine(value, shuffle(value, lane_index() ^ distance));
  return value;
}

template <class T>
__device__ __forceinline__ T warp_sum(const T& value) {
  return warp_reduce(value, [](const T& a, const T& b) { return a + b; });
}

// From Ampere on, these 32-bit reductions are one instruction each.

__device__ __forceinline__ int warp_sum(int value) {
  namespace cg = cooperative_groups;
  return cg::reduce(cg::tiled_partition<warp_size>(cg::this_thread_block()), value, cg::plus<int>());
}

__device__ __forceinline__ std::uint32_t warp_max(std::uint32_t value) {
  namespace cg = cooperative_groups;
  return cg::reduce(cg::tiled_partition<warp_size>(cg::this_thread_block()), value,
                    cg::greater<std::uint32_t>());
}

__device__ __forceinline__ std::uint64_t warp_max(std::uint64_t value) {
  const std::uint32_t high = warp_max(static_cast<std::uint32_t>(value >> 32));
  return std::uint64_t{high} << 32 | warp_max(value >> 32 == high ? static_cast<std::uint32_t>(value) : 0);
}

/// The sum over this lane and those before it.
template <class T>
__device__ __forceinline__ T warp_running_sum(T value) {
  for (int distance = 1; distance < warp_size; distance *= 2) {
    const T earlier = shuffle(value, lane_index() - distance);
    if (lane_index() >= distance) value = value + earlier;
  }
  return value;
}

}  // namespace lockstep::ops::cuda
