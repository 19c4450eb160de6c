// The lifted pass. Where a tile fits in shared memory, and there is room for every block to have its own
// sums, one kernel does it all. Otherwise one kernel weighs a wave of tiles, and another shares their sums
// among all blocks. Many uncorrelated columns need no place in a tile, since each product streams them.
#include "cuda/gmm/load.cuh"
#include "cuda/gmm/sums.cuh"
#include "cuda/gmm/weigh.cuh"
#include "cuda/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

/// Beyond this, every block's next streamed tile would push those in use out of the second-level cache.
constexpr int most_prefetched_columns = 160;
/// Up to this, working a log-density out again is quicker than keeping it in a spilled tile.
constexpr int most_remade_features = 64;

__device__ bool takes_part(const LiftedPass& op, int member) {
  const Status& status = op.mixtures.statuses[member];
  return status.running() && status.tier != Tier::centred;
}

/// The columns before `loaded` are in the tile already.
template <class Form, bool Remakes = false>
__device__ __forceinline__ void weigh_tile(const LiftedPass& op, int member, const double* coefficients,
                                           double* tile, Index first, int loaded, Totals& totals) {
  load_rows<Form>(op, member, tile, first, loaded);
  prefetch_tile(op.x, member, first + Index{op.partial.totalled_parts} * Form::rows, Form::rows);
  WarpRows<Form>(op, member, tile, first).template weigh<Remakes>(coefficients, totals);
}

__device__ void add_totals(Totals own, Totals& out) {
  __shared__ Totals warps[tile_warps];
  own = {warp_sum(own.score), warp_sum(own.weight)};
  if (lane_index() == 0) warps[warp_index()] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  Totals sum = out;
  for (const Totals& warp : warps) sum.add(warp);
  out = sum;
}

/// The first warp of each item takes the others' slices, through the tile's memory.
template <class Form>
__device__ __forceinline__ void add_slices(WarpSums<Form>& sums, int items, double* memory) {
  sums.for_each_value([&](int i, double value) { memory[i * tile_threads + threadIdx.x] = value; });
  __syncthreads();
  for (int other = threadIdx.x + items * warp_size; warp_index() < items && other < tile_threads;
       other += items * warp_size)
    sums.for_each_value([&](int i, double& value) { value += memory[i * tile_threads + other]; });
}

/// Where the warps have an item each, and room, the sums stay in registers. Otherwise they wait in the
/// second-level cache between tiles.
template <class Form>
__global__ void __launch_bounds__(tile_threads, Form::blocks)
    fused_kernel(const __grid_constant__ LiftedPass op, const SumPlan<Form> plan) {
  extern __shared__ double2 tile_memory[];
  auto* tile = reinterpret_cast<double*>(tile_memory);
  const int member = blockIdx.x / op.partial.parts;
  const int part = blockIdx.x % op.partial.parts;
  const Lifting& shape = op.mixtures.shape;
  await_previous_kernel();
  if (!takes_part(op, member)) return;
  const double* coefficients = op.mixtures.densities(member).coefficients;
  const bool has_sums = op.partial.sums != nullptr;
  const bool keeps = plan.can_keep && has_sums && plan.items() <= tile_warps;
  const int slice = warp_index() / plan.items();
  const int slice_rows = Form::rows / plan.slices;

  WarpSums<Form> sums{};
  if (keeps)
    sums.open(shape, plan, warp_index() % plan.items(), op.partial.of(shape, member, part), slice == 0);
  Totals totals{};
  // A block that is alone has no other to hide its loads, so it asks for the next tile's first floats during
  // the sums.
  constexpr int early_quads = 16;
  const bool asks_early = Form::blocks == 1 && plan.can_keep && op.x.single;
  CellBatch<Form, float, early_quads> early;
  if (asks_early) early.request(op.x, member, Index{part} * Form::rows, 0);
  // The warps with more work change from tile to tile, since each warp is tied to one tensor core.
  int turn = warp_index();
  for (Index first = Index{part} * Form::rows; first < op.x.rows;
       first += Index{op.partial.parts} * Form::rows, turn += 2) {
    if (asks_early) early.put(op, member, tile, 0);
    weigh_tile<Form>(op, member, coefficients, tile, first, asks_early ? 4 * early_quads : 0, totals);
    early = {};
    if (asks_early) early.request(op.x, member, first + Index{op.partial.parts} * Form::rows, 0);
    __syncthreads();
    if (keeps) {
      if (slice < plan.slices) sums.add(tile + slice * slice_rows, slice_rows);
    } else {
      WarpSums<Form> passing;
      WarpSums<Form>& own = plan.can_keep ? sums : passing;
      for (int item = turn % tile_warps; has_sums && item < plan.items(); item += tile_warps) {
        own.open(shape, plan, item, op.partial.of(shape, member, part), true);
        own.add(tile, Form::rows);
        own.close(shape, op.partial.of(shape, member, part));
      }
    }
    __syncthreads();
  }
  if (keeps && plan.slices > 1) add_slices(sums, plan.items(), tile);
  if (keeps && slice == 0) sums.close(shape, op.partial.of(shape, member, part));
  add_totals(totals, op.partial.totals_of(member, part));
}

