// How the blocks that share a layer's units show each other a step's results. Each has two buffers for all
// the units in its shared memory, which steps use in turn, and writes its own slice.
//
// No buffer is overwritten too soon: a block can send step s + 2 only after it has received step s + 1 from
// all, which each sent after it had finished reading step s.
#pragma once

#include <cooperative_groups.h>

#include <cuda/atomic>
#include <cuda/ptx>

#include "cuda/nn/copies.cuh"

namespace lockstep::ops::cuda {

/// As __syncthreads, for warps that come from different code.
__device__ __forceinline__ void meet_block() { __barrier_sync(0); }

/// The blocks of a crew are next to each other in the grid.
struct Crews {
  int blocks;  ///< Of each.
  /// Null for clusters. Otherwise each crew has a counter, and two buffers through which its slices pass.
  unsigned* arrivals;
  uint4* mail;
};

/// Sizes count 16 bytes.
template <int Slice, int Buffer, bool Alone>
class Exchange {
 public:
  /// The block must have cleared the buffers.
  __device__ Exchange(const Crews& crews, uint4* buffers, std::uint64_t* barriers)
      : crews_(crews), buffers_(buffers), barriers_(barriers), rank_(Alone ? 0 : blockIdx.x % crews.blocks) {
    __syncthreads();
#if __CUDA_ARCH__ >= 900
    if (in_cluster()) {
      if (threadIdx.x < 2) ::cuda::ptx::mbarrier_init(barriers + threadIdx.x, 1);
      ::cuda::ptx::fence_proxy_async();
      cooperative_groups::this_cluster().sync();
    }
#endif
  }

  /// No block may leave while others still copy from it.
  __device__ void finish() const {
#if __CUDA_ARCH__ >= 900
    if (in_cluster()) cooperative_groups::this_cluster().sync();
#endif
  }

  __device__ int rank() const { return rank_; }
  __device__ uint4* buffer() const { return buffers_ + round_ % 2 * Buffer; }

  __device__ void send() const {
#if __CUDA_ARCH__ >= 900
    if (in_cluster()) return send_to_cluster();
#endif
    meet_block();
    if constexpr (!Alone) {
      for (int i = threadIdx.x; i < Slice; i += blockDim.x)
        mail()[rank() * Slice + i] = buffer()[rank() * Slice + i];
      __syncthreads();
      if (threadIdx.x == 0) arrivals().fetch_add(1, ::cuda::memory_order_release);
    }
  }

  /// Returns the whole buffer.
  __device__ const uint4* receive() {
    if (in_cluster()) {
#if __CUDA_ARCH__ >= 900
      while (!::cuda::ptx::mbarrier_try_wait_parity(barriers_ + round_ % 2, round_ / 2 % 2)) continue;
#endif
    } else if (!Alone) {
      const unsigned due = (round_ + 1) * crews_.blocks;
      while (threadIdx.x == 0 && static_cast<int>(arrivals().load(::cuda::memory_order_acquire) - due) < 0)
        continue;
      __syncthreads();
      for (int i = threadIdx.x; i < crews_.blocks * Slice; i += blockDim.x)
        start_copy(buffer() + i, mail() + i);
      commit_copies();
      await_copies<0>();
      __syncthreads();
    }
    return buffers_ + round_++ % 2 * Buffer;
  }

  static constexpr int counter_stride = 32;  // a cache line each

 private:
  __device__ bool in_cluster() const { return !Alone && crews_.arrivals == nullptr; }
  __device__ int crew() const { return (blockIdx.y * gridDim.x + blockIdx.x) / crews_.blocks; }
  __device__ uint4* mail() const { return crews_.mail + (2 * crew() + round_ % 2) * crews_.blocks * Slice; }
  __device__ auto arrivals() const {
    return ::cuda::atomic_ref<unsigned, ::cuda::thread_scope_device>(
        crews_.arrivals[crew() * counter_stride]);
  }

#if __CUDA_ARCH__ >= 900
  /// Each receiver's barrier counts the bytes that have come, so nothing waits for a fence.
  __device__ void send_to_cluster() const {
    constexpr int bytes = Slice * sizeof(uint4);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    __syncthreads();
    const unsigned barrier = shared_address(barriers_ + round_ % 2);
    const int other = lane_index() * (blockDim.x / warp_size) + warp_index();
    if (other == rank()) {
      asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier),
                   "r"((crews_.blocks - 1) * bytes)
                   : "memory");
    } else if (other < crews_.blocks) {
      asm volatile(
          "{ .reg .b32 to, done; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 done, %1, "
          "%2;\n"
          "cp.async.bulk.shared::cluster.shared::cta.mbarrier::complete_tx::bytes [to], [%0], %3, [done]; "
          "}" ::"r"(shared_address(buffer() + rank() * Slice)),
          "r"(barrier), "r"(other), "n"(bytes)
          : "memory");
    }
  }
#endif

  const Crews& crews_;
  uint4* buffers_;
  std::uint64_t* barriers_;
  int rank_;
  unsigned round_ = 0;
};

}  // namespace lockstep::ops::cuda
