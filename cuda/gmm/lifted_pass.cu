// The lifted pass. Where a tile fits in shared memory, and there is room for every block to have its own
// sums, one kernel does it all. Otherwise one kernel weighs a wave of tiles, and another shares their sums
// among all blocks.
#include "cuda/gmm/products.cuh"
#include "cuda/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

__device__ bool takes_part(const LiftedPass& op, int member) {
  const Status& status = op.mixtures.statuses[member];
  return status.running() && status.tier != Tier::centred;
}

template <class Form>
__device__ __forceinline__ void weigh_tile(const LiftedPass& op, int member, const Tile& tile, Index first,
                                           Totals& totals) {
  op.x.single ? load_tile<float>(op, member, tile, first) : load_tile<double>(op, member, tile, first);
  prefetch_tile(op.x, member, first + Index{op.partial.totalled_parts} * tile.rows, tile.rows);
  __syncthreads();
  Form::weigh(op.mixtures.shape, op.mixtures.densities(member).coefficients, tile);
  __syncthreads();
  normalise_tile(op, member, tile, first, totals);
  __syncthreads();
}

__device__ void add_totals(Totals own, Totals& out) {
  __shared__ Totals warps[tile_warps];
  own = {warp_sum(own.score), warp_sum(own.weight)};
  if (lane_index() == 0) warps[warp_index()] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  Totals sum = out;
  for (const Totals& warp : warps) sum = {sum.score + warp.score, sum.weight + warp.weight};
  out = sum;
}

template <class Form>
__global__ void __launch_bounds__(tile_threads, 2) fused_kernel(const __grid_constant__ LiftedPass op) {
  extern __shared__ double2 tile_memory[];
  const int member = blockIdx.x / op.partial.parts;
  const int part = blockIdx.x % op.partial.parts;
  const Lifting& shape = op.mixtures.shape;
  const Tile tile(op, reinterpret_cast<double*>(tile_memory));
  await_previous_kernel();
  if (!takes_part(op, member)) return;
  const int items = Form::feature_groups(shape) * Form::component_groups(shape);
  Totals totals{};
  // The warps with more work change from tile to tile, since each warp is tied to one tensor core.
  int turn = warp_index();
  for (Index first = Index{part} * tile.rows; first < op.x.rows;
       first += Index{op.partial.parts} * tile.rows, turn += 2) {
    weigh_tile<Form>(op, member, tile, first, totals);
    if (op.partial.sums == nullptr) continue;
    for (int item = turn % tile_warps; item < items; item += tile_warps)
      Form::sum(shape, item, op.partial.of(shape, member, part), [&](const auto& add) { add(tile); });
    __syncthreads();
  }
  add_totals(totals, op.partial.totals_of(member, part));
}

__device__ Tile spilled_tile(const LiftedPass& op, int index) {
  return {op, op.tiling.spilled + index * op.tiling.size(op.mixtures.shape)};
}

template <class Form>
__global__ void __launch_bounds__(tile_threads, 2)
    weigh_kernel(const __grid_constant__ LiftedPass op, int member, Index first) {
  await_previous_kernel();
  if (!takes_part(op, member)) return;
  Totals totals{};
  weigh_tile<Form>(op, member, spilled_tile(op, blockIdx.x), first + Index{blockIdx.x} * op.tiling.rows,
                   totals);
  add_totals(totals, op.partial.totals_of(member, blockIdx.x));
}

/// blockIdx.y is the part.
template <class Form>
__global__ void __launch_bounds__(tile_threads, 2)
    sum_kernel(const __grid_constant__ LiftedPass op, int member, int tiles) {
  const Lifting& shape = op.mixtures.shape;
  const int item = blockIdx.x * tile_warps + warp_index();
  await_previous_kernel();
  if (!takes_part(op, member) || item >= Form::feature_groups(shape) * Form::component_groups(shape)) return;
  Form::sum(shape, item, op.partial.of(shape, member, blockIdx.y), [&](const auto& add) {
    for (int index = blockIdx.y; index < tiles; index += gridDim.y) add(spilled_tile(op, index));
  });
}

template <class Form>
void pass(CudaBackend& backend, const LiftedPass& op) {
  const Lifting& shape = op.mixtures.shape;
  if (op.tiling.spilled == nullptr) {
    return launch(backend, fused_kernel<Form>,
                  {Index{op.x.members} * op.partial.parts, tile_threads, 1,
                   static_cast<int>(op.tiling.size(shape) * sizeof(double))},
                  op);
  }
  const Index blocks =
      divide_up(Index{Form::feature_groups(shape)} * Form::component_groups(shape), tile_warps);
  // Enough parts for a few rounds of blocks. More would only move more sums.
  const Index parts = std::min<Index>(op.partial.parts, divide_up(8 * backend.gpu().multiprocessors, blocks));
  for (int member = 0; member < op.x.members; ++member) {
    for (Index first = 0; first < op.x.rows; first += Index{op.partial.totalled_parts} * op.tiling.rows) {
      const Index tiles =
          std::min<Index>(op.partial.totalled_parts, divide_up(op.x.rows - first, op.tiling.rows));
      launch(backend, weigh_kernel<Form>, {tiles, tile_threads}, op, member, first);
      if (op.partial.sums == nullptr) continue;
      launch(backend, sum_kernel<Form>, {blocks, tile_threads, static_cast<int>(std::min(parts, tiles))}, op,
             member, static_cast<int>(tiles));
    }
  }
}

}  // namespace

void execute(CudaBackend& backend, const LiftedPass& op) {
  const int tiles = op.mixtures.shape.component_tiles();
  if (!backend.gpu().has_wide_tensor_cores) return pass<Products<1, false>>(backend, op);
  if (tiles == 1) return pass<Products<1, true>>(backend, op);
  // Tiles past the last are computed all the same.
  tiles == 2 || tiles == 5 || tiles == 6 ? pass<Products<2, true>>(backend, op)
                                         : pass<Products<4, true>>(backend, op);
}

}  // namespace lockstep::ops::cuda
