// Histograms of the byte lanes, with no bank conflicts.
//
// A plane is [bin][bank], and each lane has a bank. Width / 4 threads share a row, a word each. The rows of a
// warp take their word's four bytes in rotated orders, and in a narrow tile every fourth row moves on to
// another copy of the lanes. So the 32 threads are always in 32 different banks, whatever the bins.
#include "cuda/gbdt/segments.cuh"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = histogram_threads;

/// Returns whether any of this thread's records held the escape code, which it adds like any other value.
/// It is a real call so that it has all the registers: inlined, the compiler recomputes every address.
template <int Width, int Banks, bool Counts>
__device__ __noinline__ bool add_rows(const Record* records, int count, const std::uint8_t* tile) {
  using Tile = Planes<byte_bins * Banks, Counts>;
  constexpr int row_threads = Width / 4;
  constexpr int rows_at_once = threads / row_threads;
  constexpr int in_flight = Width == 8 ? 2 : 4;  // rows of each batch; tuned on Hopper
  constexpr int batch_rows = in_flight * rows_at_once;
  __builtin_assume(__isGlobal(records));
  __builtin_assume(__isGlobal(tile));
  const int own_row = threadIdx.x / row_threads;
  const std::uint8_t* own_word = tile + threadIdx.x % row_threads * 4;
  const auto* own_records = reinterpret_cast<const uint2*>(records) + own_row;
  SharedAddress banks[4];
  for (int step = 0; step < 4; ++step) {
    banks[step] = SharedAddress(Tile::words() + own_row / 4 % (Banks / Width) * Width +
                                threadIdx.x % row_threads * 4 + (own_row + step) % 4);
  }

  // Three batches are under way: one's records are loading, the next one's rows, and the third is being
  // added. A record past the end is row 0 with nothing to add.
  uint2 loading[in_flight];
  unsigned next_values[in_flight] = {};
  unsigned next_bytes[in_flight] = {};
  const auto load_records = [&](int first) {
    for (int k = 0; k < in_flight; ++k) {
      loading[k] =
          own_row + first + k * rows_at_once < count ? own_records[first + k * rows_at_once] : uint2{};
    }
  };
  int least_gradient = 0;
  load_records(0);
  for (int first = -batch_rows; own_row + first < count; first += batch_rows) {
    unsigned values[in_flight];
    unsigned bytes[in_flight];
    for (int k = 0; k < in_flight; ++k) {
      values[k] = next_values[k];
      bytes[k] = __funnelshift_r(next_bytes[k], next_bytes[k], 8 * own_row);
      next_values[k] = loading[k].y;
      next_bytes[k] = *reinterpret_cast<const unsigned*>(own_word + std::size_t{loading[k].x} * Width);
    }
    load_records(first + 2 * batch_rows);
    if (first < 0) continue;
    for (int k = 0; k < in_flight; ++k) {
      const int gradient = static_cast<std::int16_t>(values[k]);
      const int rows = own_row + first + k * rows_at_once < count;
      least_gradient = min(least_gradient, gradient);
      for (int step = 0; step < 4; ++step) {
        Tile::add(banks[step].at<int>(__byte_perm(bytes[k], 0, 0x4440 + step) * (Banks * 4)), gradient,
                  values[k] >> 16, rows);
      }
    }
  }
  return least_gradient == escape_code;
}

/// Replaces each escape code in the histogram by the row's full value. A warp takes one row's lanes at a
/// time.
__device__ __forceinline__ void mend_escapes(const Growth& growth, const Segment& segment) {
  const BinnedRows& data = growth.data;
  const int lane = segment.tile * data.tile_width + lane_index();
  const bool has_lane = lane_index() < data.tile_width && lane < data.lanes;
  for (int i = threadIdx.x; i - lane_index() < segment.count; i += threads) {
    const Record record = i < segment.count ? segment.records[i] : Record{};
    const bool escapes = record.gradient == escape_code;
    const Sums own =
        escapes ? growth.escaped(segment.tree, record.row).sums - Sums{escape_code, 0, 1} : Sums{};
    for (unsigned waiting = __ballot_sync(whole_warp, escapes); waiting != 0; waiting &= waiting - 1) {
      const Sums sums = shuffle(own, __ffs(waiting) - 1);
      const std::uint8_t* bins = data.tile_row(segment.tile, shuffle(record.row, __ffs(waiting) - 1));
      if (has_lane) add_globally(segment.out, data.features[lane].first_bin + bins[lane_index()], sums);
    }
  }
}

template <int Width, int Banks, bool Counts>
__global__ void __launch_bounds__(threads, 1)
    tiles_kernel(const __grid_constant__ Growth growth, WholeTasks whole) {
  using Tile = Planes<byte_bins * Banks, Counts>;
  const BinnedRows& data = growth.data;

  await_previous_kernel();
  for_each_segment(growth, data.tile_count(), whole, [&](const Segment& segment) {
    __syncthreads();
    Tile::clear();
    __syncthreads();
    // In the flush, four neighbouring threads take a lane.
    const int bank = threadIdx.x / 4 % Width;
    const int lane = segment.tile * Width + bank;
    const std::uint32_t first_bin = data.features[min(lane, data.lanes - 1)].first_bin;
    const int bins = lane < data.lanes ? data.features[lane].bins : 0;
    const bool any_escape = __syncthreads_or(
        add_rows<Width, Banks, Counts>(segment.records, segment.count, data.tile_row(segment.tile, 0)));

    const auto flush_bin = [&](int plane, int bin) {
      int sum = 0;
      for (int copy = 0; copy < Banks; copy += Width)
        sum += Tile::words()[plane * Tile::stride + bin * Banks + copy + bank];
      flush(segment, first_bin + bin, plane, sum);
    };
    const int group = threadIdx.x / (4 * Width);
    constexpr int groups = threads / (4 * Width);
#pragma unroll 4
    for (int bin = 2 * group + threadIdx.x / 2 % 2; bin < bins; bin += 2 * groups)
      flush_bin(threadIdx.x % 2, bin);
#pragma unroll 2
    for (int bin = 4 * group + threadIdx.x % 4; Counts && bin < bins; bin += 4 * groups) flush_bin(2, bin);
    if (any_escape) {
      __syncthreads();
      mend_escapes(growth, segment);
    }
  });
}

template <int Width, int Banks>
void launch_tiles(CudaBackend& backend, const Growth& growth, WholeTasks whole) {
  const auto with_counts = [&]<bool Counts>() {
    const Grid grid{backend.gpu().multiprocessors, threads, 1, Planes<byte_bins * Banks, Counts>::bytes};
    launch(backend, tiles_kernel<Width, Banks, Counts>, grid, growth, whole);
  };
  growth.pool.counts != nullptr ? with_counts.template operator()<true>()
                                : with_counts.template operator()<false>();
}

}  // namespace

void sum_tiles(CudaBackend& backend, const Growth& growth, WholeTasks whole) {
  if (growth.data.lanes == 0) return;
  // Turing has room for only 16 banks, which costs it two-way conflicts.
  const bool all_banks = backend.traits().tile_width == 32;
  const int width = growth.data.tile_width;
  if (width == 32) launch_tiles<32, 32>(backend, growth, whole);
  if (width == 16) (all_banks ? launch_tiles<16, 32> : launch_tiles<16, 16>)(backend, growth, whole);
  if (width == 8) (all_banks ? launch_tiles<8, 32> : launch_tiles<8, 16>)(backend, growth, whole);
}

}  // namespace lockstep::ops::cuda
