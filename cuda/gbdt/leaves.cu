// A thread walks one row down the finished tree; blockIdx.y is the tree.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/leaves.hpp"

namespace lockstep::cuda {
namespace {

using namespace ops;

constexpr int threads = 256;
/// 16-bit remainders cannot overflow a 32-bit sum within this many rows.
constexpr Index most_block_rows = 65536;
constexpr int most_shared_nodes = 2048;
constexpr int most_staged_lanes = 64;

/// What a block keeps in shared memory, where it is small enough.
struct Cached {
  int nodes;  ///< Their leaves' remainder sums.
  int words;  ///< Of each thread's row, as [word][thread]: a walk then waits for global memory once.

  [[nodiscard]] int bytes() const { return 4 * (4 * nodes + words * threads); }
};

__global__ void __launch_bounds__(threads)
    leaves_kernel(const __grid_constant__ FindLeaves op, Cached cached) {
  extern __shared__ int shared[];
  int* sums = shared;
  int* own_words = shared + 4 * cached.nodes + threadIdx.x;
  for (int i = threadIdx.x; i < 4 * cached.nodes; i += threads) sums[i] = 0;
  __syncthreads();
  await_previous_kernel();

  const int tree = blockIdx.y;
  const BinnedRows& data = op.data;
  const Branch* branches = op.growth.branches + op.growth.node_index(tree, 0);
  const std::uint32_t* sets = op.growth.set(tree, 0);
  Bin* totals = op.remainder_sums + 2 * op.growth.node_index(tree, 0);
  const Branch root = branches[0];
  const int staged_lanes = min(4 * cached.words, data.lanes);
  for (Index row = Index{blockIdx.x} * threads + threadIdx.x; row < data.rows;
       row += Index{gridDim.x} * threads) {
    const Remainder remainder =
        op.remainder_sums != nullptr ? op.growth.remainders[tree * data.rows + row] : Remainder{};
    uint2 pairs[most_staged_lanes / 8];
    for (int k = 0; k < most_staged_lanes / 8; ++k) {
      const int tile = 8 * k >> (__ffs(data.tile_width) - 1);
      if (2 * k < cached.words)
        pairs[k] =
            *reinterpret_cast<const uint2*>(data.tile_row(tile, row) + (8 * k & (data.tile_width - 1)));
    }
    for (int k = 0; k < most_staged_lanes / 8; ++k) {
      if (2 * k >= cached.words) continue;
      own_words[2 * k * threads] = pairs[k].x;
      own_words[(2 * k + 1) * threads] = pairs[k].y;
    }

    int leaf = 0;
    int node = 0;
    for (Branch branch = root; branch.feature != none; branch = branches[node]) {
      const unsigned f = branch.feature;
      const std::uint32_t bin = f < staged_lanes
                                    ? reinterpret_cast<std::uint8_t*>(own_words + f / 4 * threads)[f % 4]
                                    : data.bin(row, f);
      const bool right = branch.sends_right(bin, sets + node * set_words);
      leaf = 2 * node + right;
      node = right ? branch.child[1] : branch.child[0];
      if (node == none) break;
    }
    op.leaves[tree * data.rows + row] = leaf;
    if (cached.nodes > 0) {
      atomicAdd(sums + leaf, remainder.gradient);
      atomicAdd(sums + 2 * cached.nodes + leaf, remainder.hessian);
    } else if (op.remainder_sums != nullptr) {
      atomic_add(&totals[leaf].gradient, std::int64_t{remainder.gradient});
      atomic_add(&totals[leaf].hessian, std::int64_t{remainder.hessian});
    }
  }
  __syncthreads();
  for (int i = threadIdx.x; i < 4 * cached.nodes; i += threads) {
    const int sum = sums[i % 2 * 2 * cached.nodes + i / 2];
    if (sum != 0) atomic_add(&totals[i / 2].gradient + i % 2, std::int64_t{sum});
  }
}

}  // namespace

void execute(CudaBackend& backend, const FindLeaves& op) {
  const Growth& growth = op.growth;
  const bool sums_fit = op.remainder_sums != nullptr && growth.node_capacity <= most_shared_nodes;
  const Cached cached{sums_fit ? growth.node_capacity : 0,
                        op.data.lanes <= TUNE(T_STAGED, most_staged_lanes) ? (op.data.lanes + 7) / 8 * 2 : 0};
  const Index blocks =
      std::max(blocks_for(backend, op.data.rows, threads, TUNE(T_LEAF_BLOCKS, 8), growth.trees),
               divide_up(op.data.rows, most_block_rows - threads));
  launch(backend, leaves_kernel, {blocks, threads, growth.trees, cached.bytes()}, op, cached);
}

}  // namespace lockstep::cuda
