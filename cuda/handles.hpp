// Error checking, and owners for the CUDA runtime's handles.
#pragma once

#include <cuda_runtime_api.h>

#include <memory>

#include "core/text.hpp"

namespace lockstep::ops::cuda {

inline constexpr const char* fork_advice =
    "CUDA cannot be used in a process forked from one that started it; use the CPU, or exec";

inline void check(cudaError_t status, const char* doing) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // so that a later launch does not report it again
  if (status == cudaErrorInitializationError)
    fail(ErrorCode::backend_unavailable, "CUDA does not start. ", fork_advice);
  fail(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::backend_failure,
       "CUDA failed while ", doing, ": ", cudaGetErrorString(status));
}

template <class Handle, auto Destroy>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, std::integral_constant<decltype(Destroy), Destroy>>;

using Stream = Owned<cudaStream_t, cudaStreamDestroy>;
using Event = Owned<cudaEvent_t, cudaEventDestroy>;
using Graph = Owned<cudaGraph_t, cudaGraphDestroy>;
using GraphExecutable = Owned<cudaGraphExec_t, cudaGraphExecDestroy>;
using MemoryPool = Owned<cudaMemPool_t, cudaMemPoolDestroy>;
using PinnedMemory = Owned<void*, cudaFreeHost>;
using DeviceMemory = Owned<void*, cudaFree>;

/// Wraps the handle that create(&handle, arguments...) makes.
template <class Owner, class Create, class... Arguments>
Owner make(const char* doing, const Create& create, Arguments... arguments) {
  typename Owner::pointer handle = nullptr;
  check(create(&handle, arguments...), doing);
  return Owner(handle);
}

/// Makes a GPU this thread's current one while it lives.
class CurrentDevice {
 public:
  explicit CurrentDevice(int device) {
    cudaGetDevice(&previous_);
    check(cudaSetDevice(device), "selecting the GPU");
    if (previous_ == device) previous_ = -1;
  }
  CurrentDevice(const CurrentDevice&) = delete;
  CurrentDevice& operator=(const CurrentDevice&) = delete;
  ~CurrentDevice() {
    if (previous_ >= 0) cudaSetDevice(previous_);
  }

 private:
  int previous_ = -1;
};

}  // namespace lockstep::ops::cuda
