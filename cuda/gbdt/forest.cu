// Prediction. A thread walks one row through every tree. The warps move through the forest together,
// so the first-level cache holds the trees that they are in.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/forest.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int most_threads = 1024;
constexpr int least_threads = 128;
constexpr int trees_in_flight = 2;

// The rows' values lie in shared memory as [column][thread], so the column that a thread reads cannot
// conflict. Held is their type there, or void where they do not fit.
template <class Held, bool Categories>
__global__ void __launch_bounds__(most_threads) forest_kernel(const __grid_constant__ WalkForest op) {
  extern __shared__ double shared[];
  await_previous_kernel();
  const Index row = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  const SharedAddress own(reinterpret_cast<std::conditional_t<std::is_void_v<Held>, float, Held>*>(shared) +
                          threadIdx.x);
  if (row >= op.x.count) return;
  const auto walk = [&](const auto& value) {
    for (int k = 0; k < op.forest.outputs; ++k)
      op.margins.at(row, k) = op.forest.margin<Categories, trees_in_flight>(k, value);
  };
  if constexpr (std::is_void_v<Held>) {
    walk([&](std::uint32_t column) { return op.value(row, column); });
  } else {
    const unsigned stride = blockDim.x * sizeof(Held);
    for (int column = 0; column < op.forest.columns; ++column)
      *own.at<Held>(column * stride) = op.value(row, column);
    walk([&](std::uint32_t column) -> double { return *own.at<Held>(column * stride); });
  }
}

template <class Held>
void launch_forest(CudaBackend& backend, const WalkForest& op) {
  // A large block keeps many warps in the same trees, and half of the memory is left to cache those.
  const Index row_bytes = op.forest.columns * sizeof(Held);
  const Index room = backend.gpu().shared_bytes / 2;
  const bool holds = row_bytes * least_threads <= room;
  int threads = most_threads;
  while (threads > least_threads && ((holds && threads * row_bytes > room) ||
                                     op.x.count < Index{threads} * backend.gpu().multiprocessors))
    threads /= 2;
  const auto kernel = !holds                      ? forest_kernel<void, true>
                      : op.forest.sets != nullptr ? forest_kernel<Held, true>
                                                  : forest_kernel<Held, false>;
  launch(backend, kernel,
         {divide_up(op.x.count, threads), threads, 1, holds ? static_cast<int>(threads * row_bytes) : 0}, op);
}

}  // namespace

void execute(CudaBackend& backend, const WalkForest& op) {
  // A float holds any category's level exactly.
  (op.x.element == Element::float32 ? launch_forest<float> : launch_forest<double>)(backend, op);
}

}  // namespace lockstep::ops::cuda
