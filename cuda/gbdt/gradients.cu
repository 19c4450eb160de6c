// Two streaming passes over the rows. blockIdx.y is the tree.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/gradients.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 256;
constexpr int warps = threads / warp_size;
constexpr int rows_per_thread = 4;  // loads in flight
constexpr int block_rows = threads * rows_per_thread;

/// Each warp takes consecutive rows, so that compacted records stay in order.
__device__ Index row_of(Index block_first, int item) {
  return block_first + (warp_index() * rows_per_thread + item) * warp_size + lane_index();
}

template <Link Objective>
__global__ void __launch_bounds__(threads) gradients_kernel(const __grid_constant__ ComputeGradients op) {
  __shared__ int block_largest[2];
  if (threadIdx.x < 2) block_largest[threadIdx.x] = 0;
  __syncthreads();
  await_previous_kernel();
  const int tree = blockIdx.y;
  const Index rows = op.growth.data.rows;
  const Magnitudes magnitudes = op.magnitudes_of(tree);
  int largest[2] = {0, 0};
  for (Index first = Index{blockIdx.x} * block_rows; first < rows; first += Index{gridDim.x} * block_rows) {
    Gradient values[rows_per_thread];
    for (int item = 0; item < rows_per_thread; ++item) {
      const Index row = lesser(row_of(first, item), rows - 1);
      values[item] =
          op.weighted(op.gradient<Objective>(row, op.growth.first_output + tree), op.targets.weight(row));
    }
    for (int item = 0; item < rows_per_thread; ++item) {
      const Index row = row_of(first, item);
      if (row >= rows) break;
      op.growth.gradients[tree * rows + row] = values[item];
      largest[0] = max(largest[0], Magnitudes::exponent(values[item].gradient));
      largest[1] = max(largest[1], Magnitudes::exponent(values[item].hessian));
      if ((op.first_row + static_cast<std::uint32_t>(row)) % op.sample_stride != 0) continue;
      for (const int place : Magnitudes::places(values[item])) atomicAdd(magnitudes.counts + place, 1);
    }
  }
  for (int i = 0; i < 2; ++i) {
    const int warp_largest = warp_max(static_cast<std::uint32_t>(largest[i]));
    if (lane_index() == 0) atomicMax(block_largest + i, warp_largest);
  }
  __syncthreads();
  if (threadIdx.x < 2) atomicMax(magnitudes.largest + threadIdx.x, block_largest[threadIdx.x]);
}

template <bool AllRows>
__global__ void __launch_bounds__(threads) rounding_kernel(const __grid_constant__ RoundGradients op) {
  __shared__ Index warp_starts[warps];
  __shared__ std::int64_t warp_sums[warps][3];
  await_previous_kernel();
  const int tree = blockIdx.y;
  const Growth& growth = op.growth;
  const Index rows = growth.data.rows;
  const Rounding rounding = growth.states[tree].rounding;
  Record* out = growth.records(tree, 0);
  Sums sums;
  for (Index first = Index{blockIdx.x} * block_rows; first < rows; first += Index{gridDim.x} * block_rows) {
    Gradient values[rows_per_thread];
    unsigned taken[rows_per_thread];
    int count = 0;
    for (int item = 0; item < rows_per_thread; ++item) {
      const Index row = row_of(first, item);
      values[item] = growth.gradients[tree * rows + lesser(row, rows - 1)];
      taken[item] = __ballot_sync(whole_warp, row < rows && (AllRows || op.takes(growth.states[tree], row)));
      count += __popc(taken[item]);
    }
    Index next = row_of(first, 0) - lane_index();
    if constexpr (!AllRows) {
      if (lane_index() == 0) warp_starts[warp_index()] = count;
      __syncthreads();
      if (threadIdx.x == 0) {
        Index total = 0;
        for (const Index warp_count : warp_starts) total += warp_count;
        Index start = op.reserve(tree, total);
        for (Index& entry : warp_starts) entry = (start += entry) - entry;
      }
      __syncthreads();
      next = warp_starts[warp_index()];
      __syncwarp();
    }
    for (int item = 0; item < rows_per_thread; ++item) {
      const Index row = row_of(first, item);
      Remainder remainder{};
      if (taken[item] >> lane_index() & 1) {
        const bool fits = rounding.fits(values[item]);
        const RoundedRow rounded = fits ? rounding.round<std::int32_t>(values[item], row)
                                        : rounding.round<std::int64_t>(values[item], row);
        out[next + lanes_before(taken[item])] = op.record(row, rounded.sums, fits);
        remainder = rounded.remainder;
        sums = sums + rounded.sums;
      }
      if (row < rows) growth.remainders[tree * rows + row] = remainder;
      next += __popc(taken[item]);
    }
  }
  auto* per_warp = reinterpret_cast<Sums*>(warp_sums);
  sums = warp_sum(sums);
  if (lane_index() == 0) per_warp[warp_index()] = sums;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < warps; ++warp) sums = sums + per_warp[warp];
  op.add_to_root(tree, sums);
  if (AllRows && blockIdx.x == 0) static_cast<void>(op.reserve(tree, rows));
}

Grid grid_for(const CudaBackend& backend, const Growth& growth) {
  return {blocks_for(backend, growth.data.rows, block_rows, 8, growth.trees), threads, growth.trees};
}

}  // namespace

void execute(CudaBackend& backend, const ComputeGradients& op) {
  op.with_link([&]<Link Objective>() {
    launch(backend, gradients_kernel<Objective>, grid_for(backend, op.growth), op);
  });
}

void execute(CudaBackend& backend, const RoundGradients& op) {
  launch(backend, op.all_rows ? rounding_kernel<true> : rounding_kernel<false>, grid_for(backend, op.growth),
         op);
}

}  // namespace lockstep::ops::cuda
