// The common operations, and the kernels that the backend itself needs.
#include "cuda/generic.cuh"
#include "cuda/kernels.hpp"
#include "ops/common.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::common>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops

namespace lockstep::ops::cuda {
namespace {

/// One warp.
__global__ void condition_kernel(cudaGraphConditionalHandle condition, const std::int32_t* flags, int count) {
  await_previous_kernel();
  bool any = false;
  for (int i = threadIdx.x; i < count; i += warp_size) any |= flags[i] != 0;
  any = __any_sync(whole_warp, any);
  if (threadIdx.x == 0) cudaGraphSetConditional(condition, any);
}

}  // namespace

void CudaBackend::set_condition(cudaGraphConditionalHandle condition, const std::int32_t* flags, int count) {
  launch(*this, condition_kernel, {1, warp_size}, condition, flags, count);
}

cudaError_t probe_kernels(int& architecture) {
  cudaFuncAttributes attributes{};
  const cudaError_t status = cudaFuncGetAttributes(&attributes, map_kernel<ApplyLink>);
  architecture = attributes.ptxVersion;
  return status;
}

}  // namespace lockstep::ops::cuda