/// Shared memory holds the coefficients, the centre and a tile of responsibilities. Where the warps have an
/// item each, the sums stay in registers.
template <class Form>
__global__ void __launch_bounds__(tile_threads, 1)
    streamed_kernel(const __grid_constant__ LiftedPass op, const SumPlan<Form> plan) {
  extern __shared__ double2 tile_memory[];
  const int member = blockIdx.x / op.partial.parts;
  const int part = blockIdx.x % op.partial.parts;
  const Lifting& shape = op.mixtures.shape;
  auto* coefficients = reinterpret_cast<double*>(tile_memory);
  double* centre = coefficients + shape.size();
  double* tile = centre + 8 * shape.column_tiles();
  await_previous_kernel();
  if (!takes_part(op, member)) return;
  const double* given = op.mixtures.densities(member).coefficients;
  for (int i = threadIdx.x; i < shape.size(); i += tile_threads) coefficients[i] = __ldg(given + i);
  for (int j = threadIdx.x; j < 8 * shape.column_tiles(); j += tile_threads)
    centre[j] = op.mixtures.centre(member)[min(j, shape.dims - 1)];
  __syncthreads();

  const int items = op.partial.sums != nullptr ? plan.items() : 0;
  const bool keeps = items <= tile_warps;
  const Index step = Index{op.partial.parts} * Form::rows;
  WarpSums<Form> sums{};
  Totals totals{};
  for (Index first = Index{part} * Form::rows; first < op.x.rows; first += step) {
    if (shape.dims <= most_prefetched_columns) prefetch_tile(op.x, member, first + step, Form::rows);
    WarpRows<Form>(op, member, tile, first).weigh(coefficients, totals);
    __syncthreads();
    for (int item = warp_index(); item < items; item += tile_warps) {
      if (!keeps || first < step) sums.open(shape, plan, item, op.partial.of(shape, member, part), true);
      sums.add_streamed(tile, op.x, member, first, centre);
      if (!keeps || first + step >= op.x.rows) sums.close(shape, op.partial.of(shape, member, part));
    }
    __syncthreads();
  }
  add_totals(totals, op.partial.totals_of(member, part));
}

__device__ double* spilled_tile(const LiftedPass& op, int index) {
  return op.tiling.spilled + index * op.tiling.size(op.mixtures.shape);
}

template <class Form, bool Remakes>
__global__ void __launch_bounds__(tile_threads, Form::blocks)
    weigh_kernel(const __grid_constant__ LiftedPass op, int member, Index first) {
  await_previous_kernel();
  if (!takes_part(op, member)) return;
  Totals totals{};
  weigh_tile<Form, Remakes>(op, member, op.mixtures.densities(member).coefficients,
                            spilled_tile(op, blockIdx.x), first + Index{blockIdx.x} * Form::rows, 0, totals);
  add_totals(totals, op.partial.totals_of(member, blockIdx.x));
}

/// blockIdx.y is the part.
template <class Form>
__global__ void __launch_bounds__(tile_threads, Form::blocks)
    sum_kernel(const __grid_constant__ LiftedPass op, const SumPlan<Form> plan, int member, int tiles) {
  const Lifting& shape = op.mixtures.shape;
  const int item = blockIdx.x * tile_warps + warp_index();
  await_previous_kernel();
  if (!takes_part(op, member) || item >= plan.items()) return;
  WarpSums<Form> sums;
  sums.open(shape, plan, item, op.partial.of(shape, member, blockIdx.y), true);
  for (int index = blockIdx.y; index < tiles; index += gridDim.y)
    sums.add(spilled_tile(op, index), Form::rows);
  sums.close(shape, op.partial.of(shape, member, blockIdx.y));
}

