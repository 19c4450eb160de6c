// Histograms. The records of all sides to build, once for each tile, are laid end to end and shared out
// evenly. A block sums each segment of its share in 32-bit shared planes, the only width whose atomics are
// native, and then adds those to the side's 64-bit histogram.
#include "cuda/gbdt/partition.hpp"
#include "cuda/gbdt/work_list.cuh"
#include "cuda/kernels.hpp"
#include "ops/gbdt/histograms.hpp"

namespace lockstep::cuda {
namespace {

using namespace ops;

constexpr int threads = 1024;
/// 16-bit values cannot overflow a plane within this many rows.
constexpr Index most_segment_records = 65535;

struct Sharing {
  int segment_cost;  ///< Clearing and flushing the planes, in records.
  int least_share;
};

struct Segment {
  int tree;
  int tile;
  Histogram out;
  const Record* records;
  int count;
};

template <class Add>
__device__ void for_each_segment(const Growth& growth, int tiles, Sharing sharing, const Add& add) {
  __shared__ WorkList<threads, 2 * most_tasks> work;
  const int sides = 2 * growth.all_tasks();
  work.build(sides, [&](int i) -> Index {
    const Task& task = growth.tasks[i / 2];
    const auto [begin, end] = task.side_records(i % 2);
    return task.builds(i % 2) ? tiles * (end - begin + sharing.segment_cost) : 0;
  });
  const Index share = greater<Index>(divide_up(work.begin(sides), gridDim.x), sharing.least_share);
  const Index share_end = lesser((blockIdx.x + 1) * share, work.begin(sides));
  for (Index at = blockIdx.x * share; at < share_end;) {
    const int i = work.item_at(sides, at);
    const Task& task = growth.tasks[i / 2];
    const int tree = i / 2 / growth.task_capacity;
    const auto [begin, end] = task.side_records(i % 2);
    // Each tile's stretch begins with the cost of a segment, and its records follow.
    const Index tile_weight = end - begin + sharing.segment_cost;
    const auto tile = static_cast<int>(tiles == 1 ? 0 : (at - work.begin(i)) / tile_weight);
    const Index records_at = work.begin(i) + tile * tile_weight + sharing.segment_cost;
    const Index from = greater(at, records_at);
    at = lesser(lesser(share_end, records_at + (end - begin)), from + most_segment_records);
    if (at <= from) continue;
    add(Segment{tree, tile, growth.histogram(tree, task.slot_of(i % 2)),
                growth.records(tree, task.depth) + begin + (from - records_at), static_cast<int>(at - from)});
  }
}

__device__ void add_globally(const Histogram& out, std::uint32_t bin, const Sums& sums) {
  atomic_add(&out.bins[bin].gradient, sums.gradient);
  atomic_add(&out.bins[bin].hessian, sums.hessian);
  if (out.counts != nullptr) atomicAdd(out.counts + bin, 1);
}

/// Planes of gradients, Hessians and, if rows are counted, counts; each of `Size` words.
template <int Size, bool Counts>
struct Planes {
  /// Not a multiple of 32, so that the flush reads a bin's two sums from different banks.
  static constexpr int stride = Size + 16;
  static constexpr int bytes = (Counts ? 3 : 2) * stride * 4;

  __device__ static int* words() {
    extern __shared__ int4 planes[];
    return reinterpret_cast<int*>(planes);
  }

  __device__ static void clear() {
    for (int i = threadIdx.x; i < bytes / 16; i += threads) reinterpret_cast<int4*>(words())[i] = {};
  }

  __device__ static void add(int at, const Record& record) {
    atomicAdd(words() + at, record.gradient);
    atomicAdd(words() + stride + at, record.hessian);
    if (Counts) atomicAdd(words() + 2 * stride + at, 1);
  }

