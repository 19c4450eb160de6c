// Prediction. A thread walks one row through every tree. The warps move through the forest together,
// so the first-level cache holds the trees that they are in.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/forest.hpp"

namespace lockstep::cuda {
namespace {

using namespace ops;

constexpr int threads = 128;

// The rows' values lie in shared memory as [column][thread], so the column that a thread reads cannot
// conflict.
template <bool Staged, bool Categories>
__global__ void __launch_bounds__(threads) forest_kernel(const __grid_constant__ WalkForest op) {
  extern __shared__ double values[];
  await_previous_kernel();
  const Index row = Index{blockIdx.x} * threads + threadIdx.x;
  if (row >= op.x.count) return;
  double* own = values + threadIdx.x;
  for (int column = 0; Staged && column < op.forest.columns; ++column)
    own[column * threads] = op.value(row, column);
  const auto value = [&](std::uint32_t column) {
    return Staged ? own[column * threads] : op.value(row, column);
  };
  for (int k = 0; k < op.forest.outputs; ++k)
    op.margins.at(row, k) = op.forest.margin<Categories, 1>(k, value);
}

}  // namespace

void execute(CudaBackend& backend, const WalkForest& op) {
  const Index bytes = Index{op.forest.columns} * threads * sizeof(double);
  const bool staged = bytes <= backend.gpu().shared_bytes / 3;
  const auto kernel = !staged                     ? forest_kernel<false, true>
                      : op.forest.sets != nullptr ? forest_kernel<true, true>
                                                  : forest_kernel<true, false>;
  launch(backend, kernel, {divide_up(op.x.count, threads), threads, 1, staged ? static_cast<int>(bytes) : 0},
         op);
}

}  // namespace lockstep::cuda
