// A block takes a piece of a task's records and each warp a consecutive part of that. Ballots rank the
// records within a warp, and one atomic for the block reserves room on both sides. Integer sums do not mind
// the order.
#include "cuda/gbdt/partition.hpp"
#include "cuda/gbdt/work_list.cuh"

namespace lockstep::cuda {
namespace {

using namespace ops;

constexpr int piece_bins = 2048;

__device__ void clear_piece(const Growth& growth, int tree, const Task& task, Index piece) {
  const Index pieces = divide_up(growth.data.bins, piece_bins);
  const Histogram histogram = growth.histogram(tree, task.slots[piece < pieces ? 0 : 1]);
  const Index first = (piece < pieces ? piece : piece - pieces) * piece_bins;
  for (Index bin = first + threadIdx.x; bin < lesser<Index>(first + piece_bins, growth.data.bins);
       bin += blockDim.x) {
    histogram.store(bin, {});
  }
}

template <int Threads, int Items>
__device__ void move_piece(const Growth& growth, int tree, Task& task, Index piece) {
  constexpr int warps = Threads / warp_size;
  constexpr int warp_records = Items * warp_size;
  __shared__ int warp_lefts[warps];
  __shared__ std::uint32_t warp_starts[warps][2];
  const int node = task.node;
  const int depth = task.depth;
  const Index first = piece * Threads * Items;
  const auto count = static_cast<int>(lesser<Index>(task.records - first, Threads * Items));
  const Record* in = growth.records(tree, depth - 1) + task.first_record + first;
  const Branch branch = growth.branches[growth.node_index(tree, node)];
  const int own = warp_index() * warp_records + lane_index();

  Record records[Items];
  std::uint32_t bins[Items];
  for (int item = 0; item < Items; ++item) records[item] = in[min(own + item * warp_size, count - 1)];
  if (branch.feature < growth.data.lanes) {
    const std::uint8_t* column = growth.data.columns + branch.feature * growth.data.rows;
    for (int item = 0; item < Items; ++item) bins[item] = column[records[item].row];
  } else {
#pragma unroll
    for (int item = 0; item < Items; ++item) bins[item] = growth.data.bin(records[item].row, branch.feature);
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

  Record* out = growth.records(tree, depth);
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

template <int Threads, int Items, int Blocks>
__global__ void __launch_bounds__(Threads, Blocks) partition_kernel(const __grid_constant__ Growth growth) {
  __shared__ WorkList<Threads, most_tasks> pieces;
  await_previous_kernel();
  const int tasks = growth.all_tasks();
  const auto record_pieces = [](const Task& task) { return divide_up(task.records, Threads * Items); };
  pieces.build(tasks, [&](int i) {
    return record_pieces(growth.tasks[i]) +
           growth.tasks[i].built_slots() * divide_up(growth.data.bins, piece_bins);
  });
  for (Index at = blockIdx.x; at < pieces.begin(tasks); at += gridDim.x) {
    const int index = pieces.item_at(tasks, at);
    Task& task = growth.tasks[index];
    const int tree = index / growth.task_capacity;
    const Index piece = at - pieces.begin(index);
    if (piece < record_pieces(task)) {
      move_piece<Threads, Items>(growth, tree, task, piece);
    } else {
      clear_piece(growth, tree, task, piece - record_pieces(task));
    }
  }
}

template <int Threads, int Items, int Blocks>
void run(CudaBackend& backend, const Growth& growth) {
  const Index most_pieces = growth.trees * growth.data.rows / (Threads * Items) +
                            growth.all_tasks() * (1 + divide_up(growth.data.bins, piece_bins));
  launch(backend, partition_kernel<Threads, Items, Blocks>,
         {blocks_for(backend, most_pieces, 1, Blocks), Threads}, growth);
}

}  // namespace

void partition_and_clear(CudaBackend& backend, const Growth& growth) {
  const int v = TUNE(T_PART, 0);
  if (v == 0) run<256, 8, 4>(backend, growth);
  if (v == 1) run<256, 4, 6>(backend, growth);
  if (v == 2) run<512, 8, 2>(backend, growth);
  if (v == 3) run<128, 8, 8>(backend, growth);
}

}  // namespace lockstep::cuda