template <class Form>
void fused_pass(CudaBackend& backend, const LiftedPass& op) {
  const SumPlan<Form> plan(op.mixtures.shape, true);
  const Index doubles = std::max<Index>(op.tiling.size(op.mixtures.shape),
                                        plan.slices > 1 ? WarpSums<Form>::values * tile_threads : 0);
  const auto kernel = [] {
    if constexpr (Form::streamed) {
      return streamed_kernel<Form>;
    } else {
      return fused_kernel<Form>;
    }
  }();
  launch(
      backend, kernel,
      {Index{op.x.members} * op.partial.parts, tile_threads, 1, static_cast<int>(doubles * sizeof(double))},
      op, plan);
}

template <class Form>
void spilled_pass(CudaBackend& backend, const LiftedPass& op) {
  const SumPlan<Form> plan(op.mixtures.shape, false);
  const Index blocks = divide_up(plan.items(), tile_warps);
  // Enough parts for a few rounds of blocks. More would only move more sums.
  const Index parts = std::min<Index>(op.partial.parts, divide_up(8 * backend.gpu().multiprocessors, blocks));
  const bool remakes = op.mixtures.shape.features() <= most_remade_features;
  const auto weigh = remakes ? weigh_kernel<Form, Form::across == 4> : weigh_kernel<Form, false>;
  for (int member = 0; member < op.x.members; ++member) {
    for (Index first = 0; first < op.x.rows; first += Index{op.partial.totalled_parts} * Form::rows) {
      const Index tiles =
          std::min<Index>(op.partial.totalled_parts, divide_up(op.x.rows - first, Form::rows));
      launch(backend, weigh, {tiles, tile_threads}, op, member, first);
      if (op.partial.sums == nullptr) continue;
      launch(backend, sum_kernel<Form>, {blocks, tile_threads, static_cast<int>(std::min(parts, tiles))}, op,
             plan, member, static_cast<int>(tiles));
    }
  }
}

}  // namespace

void execute(CudaBackend& backend, const LiftedPass& op) {
  using Run = void (*)(CudaBackend&, const LiftedPass&);
  const Tiling& tiling = op.tiling;
  if (!backend.gpu().has_wide_tensor_cores) {
    using Long = Form<256, 1, 4, 2, false>;
    return (tiling.spilled != nullptr ? spilled_pass<Long>
            : tiling.streamed         ? fused_pass<StreamedForm<1, 6, false>>
            : tiling.rows == 256      ? fused_pass<Long>
                                      : fused_pass<Form<128, 1, 4, 2, false>>)(backend, op);
  }
  // By the tiles of components in a group. Those past the last are computed all the same.
  static constexpr std::array<Run, 4> spilled{
      spilled_pass<Form<256, 1, 4, 2>>, spilled_pass<Form<256, 2, 4, 2>>, spilled_pass<Form<256, 4, 2, 2>>,
      spilled_pass<Form<256, 4, 2, 2>>};
  static constexpr std::array<Run, 4> long_tiles{
      fused_pass<Form<256, 1, 4, 2>>, fused_pass<Form<256, 2, 2, 2>>, fused_pass<Form<256, 4, 2, 2>>,
      fused_pass<Form<256, 4, 2, 2>>};
  static constexpr std::array<Run, 4> short_tiles{
      fused_pass<Form<128, 1, 4, 2>>, fused_pass<Form<128, 2, 4, 2>>, fused_pass<Form<128, 4, 2, 2>>,
      fused_pass<Form<128, 4, 2, 2>>};
  static constexpr std::array<Run, 4> alone{fused_pass<Form<128, 1, 4, 2>>, fused_pass<Form<128, 2, 6, 1>>,
                                            fused_pass<Form<128, 4, 2, 1>>, fused_pass<Form<128, 8, 2, 1>>};
  static constexpr std::array<Run, 4> streamed{fused_pass<StreamedForm<1, 6>>, fused_pass<StreamedForm<2, 6>>,
                                               fused_pass<StreamedForm<4, 3>>,
                                               fused_pass<StreamedForm<8, 2>>};
  const int tiles = op.mixtures.shape.component_tiles();
  const int width = tiles == 1                               ? 0
                    : tiles == 2 || tiles == 5 || tiles == 6 ? 1
                    : divide_up(tiles, 4) % 2 == 1           ? 2
                                                             : 3;
  (tiling.spilled != nullptr ? spilled
   : tiling.streamed         ? streamed
   : tiling.rows == 256      ? long_tiles
   : tiling.blocks == 2      ? short_tiles
                             : alone)[width](backend, op);
}

}  // namespace lockstep::ops::cuda
