// The kernels of BuildChildren, in the order in which they run.
#pragma once

#include "cuda/backend.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::ops::cuda {

/// One block sums each tile of a task this small, and so writes its bins with no atomics and no clearing.
struct WholeTasks {
  std::uint32_t most_records = 0;

  __device__ bool include(const Task& task) const { return task.records > 0 && task.records <= most_records; }
};

/// Moves the records, and clears the bins that the other two will add to.
void partition_and_clear(CudaBackend& backend, const Growth& growth, WholeTasks whole);
void sum_tiles(CudaBackend& backend, const Growth& growth, WholeTasks whole);
void sum_entries(CudaBackend& backend, const Growth& growth);

}  // namespace lockstep::ops::cuda
