#include "cuda/gbdt/segments.cuh"
#include "cuda/kernels.hpp"
#include "ops/gbdt/histograms.hpp"

namespace lockstep::ops::cuda {

void execute(CudaBackend& backend, const BuildChildren& op) {
  // Whole tasks unbalance the blocks, so they are kept to an eighth of a block's share of the root.
  const BinnedRows& data = op.growth.data;
  const Index root_share = op.growth.trees * data.rows * data.tile_count() / backend.gpu().multiprocessors;
  const WholeTasks whole{static_cast<std::uint32_t>(
      std::clamp(root_share / 8, 8 * segment_cost * 8 / data.tile_width, most_segment_records))};
  partition_and_clear(backend, op.growth, whole);
  sum_tiles(backend, op.growth, whole);
  sum_entries(backend, op.growth);
}

}  // namespace lockstep::ops::cuda
