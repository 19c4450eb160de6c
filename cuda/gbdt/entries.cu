// Histograms of the listed features. `row_threads` neighbouring threads share a row's entries.
#include "cuda/gbdt/segments.cuh"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = histogram_threads;
constexpr int in_flight = 4;

/// The first `SharedBins` bins are summed in shared memory, and any others straight in the histogram.
template <int SharedBins, bool Counts>
__global__ void __launch_bounds__(threads, 1)
    entries_kernel(const __grid_constant__ Growth growth, int row_threads) {
  using Shared = Planes<SharedBins, Counts>;
  const BinnedRows& data = growth.data;
  const int rows_at_once = threads / row_threads;
  const int shared_bins = min(data.bins - data.first_entry_bin, SharedBins);
  await_previous_kernel();
  for_each_segment(growth, 1, {}, [&](const Segment& segment) {
    __syncthreads();
    Shared::clear();
    __syncthreads();
    const auto add = [&](const Record& record, std::uint32_t bin) {
      if (record.gradient == escape_code) {
        add_globally(segment.out, bin, growth.escaped(segment.tree, record.row).sums);
      } else if (bin - data.first_entry_bin < SharedBins) {
        Shared::add(Shared::words() + (bin - data.first_entry_bin), record.gradient, record.hessian, 1);
      } else {
        add_globally(segment.out, bin, {record.gradient, record.hessian, 1});
      }
    };
    for (int first = threadIdx.x / row_threads; first < segment.count; first += in_flight * rows_at_once) {
      Record records[in_flight];
      Run spans[in_flight];
      std::uint32_t first_bins[in_flight];
      for (int k = 0; k < in_flight; ++k)
        records[k] = load_whole(segment.records + min(first + k * rows_at_once, segment.count - 1));
      for (int k = 0; k < in_flight; ++k) spans[k] = data.span(records[k].row);
      for (int k = 0; k < in_flight; ++k) {
        spans[k].begin += threadIdx.x % row_threads;
        if (first + k * rows_at_once >= segment.count) spans[k].end = 0;
        first_bins[k] = spans[k].begin < spans[k].end ? data.entries[spans[k].begin] : 0;
      }
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
#pragma unroll 1
        for (Index entry = spans[k].begin; entry < spans[k].end; entry += row_threads) {
          add(records[k], entry == spans[k].begin ? first_bins[k] : data.entries[entry]);
        }
      }
    }
    __syncthreads();
    const auto flush_bin = [&](int plane, int bin) {
      flush(segment, data.first_entry_bin + bin, plane, Shared::words()[plane * Shared::stride + bin]);
    };
    for (int i = threadIdx.x; i < 2 * shared_bins; i += threads) flush_bin(i % 2, i / 2);
    for (int bin = threadIdx.x; Counts && bin < shared_bins; bin += threads) flush_bin(2, bin);
  });
}

/// Returns whether the planes fit.
template <int SharedBins>
bool launch_entries(CudaBackend& backend, const Growth& growth) {
  constexpr int work_list_bytes = 12 << 10;
  const bool counts = growth.pool.counts != nullptr;
  const int bytes = counts ? Planes<SharedBins, true>::bytes : Planes<SharedBins, false>::bytes;
  if (bytes + work_list_bytes > backend.gpu().shared_bytes) return false;
  const BinnedRows& data = growth.data;
  const auto row_entries = static_cast<unsigned>(
      std::clamp<Index>(data.entry_count / std::max<Index>(data.rows, 1), 1, warp_size));
  launch(backend, counts ? entries_kernel<SharedBins, true> : entries_kernel<SharedBins, false>,
         {backend.gpu().multiprocessors, threads, 1, bytes}, growth, std::bit_floor(row_entries));
  return true;
}

}  // namespace

void sum_entries(CudaBackend& backend, const Growth& growth) {
  constexpr int few_bins = 4096;  // fit every GPU
  constexpr int many_bins = 16384;
  if (growth.data.listed() == 0) return;
  if (growth.data.bins - growth.data.first_entry_bin > few_bins && launch_entries<many_bins>(backend, growth))
    return;
  launch_entries<few_bins>(backend, growth);
}

}  // namespace lockstep::ops::cuda
