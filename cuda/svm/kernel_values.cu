// A block takes 64 rows against 128 columns at a time, and each of its 2 x 4 warps a square of 32 on the
// tensor cores. Sixteen coordinates of all those points are copied to shared memory while the last sixteen
// are multiplied. The products become kernel values in their registers, where they are weighed and summed.
#include <cuda_pipeline_primitives.h>

#include "cuda/mma.cuh"
#include "cuda/svm/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int warps = 8;
constexpr int tile_rows = 64;
constexpr int tile_columns = 128;
constexpr int side = 4;  ///< Groups of eight points along a warp's square.

/// Sixteen coordinates of eight points, in 16-byte pieces that each lane both copies and reads.
template <class T>
struct alignas(16) Octet {
  static constexpr int piece = 16 / sizeof(T);
  T at[4 / piece][warp_size][piece];

  __device__ void fetch(const T* coordinates) {
    for (int part = 0; part < 4 / piece; ++part)
      __pipeline_memcpy_async(at[part][lane_index()], coordinates + (4 * part + lane_index() % 4) * piece,
                              16);
  }
  __device__ Four<T> read() const {
    Four<T> terms;
    for (int k = 0; k < 4; ++k) terms.at[k] = at[k / piece][lane_index()][k % piece];
    return terms;
  }
};

template <class T>
struct Stage {
  Octet<T> rows[tile_rows / 8];
  Octet<T> columns[tile_columns / 8];
};

template <class T>
struct Shared {
  Stage<T> stages[2];
  T column_norms[2][tile_columns];
  T weights[2][tile_columns];
  T row_norms[tile_rows];
  double totals[warps / 2][tile_rows];
};

template <class T>
__device__ __noinline__ T entries_product(const KernelPoints<T>& left, Index u, const KernelPoints<T>& right,
                                          Index v) {
  auto [i, left_end] = left.runs[u];
  auto [j, right_end] = right.runs[v];
  T product = 0;
  while (i < left_end && j < right_end) {
    const int ahead = left.terms[i] - right.terms[j];
    if (ahead == 0) product = fma(left.values[i], right.values[j], product);
    i += ahead <= 0;
    j += ahead >= 0;
  }
  return product;
}

