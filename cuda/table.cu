// The operation table, which instantiates every generic kernel.
#include "cuda/generic.cuh"
#include "cuda/kernels.hpp"
#include "ops/table.hpp"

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

void CudaBackend::run(std::size_t operation, const void* arguments) {
  static const auto table = make_table<CudaBackend>(Operations{});
  table.at(operation)(*this, arguments);
}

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
