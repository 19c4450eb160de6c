// A thread walks one row down the finished tree; blockIdx.y is the tree. Shared memory holds the tree, its
// leaves' remainder sums and, where they are few, the thread's lanes, so that a walk waits for global memory
// once.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/leaves.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 512;
/// 16-bit remainders cannot overflow a 32-bit sum within this many rows.
constexpr Index most_block_rows = 65536;
constexpr int most_held_lanes = 64;

/// A Branch in half the bytes, with the work that is the same for every row done.
struct alignas(8) Fork {
  static constexpr int at_leaf = 1 << 15;

  std::uint16_t
      lane_offset;     ///< Of the row's bin among its held lanes; `at_leaf` where the Branch must decide.
  std::uint8_t shift;  ///< Bins are compared as in Branch::threshold_sends_right.
  std::uint8_t last_left;
  std::uint16_t next[2];  ///< A node, or at_leaf + the leaf.
};

/// A thread's lanes lie in words [word][thread], so whichever it reads, it has a bank to itself.
__device__ int lane_offset(int lane) { return lane / 4 * threads * 4 + lane % 4; }

__device__ Fork fork_of(const Branch branch, int node, int held_lanes) {
  const bool quick =
      branch.kind == SplitKind::threshold && branch.feature >= 0 && branch.feature < held_lanes;
  const auto next = [&](int child, int side) {
    return static_cast<std::uint16_t>(child != none ? child : Fork::at_leaf + 2 * node + side);
  };
  return {static_cast<std::uint16_t>(quick ? lane_offset(branch.feature) : Fork::at_leaf),
          !branch.missing_left,
          static_cast<std::uint8_t>(branch.bin - !branch.missing_left),
          {next(branch.child[0], 0), next(branch.child[1], 1)}};
}

__device__ void hold_lanes(const BinnedRows& data, Index row, int held_lanes, std::uint8_t* own) {
  uint2 pairs[most_held_lanes / 8] = {};
#pragma unroll
  for (int k = 0; k < most_held_lanes / 8; ++k) {
    const int tile = 8 * k >> (__ffs(data.tile_width) - 1);
    if (8 * k < held_lanes)
      pairs[k] = *reinterpret_cast<const uint2*>(data.tile_row(tile, row) + (8 * k & (data.tile_width - 1)));
  }
#pragma unroll
  for (int k = 0; k < most_held_lanes / 8; ++k) {
    if (8 * k >= held_lanes) continue;
    *reinterpret_cast<unsigned*>(own + lane_offset(8 * k)) = pairs[k].x;
    *reinterpret_cast<unsigned*>(own + lane_offset(8 * k + 4)) = pairs[k].y;
  }
}

constexpr int node_bytes = sizeof(Fork) + 4 * sizeof(int);

template <bool HoldsTree>
__global__ void __launch_bounds__(threads, 2)
    leaves_kernel(const __grid_constant__ FindLeaves op, int held_lanes) {
  extern __shared__ Fork forks[];
  await_previous_kernel();
  const int tree = blockIdx.y;
  const BinnedRows& data = op.data;
  const Branch* branches = op.growth.branches + op.growth.node_index(tree, 0);
  const int held_nodes = HoldsTree ? op.growth.node_capacity : 0;
  int* sums = reinterpret_cast<int*>(forks + held_nodes);
  auto* own_lanes = reinterpret_cast<std::uint8_t*>(sums + 4 * held_nodes + threadIdx.x);
  for (int node = threadIdx.x; node < held_nodes; node += threads)
    forks[node] = fork_of(branches[node], node, held_lanes);
  for (int i = threadIdx.x; i < 4 * held_nodes; i += threads) sums[i] = 0;
  const SharedAddress forks_address(forks);
  const SharedAddress lanes_address(own_lanes);
  __syncthreads();

  for (Index row = Index{blockIdx.x} * threads + threadIdx.x; row < data.rows;
       row += Index{gridDim.x} * threads) {
    const Remainder remainder =
        op.remainder_sums != nullptr ? op.growth.remainders[tree * data.rows + row] : Remainder{};
    hold_lanes(data, row, held_lanes, own_lanes);
    const auto branch_sends_right = [&](int node) {
      const Branch branch = load_whole(branches + node);
      if (branch.feature == none) return false;
      const std::uint32_t bin = branch.feature < held_lanes ? own_lanes[lane_offset(branch.feature)]
                                                            : data.bin(row, branch.feature);
      return branch.sends_right(bin, op.growth.set(tree, node));
    };
    int leaf = 0;
    if constexpr (HoldsTree) {
      while (leaf < Fork::at_leaf) {
        const Fork fork = load_whole(forks_address.at<Fork>(leaf * 8));
        const bool right =
            fork.lane_offset == Fork::at_leaf
                ? branch_sends_right(leaf)
                : unsigned{*lanes_address.at<std::uint8_t>(fork.lane_offset)} - fork.shift > fork.last_left;
        leaf = right ? fork.next[1] : fork.next[0];
      }
      leaf -= Fork::at_leaf;
    } else {
      for (int node = 0; node != none; node = branches[node].child[leaf % 2])
        leaf = 2 * node + branch_sends_right(node);
    }
    op.leaves[tree * data.rows + row] = leaf;
    if (op.remainder_sums == nullptr) continue;
    if constexpr (HoldsTree) {
      atomicAdd(sums + leaf, remainder.gradient);
      atomicAdd(sums + 2 * held_nodes + leaf, remainder.hessian);
    } else {
      Bin& total = op.remainder_sums[2 * op.growth.node_index(tree, 0) + leaf];
      atomic_add(&total.gradient, std::int64_t{remainder.gradient});
      atomic_add(&total.hessian, std::int64_t{remainder.hessian});
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 4 * held_nodes; i += threads) {
    const int sum = sums[i % 2 * 2 * held_nodes + i / 2];
    if (sum != 0)
      atomic_add(&op.remainder_sums[2 * op.growth.node_index(tree, 0) + i / 2].gradient + i % 2,
                 std::int64_t{sum});
  }
}

}  // namespace

void execute(CudaBackend& backend, const FindLeaves& op) {
  const Growth& growth = op.growth;
  const int held_lanes = op.data.lanes <= most_held_lanes ? op.data.lanes : 0;
  const int lane_bytes = (held_lanes + 7) / 8 * 8 * threads;
  const int tree_bytes = growth.node_capacity * node_bytes;
  const bool holds_tree = lane_bytes + tree_bytes <= backend.gpu().shared_bytes / 2;
  const Index blocks = std::max(blocks_for(backend, op.data.rows, threads, 2, growth.trees),
                                divide_up(op.data.rows, most_block_rows));
  launch(backend, holds_tree ? leaves_kernel<true> : leaves_kernel<false>,
         {blocks, threads, growth.trees, lane_bytes + (holds_tree ? tree_bytes : 0)}, op, held_lanes);
}

}  // namespace lockstep::ops::cuda
