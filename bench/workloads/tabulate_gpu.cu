// One thread computes one value.
#include <cuda_runtime.h>

#include <string>

#include "lockstep/error.hpp"
#include "workloads/blob_formulas.hpp"
#include "workloads/regression_formulas.hpp"
#include "workloads/tensor_formulas.hpp"

namespace lockstep::workloads {
namespace {

constexpr int block_threads = 256;

template <class T, class F>
__global__ void write_values(F formula, Index count, T* values) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) values[i] = formula(i);
}

void check(cudaError_t status) {
  if (status == cudaSuccess) return;
  throw Error(status == cudaErrorMemoryAllocation ? ErrorCode::out_of_memory : ErrorCode::backend_failure,
              std::string("generating a workload on the GPU: ") + cudaGetErrorString(status));
}

}  // namespace

std::shared_ptr<void> allocate_on_gpu(int gpu, Index bytes) {
  check(cudaSetDevice(gpu));
  void* memory = nullptr;
  check(cudaMalloc(&memory, bytes));
  return {memory, [](void* freed) { cudaFree(freed); }};
}

template <class F>
ArrayOf<F> tabulate_on_gpu(int gpu, Index count, const F& formula) {
  using T = std::invoke_result_t<F, Index>;
  const auto owner = std::static_pointer_cast<T>(allocate_on_gpu(gpu, count * sizeof(T)));
  const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
  write_values<<<blocks, block_threads>>>(formula, count, owner.get());
  check(cudaGetLastError());
  check(cudaDeviceSynchronize());
  return owner;
}

template ArrayOf<UniformValues<float>> tabulate_on_gpu(int, Index, const UniformValues<float>&);
template ArrayOf<UniformValues<double>> tabulate_on_gpu(int, Index, const UniformValues<double>&);
template ArrayOf<CountValues<float>> tabulate_on_gpu(int, Index, const CountValues<float>&);
template ArrayOf<CountValues<double>> tabulate_on_gpu(int, Index, const CountValues<double>&);
template ArrayOf<PlantedValues<float>> tabulate_on_gpu(int, Index, const PlantedValues<float>&);
template ArrayOf<PlantedValues<double>> tabulate_on_gpu(int, Index, const PlantedValues<double>&);
template ArrayOf<SkewedCoordinates> tabulate_on_gpu(int, Index, const SkewedCoordinates&);
template ArrayOf<CollinearFactor> tabulate_on_gpu(int, Index, const CollinearFactor&);
template ArrayOf<NormalValues> tabulate_on_gpu(int, Index, const NormalValues&);
template ArrayOf<BlobCells<float>> tabulate_on_gpu(int, Index, const BlobCells<float>&);
template ArrayOf<BlobCells<double>> tabulate_on_gpu(int, Index, const BlobCells<double>&);
template ArrayOf<PlantedCoefficients> tabulate_on_gpu(int, Index, const PlantedCoefficients&);
template ArrayOf<DenseRows<float>> tabulate_on_gpu(int, Index, const DenseRows<float>&);
template ArrayOf<DenseRows<double>> tabulate_on_gpu(int, Index, const DenseRows<double>&);
template ArrayOf<WordOffsets> tabulate_on_gpu(int, Index, const WordOffsets&);
template ArrayOf<WordRows<float>> tabulate_on_gpu(int, Index, const WordRows<float>&);
template ArrayOf<WordRows<double>> tabulate_on_gpu(int, Index, const WordRows<double>&);

}  // namespace lockstep::workloads
