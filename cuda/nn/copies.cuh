// Copies from global to shared memory that do not hold up the thread, from Ampere on.
#pragma once

#include "cuda/launch.cuh"

namespace lockstep::ops::cuda {

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return static_cast<unsigned>(__cvta_generic_to_shared(pointer));
}

/// 16 bytes, or zeros where they are not `real`.
__device__ __forceinline__ void start_copy(void* to, const void* from, bool real = true) {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(shared_address(to)), "l"(from),
               "r"(real ? 16 : 0)
               : "memory");
#else
  *static_cast<uint4*>(to) = real ? *static_cast<const uint4*>(from) : uint4{};
#endif
}

/// Closes a group of copies.
__device__ __forceinline__ void commit_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.commit_group;" ::: "memory");
#endif
}

/// Waits for all but this thread's latest groups.
template <int Latest>
__device__ __forceinline__ void await_copies() {
#if __CUDA_ARCH__ >= 800
  asm volatile("cp.async.wait_group %0;" ::"n"(Latest) : "memory");
#endif
}

}  // namespace lockstep::ops::cuda