  /// Plane 0 or 1 goes to that half of the bin, so that neighbouring threads fill a sector together.
  __device__ static void flush_sum(const Histogram& out, std::uint32_t bin, int plane, int sum) {
    if (sum != 0) atomic_add(&out.bins[bin].gradient + plane, std::int64_t{sum});
  }
};

__device__ __noinline__ void add_escaped_lanes(const Growth& growth, int tree, Histogram out,
                                               std::uint32_t row, int first_lane) {
  const Sums sums = growth.escaped(tree, row).sums;
  for (int lane = first_lane; lane < min(first_lane + 4, growth.data.lanes); ++lane) {
    add_globally(out, growth.data.features[lane].first_bin + growth.data.bin(row, lane), sums);
  }
}

// A plane is [bin][bank]: a feature has its own bank, so no two features ever conflict. Width / 4 threads
// share a row, a word each. The rows of a warp take their word's four bytes in rotated orders, and every
// fourth row moves on to another copy of the features, so that the 32 threads are always in 32 different
// banks.
template <int Width, int Banks, bool Counts, int InFlight>
__global__ void __launch_bounds__(threads, 1)
    tiles_kernel(const __grid_constant__ Growth growth, Sharing sharing) {
  using Tile = Planes<byte_bins * Banks, Counts>;
  constexpr int row_threads = Width / 4;
  constexpr int rows_at_once = threads / row_threads;
  constexpr int copies = Banks / Width;
  const int word = threadIdx.x % row_threads;
  const int own_row = threadIdx.x / row_threads;
  const int first_bank = own_row / 4 % copies * Width + 4 * word;
  bool cleared = true;
  Tile::clear();
  await_previous_kernel();

  for_each_segment(growth, growth.data.tile_count(), sharing, [&](const Segment& segment) {
    if (!cleared) {
      __syncthreads();
      Tile::clear();
      __syncthreads();
    }
    cleared = false;
    const int first_lane = segment.tile * Width;
    // Flushing, a warp takes 2 bins of 8 features.
    const int flushed_lane = threadIdx.x / 4 % Width;
    const Feature* feature = growth.data.features + min(first_lane + flushed_lane, growth.data.lanes - 1);
    const std::uint32_t first_bin = feature->first_bin;
    const int bins = first_lane + flushed_lane < growth.data.lanes ? feature->bins : 0;

    const auto* tile = reinterpret_cast<const std::uint32_t*>(growth.data.tile_row(segment.tile, 0)) + word;
    for (int first = own_row; first < segment.count; first += InFlight * rows_at_once) {
      Record records[InFlight];
      std::uint32_t bytes[InFlight];
      for (int k = 0; k < InFlight; ++k)
        records[k] = segment.records[min(first + k * rows_at_once, segment.count - 1)];
      for (int k = 0; k < InFlight; ++k) bytes[k] = tile[Index{records[k].row} * row_threads];
#pragma unroll
      for (int k = 0; k < InFlight; ++k) {
        if (first + k * rows_at_once >= segment.count) break;
        if (records[k].gradient == escape_code) {
          add_escaped_lanes(growth, segment.tree, segment.out, records[k].row, first_lane + 4 * word);
          continue;
        }
        for (int step = 0; step < 4; ++step) {
          const int byte = (own_row + step) % 4;
          Tile::add(__byte_perm(bytes[k], 0, 0x4440 + byte) * Banks + first_bank + byte, records[k]);
        }
      }
    }
    __syncthreads();

    const auto sum_of = [&](int plane, int bin) {
      int sum = 0;
      for (int copy = 0; copy < copies; ++copy)
        sum += Tile::words()[plane * Tile::stride + bin * Banks + copy * Width + flushed_lane];
      return sum;
    };
    const int plane = threadIdx.x % 2;
    for (int bin = threadIdx.x / (4 * Width) * 2 + threadIdx.x / 2 % 2; bin < bins;
         bin += threads / (2 * Width)) {
      Tile::flush_sum(segment.out, first_bin + bin, plane, sum_of(plane, bin));
    }
    for (int bin = threadIdx.x / (4 * Width) * 4 + threadIdx.x % 4; Counts && bin < bins;
         bin += threads / Width) {
      if (const int rows = sum_of(2, bin); rows != 0) atomicAdd(segment.out.counts + first_bin + bin, rows);
    }
  });
}

/// The listed features' first bins are summed in shared memory, and any others straight in the histogram.
constexpr int shared_entry_bins = 4096;

// `row_threads` neighbouring threads share a row's entries.
template <bool Counts>
__global__ void __launch_bounds__(threads, 1)
    entries_kernel(const __grid_constant__ Growth growth, Sharing sharing, int row_threads) {
  using Shared = Planes<shared_entry_bins, Counts>;
  constexpr int in_flight = 4;
  const BinnedRows& data = growth.data;
  const int rows_at_once = threads / row_threads;
  await_previous_kernel();
  for_each_segment(growth, 1, sharing, [&](const Segment& segment) {
    __syncthreads();
    Shared::clear();
    __syncthreads();
    for (int first = threadIdx.x / row_threads; first < segment.count; first += in_flight * rows_at_once) {
      Record records[in_flight];
      Run spans[in_flight];
      std::uint32_t bins[in_flight];
      for (int k = 0; k < in_flight; ++k)
        records[k] = segment.records[min(first + k * rows_at_once, segment.count - 1)];
      for (int k = 0; k < in_flight; ++k) {
        spans[k] = data.span(records[k].row);
        spans[k].begin += threadIdx.x % row_threads;
        if (first + k * rows_at_once >= segment.count) spans[k].end = 0;
      }
      for (int k = 0; k < in_flight; ++k)
        bins[k] = spans[k].begin < spans[k].end ? data.entries[spans[k].begin] : 0;
#pragma unroll
      for (int k = 0; k < in_flight; ++k) {
        const Record record = records[k];
        for (Index entry = spans[k].begin; entry < spans[k].end; entry += row_threads) {
          const std::uint32_t bin = entry == spans[k].begin ? bins[k] : data.entries[entry];
          if (record.gradient == escape_code) {
            add_globally(segment.out, bin, growth.escaped(segment.tree, record.row).sums);
          } else if (bin - data.first_entry_bin < shared_entry_bins) {
            Shared::add(bin - data.first_entry_bin, record);
          } else {
            add_globally(segment.out, bin, {record.gradient, record.hessian, 1});
          }
        }
      }
    }
    __syncthreads();
    const int bins = min(data.bins - data.first_entry_bin, shared_entry_bins);
    for (int i = threadIdx.x; i < 2 * bins; i += threads) {
      Shared::flush_sum(segment.out, data.first_entry_bin + i / 2, i % 2,
                        Shared::words()[i % 2 * Shared::stride + i / 2]);
    }
    for (int bin = threadIdx.x; Counts && bin < bins; bin += threads) {
      if (const int rows = Shared::words()[2 * Shared::stride + bin]; rows != 0)
        atomicAdd(segment.out.counts + data.first_entry_bin + bin, rows);
    }
  });
}

template <int Width, int Banks, bool Counts>
void add_tiles(CudaBackend& backend, const Growth& growth) {
  const Grid grid{backend.gpu().multiprocessors, threads, 1, Planes<byte_bins * Banks, Counts>::bytes};
  const Sharing sharing{TUNE(T_SEG_COST, 1024), TUNE(T_LEAST, 1024)};
  if (TUNE(T_FLIGHT, 8) == 8)
    launch(backend, tiles_kernel<Width, Banks, Counts, 8>, grid, growth, sharing);
  else
    launch(backend, tiles_kernel<Width, Banks, Counts, 4>, grid, growth, sharing);
}

template <bool Counts>
void add_histograms(CudaBackend& backend, const Growth& growth) {
  const BinnedRows& data = growth.data;
  // Turing has room for only 16 banks, which costs it two-way conflicts.
  const bool all_banks = backend.traits().tile_width == 32;
  if (data.lanes > 0) {
    if (data.tile_width == 32) add_tiles<32, 32, Counts>(backend, growth);
    if (data.tile_width == 16)
      (all_banks ? add_tiles<16, 32, Counts> : add_tiles<16, 16, Counts>)(backend, growth);
    if (data.tile_width == 8)
      (all_banks ? add_tiles<8, 32, Counts> : add_tiles<8, 16, Counts>)(backend, growth);
  }
  if (data.listed() > 0) {
    const auto row_entries = static_cast<unsigned>(
        std::clamp<Index>(data.entry_count / std::max<Index>(data.rows, 1), 1, warp_size));
    launch(backend, entries_kernel<Counts>,
           {backend.gpu().multiprocessors, threads, 1, Planes<shared_entry_bins, Counts>::bytes}, growth,
           Sharing{1024, 1024}, std::bit_floor(row_entries));
  }
}

}  // namespace

void execute(CudaBackend& backend, const BuildChildren& op) {
  partition_and_clear(backend, op.growth);
  (op.growth.pool.counts != nullptr ? add_histograms<true> : add_histograms<false>)(backend, op.growth);
}

}  // namespace lockstep::cuda
