// What the histogram kernels share. The records of all sides to build, once for each tile, are laid end to
// end and divided evenly among the blocks. A block sums each segment of its share in 32-bit shared planes,
// the only width whose atomics are native, and then flushes those to the side's 64-bit histogram.
#pragma once

#include "cuda/gbdt/children.cuh"
#include "cuda/gbdt/work_list.cuh"

namespace lockstep::ops::cuda {

inline constexpr int histogram_threads = 1024;
/// 16-bit values cannot overflow a plane within this many rows.
inline constexpr Index most_segment_records = 65535;
/// Clearing and flushing the planes takes about as long as adding this many records. Tuned on Hopper.
inline constexpr Index segment_cost = 1024;

struct Segment {
  int tree;
  int tile;
  Histogram out;
  const Record* records;
  int count;
  bool whole;
};

template <class Add>
__device__ void for_each_segment(const Growth& growth, int tiles, WholeTasks whole_tasks, const Add& add) {
  __shared__ WorkList<histogram_threads, 2 * most_tasks> work;
  const int sides = 2 * growth.all_tasks();
  work.build(sides, [&](int i) -> Index {
    const Task& task = growth.tasks[i / 2];
    const auto [begin, end] = task.side_records(i % 2);
    return task.builds(i % 2) ? tiles * (end - begin + segment_cost) : 0;
  });
  const Index share = greater(divide_up(work.begin(sides), gridDim.x), segment_cost);
  const Index share_end = lesser((blockIdx.x + 1) * share, work.begin(sides));
  for (Index at = blockIdx.x * share; at < share_end;) {
    const int i = work.item_at(sides, at);
    const Task& task = growth.tasks[i / 2];
    const int tree = i / 2 / growth.task_capacity;
    const auto [begin, end] = task.side_records(i % 2);
    // A tile's stretch is the cost of a segment and then its records.
    const Index stretch = segment_cost + (end - begin);
    const auto tile = static_cast<int>(tiles == 1 ? 0 : (at - work.begin(i)) / stretch);
    const Index stretch_begin = work.begin(i) + tile * stretch;
    const Index from = greater(at, stretch_begin + segment_cost);
    const bool whole = whole_tasks.include(task);
    const Index to = whole ? stretch_begin + stretch
                           : lesser(lesser(stretch_begin + stretch, share_end), from + most_segment_records);
    if (whole ? at == stretch_begin : from < to) {
      add(Segment{tree, tile, growth.histogram(tree, task.slot_of(i % 2)),
                  growth.records(tree, task.depth) + begin + (from - stretch_begin - segment_cost),
                  static_cast<int>(to - from), whole});
    }
    at = to;
  }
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
    for (int i = threadIdx.x; i < bytes / 16; i += histogram_threads)
      reinterpret_cast<int4*>(words())[i] = {};
  }

  __device__ static void add(int* word, int gradient, int hessian, int rows) {
    atomicAdd(word, gradient);
    atomicAdd(word + stride, hessian);
    if (Counts) atomicAdd(word + 2 * stride, rows);
  }
};

/// Planes 0 and 1 go to the two halves of a bin, so that neighbouring threads fill a sector together.
__device__ inline void flush(const Segment& segment, std::uint32_t bin, int plane, int sum) {
  std::int64_t* half = reinterpret_cast<std::int64_t*>(segment.out.bins + bin) + plane;
  if (plane == 2) {
    if (segment.whole) segment.out.counts[bin] = sum;
    if (!segment.whole && sum != 0) atomicAdd(segment.out.counts + bin, sum);
  } else {
    if (segment.whole) *half = sum;
    if (!segment.whole && sum != 0) atomic_add(half, std::int64_t{sum});
  }
}

__device__ inline void add_globally(const Histogram& out, std::uint32_t bin, const Sums& sums) {
  atomic_add(&out.bins[bin].gradient, sums.gradient);
  atomic_add(&out.bins[bin].hessian, sums.hessian);
  if (out.counts != nullptr && sums.rows != 0) atomicAdd(out.counts + bin, 1);
}

}  // namespace lockstep::ops::cuda