/// `Plain` leaves out entries and the path without tensor cores, whose registers would halve the occupancy.
template <class T, bool Plain>
__global__ void __launch_bounds__(warps* warp_size, Plain ? 2 : 1)
    values_kernel(const __grid_constant__ KernelValues<T> op, int row_tiles, bool tensor_cores) {
  extern __shared__ double2 values_memory[];
  auto& shared = *reinterpret_cast<Shared<T>*>(values_memory);
  await_previous_kernel();
  const int index = static_cast<int>(blockIdx.x) / row_tiles;
  const KernelTask& task = op.tasks[index];
  const int first_row = static_cast<int>(blockIdx.x) % row_tiles * tile_rows;
  const int columns = task.columns;
  const int column_step = static_cast<int>(gridDim.y) * tile_columns;
  int first_column = static_cast<int>(blockIdx.y) * tile_columns;
  if (first_row >= task.rows || first_column >= columns) return;
  const int g = lane_index() / 4;
  const int warp_row = warp_index() % 2 * side;
  const int warp_column = warp_index() / 2 * side;
  const int width = op.left.width;
  // The last point fills a short tile.
  const auto row_point = [&](int row) { return task.row_point(lesser(first_row + row, task.rows - 1)); };
  const auto column_point = [&](int column) { return task.column_point(lesser(column, columns - 1)); };

  // A warp copies one group of the rows and two of the columns.
  const T* own_row = op.left.dense + row_point(warp_index() * 8 + g) * width;
  int own_columns[2];
  const auto begin_tile = [&](int first, int parity) {
    for (int half = 0; half < 2; ++half)
      own_columns[half] = static_cast<int>(column_point(first + (2 * warp_index() + half) * 8 + g));
    if (const int j = threadIdx.x; j < tile_columns) {
      shared.column_norms[parity][j] = op.right.half_norms[column_point(first + j)];
      shared.weights[parity][j] =
          op.blocks == nullptr && first + j < columns ? static_cast<T>(task.weights[first + j]) : 0;
    }
  };
  const auto fetch = [&](Stage<T>& stage, int k) {
    stage.rows[warp_index()].fetch(own_row + k);
    for (int half = 0; half < 2; ++half)
      stage.columns[2 * warp_index() + half].fetch(op.right.dense + Index{own_columns[half]} * width + k);
    __pipeline_commit();
  };
  if (threadIdx.x < tile_rows) shared.row_norms[threadIdx.x] = op.left.half_norms[row_point(threadIdx.x)];
  shared.totals[threadIdx.x / tile_rows][threadIdx.x % tile_rows] = 0;
  begin_tile(first_column, 0);
  fetch(shared.stages[0], 0);

  for (int stage = 0, parity = 0; first_column < columns; first_column += column_step, parity ^= 1) {
    T sums[side / 2][side][4] = {};
    for (int k = gpu_term_step; k <= width; k += gpu_term_step, stage ^= 1) {
      __pipeline_wait_prior(0);
      __syncthreads();
      if (k < width) {
        fetch(shared.stages[stage ^ 1], k);
      } else if (first_column + column_step < columns) {
        begin_tile(first_column + column_step, parity ^ 1);
        fetch(shared.stages[stage ^ 1], 0);
      }
#pragma unroll
      for (int m = 0; m < side / 2; ++m) {
        const Four<T> upper = shared.stages[stage].rows[warp_row + 2 * m].read();
        const Four<T> lower = shared.stages[stage].rows[warp_row + 2 * m + 1].read();
#pragma unroll
        for (int n = 0; n < side; ++n) {
          const FactorTerms<T> factors = split(shared.stages[stage].columns[warp_column + n].read());
          Plain || tensor_cores ? multiply_on_tensor_cores(sums[m][n], upper.at, lower.at, factors)
                                : multiply_by_shuffles(sums[m][n], upper.at, lower.at, factors);
        }
      }
    }
#pragma unroll
    for (int group = 0; group < side; ++group) {
      const int row = (warp_row + group) * 8 + g;
      T total = 0;
#pragma unroll
      for (int place = 0; place < 2 * side; ++place) {
        const int j = (warp_column + place / 2) * 8 + lane_index() % 4 * 2 + place % 2;
        T product = sums[group / 2][place / 2][group % 2 * 2 + place % 2];
        if (!Plain && op.has_entries())
          product += entries_product(op.left, row_point(row), op.right, column_point(first_column + j));
        const T value = op.kernel(product, shared.row_norms[row] + shared.column_norms[parity][j]);
        total = fma(value, shared.weights[parity][j], total);
        if (op.blocks != nullptr && first_row + row < task.rows && first_column + j < columns)
          op.block_line(index, first_column + j)[first_row + row] = value;
      }
      for (int distance = 1; distance < 4; distance *= 2) total += shuffle(total, lane_index() ^ distance);
      if (lane_index() % 4 == 0) shared.totals[warp_index() / 2][row] += total;
    }
  }
  __syncthreads();
  const int row = threadIdx.x;
  if (op.blocks != nullptr || row >= tile_rows || first_row + row >= task.rows) return;
  double total = 0;
  for (const auto& part : shared.totals) total += part[row];
  task.sums[task.item(first_row + row)] += total;
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const KernelValues<T>& op) {
  constexpr int most_layers = 1024;
  const auto row_tiles = static_cast<int>(divide_up(op.most_rows, tile_rows));
  const Index layers = op.blocks != nullptr ? divide_up(op.most_columns, tile_columns) : 1;
  const bool tensor_cores = backend.gpu().has_wide_tensor_cores;
  launch(backend, tensor_cores && !op.has_entries() ? values_kernel<T, true> : values_kernel<T, false>,
         {Index{row_tiles} * op.task_count, warps * warp_size,
          static_cast<int>(clamped<Index>(layers, 1, most_layers)), sizeof(Shared<T>)},
         op, row_tiles, tensor_cores);
}

template void execute(CudaBackend&, const KernelValues<float>&);
template void execute(CudaBackend&, const KernelValues<double>&);

}  // namespace lockstep::ops::cuda
