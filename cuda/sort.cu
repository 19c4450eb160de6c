// Sorts and scans, from CUB.
#include <thrust/iterator/transform_iterator.h>

#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_scan.cuh>
#include <cub/device/device_segmented_sort.cuh>

#include "cuda/kernels.hpp"
#include "ops/data.hpp"
#include "ops/metrics.hpp"

namespace lockstep::ops::cuda {
namespace {

/// CUB leaves its result in whichever buffer its last pass wrote.
template <class T>
void bring_back(CudaBackend& backend, cub::DoubleBuffer<T>& buffers, T* wanted, Index size) {
  if (buffers.Current() == wanted) return;
  check(cudaMemcpyAsync(wanted, buffers.Current(), size * sizeof(T), cudaMemcpyDeviceToDevice,
                        backend.stream()),
        "sorting");
}

struct NegativeRowWeight {
  __host__ __device__ std::int64_t operator()(std::int64_t weight) const { return weight > 0 ? weight : 0; }
};

}  // namespace

void execute(CudaBackend& backend, const SortSegments& op) {
  if (op.size == 0) return;
  cub::DoubleBuffer keys(op.keys, op.spare);
  std::size_t bytes = 0;
  const auto sort = [&](void* workspace) {
    // The segmented sort gives a segment one block, however long it is.
    check(op.segments == 1
              ? cub::DeviceRadixSort::SortKeys(workspace, bytes, keys, op.size, 0, 64, backend.stream())
              : cub::DeviceSegmentedSort::SortKeys(workspace, bytes, keys, op.size, op.segments, op.offsets,
                                                   op.offsets + 1, backend.stream()),
          "sorting");
  };
  sort(nullptr);
  sort(backend.workspace(static_cast<Index>(bytes)).get());
  bring_back(backend, keys, op.keys, op.size);
}

void execute(CudaBackend& backend, const SortRanking& op) {
  const auto& [rows, keys, weights, below] = op.ranking;
  cub::DoubleBuffer key_buffers(keys, op.workspace);
  cub::DoubleBuffer weight_buffers(weights, reinterpret_cast<std::int64_t*>(op.workspace + rows));
  // CUB refuses a workspace that is too small.
  void* workspace = op.workspace + 2 * rows;
  std::size_t bytes = (SortRanking::workspace_size(rows) - 2 * rows) * sizeof(std::uint64_t);
  const auto count = static_cast<int>(rows);
  check(cub::DeviceRadixSort::SortPairs(workspace, bytes, key_buffers, weight_buffers, count, 0, 64,
                                        backend.stream()),
        "sorting");
  bring_back(backend, key_buffers, keys, rows);
  bring_back(backend, weight_buffers, weights, rows);
  backend.zero(below, sizeof(*below));
  check(cub::DeviceScan::InclusiveSum(workspace, bytes,
                                      thrust::make_transform_iterator(weights, NegativeRowWeight{}),
                                      below + 1, count, backend.stream()),
        "summing");
}

}  // namespace lockstep::ops::cuda
