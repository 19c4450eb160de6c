// A block takes a piece of a task's records and each warp a consecutive part of that. Ballots rank the
// records within a warp, and one atomic for the block reserves room on both sides. Integer sums do not mind
// the order.
#include "cuda/gbdt/children.cuh"
#include "cuda/gbdt/work_list.cuh"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 256;
constexpr int resident_blocks = 4;
constexpr int piece_bins = 2048;

__device__ void clear_piece(const Growth& growth, int tree, const Task& task, Index first_bin, Index piece) {
  const Index pieces = divide_up(growth.data.bins - first_bin, piece_bins);
  const Histogram histogram = growth.histogram(tree, task.slots[piece < pieces ? 0 : 1]);
  const Index first = first_bin + (piece < pieces ? piece : piece - pieces) * piece_bins;
  for (Index bin = first + threadIdx.x; bin < lesser<Index>(first + piece_bins, growth.data.bins);
       bin += blockDim.x) {
    histogram.store(bin, {});
  }
}

template <int Items>
__device__ void move_piece(const Growth& growth, int tree, Task& task, Index piece) {
  constexpr int warps = threads / warp_size;
  constexpr int warp_records = Items * warp_size;
  __shared__ int warp_lefts[warps];
  __shared__ std::uint32_t warp_starts[warps][2];
  const int node = task.node;
  const int depth = task.depth;
  const Index first = piece * threads * Items;
  const auto count = static_cast<int>(lesser<Index>(task.records - first, threads * Items));
  // Records only pass through, as pairs of words whose first is the row.
  const auto* in =
      reinterpret_cast<const uint2*>(growth.records(tree, depth - 1)) + task.first_record + first;
  const Branch branch = load_whole(growth.branches + growth.node_index(tree, node));
  const int own = warp_index() * warp_records + lane_index();

  uint2 records[Items];
  std::uint32_t bins[Items];
  for (int item = 0; item < Items; ++item) records[item] = in[min(own + item * warp_size, count - 1)];
  if (branch.feature < growth.data.lanes) {
    const std::uint8_t* column = growth.data.columns + branch.feature * growth.data.rows;
    for (int item = 0; item < Items; ++item) bins[item] = column[records[item].x];
  } else {
#pragma unroll
    for (int item = 0; item < Items; ++item) bins[item] = growth.data.bin(records[item].x, branch.feature);
  }
  unsigned goes_left[Items];
  int lefts = 0;
#pragma unroll
  for (int item = 0; item < Items; ++item) {
    const bool left =
        own + item * warp_size < count && !branch.sends_right(bins[item], growth.set(tree, node));
    goes_left[item] = __ballot_sync(whole_warp, left);
    lefts += __popc(goes_left[item]);
  }
  if (lane_index() == 0) warp_lefts[warp_index()] = lefts;
  __syncthreads();

  if (warp_index() == 0) {
    const int own_lefts = lane_index() < warps ? warp_lefts[lane_index()] : 0;
    const int through = warp_running_sum(own_lefts);
    std::array<Index, 2> starts{};
    if (lane_index() == warp_size - 1) starts = task.reserve(through, count - through);
    starts = shuffle(starts, warp_size - 1);
    if (lane_index() < warps) {
      warp_starts[lane_index()][0] = starts[0] + (through - own_lefts);
      warp_starts[lane_index()][1] = starts[1] + (lane_index() * warp_records - (through - own_lefts));
    }
  }
  __syncthreads();

  auto* out = reinterpret_cast<uint2*>(growth.records(tree, depth));
  std::uint32_t next_left = warp_starts[warp_index()][0];
  std::uint32_t next_right = warp_starts[warp_index()][1];
  for (int item = 0; item < Items; ++item) {
    const int lefts_before = lanes_before(goes_left[item]);
    const bool left = goes_left[item] >> lane_index() & 1;
    if (own + item * warp_size < count)
      out[left ? next_left + lefts_before : next_right + lane_index() - lefts_before] = records[item];
    next_left += __popc(goes_left[item]);
    next_right += warp_size - __popc(goes_left[item]);
  }
}

template <int Items>
__global__ void __launch_bounds__(threads, resident_blocks)
    partition_kernel(const __grid_constant__ Growth growth, WholeTasks whole) {
  __shared__ WorkList<threads, most_tasks> pieces;
  await_previous_kernel();
  const int tasks = growth.all_tasks();
  const auto record_pieces = [](const Task& task) { return divide_up(task.records, threads * Items); };
  const auto first_cleared = [&](const Task& task) {
    return whole.include(task) ? growth.data.first_entry_bin : 0;
  };
  pieces.build(tasks, [&](int i) {
    const Task& task = growth.tasks[i];
    return record_pieces(task) +
           task.built_slots() * divide_up(growth.data.bins - first_cleared(task), piece_bins);
  });
  for (Index at = blockIdx.x; at < pieces.begin(tasks); at += gridDim.x) {
    const int index = pieces.item_at(tasks, at);
    Task& task = growth.tasks[index];
    const int tree = index / growth.task_capacity;
    const Index piece = at - pieces.begin(index);
    if (piece < record_pieces(task)) {
      move_piece<Items>(growth, tree, task, piece);
    } else {
      clear_piece(growth, tree, task, first_cleared(task), piece - record_pieces(task));
    }
  }
}

template <int Items>
void launch_partition(CudaBackend& backend, const Growth& growth, WholeTasks whole) {
  const Index most_pieces = growth.trees * growth.data.rows / (threads * Items) +
                            growth.all_tasks() * (1 + divide_up(growth.data.bins, piece_bins));
  launch(backend, partition_kernel<Items>, {blocks_for(backend, most_pieces, 1, resident_blocks), threads},
         growth, whole);
}

}  // namespace

void partition_and_clear(CudaBackend& backend, const Growth& growth, WholeTasks whole) {
  // Many records want many loads in flight; few want to be spread over more blocks.
  const bool fills_gpu = growth.trees * growth.data.rows > Index{8} * threads * backend.gpu().multiprocessors;
  (fills_gpu ? launch_partition<8> : launch_partition<2>)(backend, growth, whole);
}

}  // namespace lockstep::ops::cuda
