// Threads lie across a row's results first, then along the terms, then over further values of `left`. So a
// block's loads are contiguous however short the rows. The threads along the terms meet in shared memory, in
// a fixed order.
#include "cuda/cp/columns.cuh"
#include "cuda/kernels.hpp"
#include "ops/cp/contraction.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 512;
constexpr int in_flight = 4;

struct Arrangement {
  int across;
  int along;
  int lefts;
  unsigned row_blocks;
};

template <class T, int Count>
__global__ void __launch_bounds__(threads)
    fold_kernel(const __grid_constant__ Fold<T> op, Arrangement block) {
  using Vector = Columns<T, Count>;
  __shared__ double partial[Count][threads];
  const int own_term = threadIdx.x / block.across % block.along;
  const int own_left = threadIdx.x / block.across / block.along;
  const Index row_size = op.right * op.width;
  const Index at = (Index{blockIdx.x % block.row_blocks} * block.across + threadIdx.x % block.across) * Count;
  const Index left = Index{blockIdx.x / block.row_blocks} * block.lefts + own_left;
  const bool has_result = at < row_size && own_left < block.lefts && left < op.left;
  const T* in = op.in + left * op.sum.size * row_size + at;
  const Index column = at % op.width;
  const auto [first, end] = op.sum.range(blockIdx.y);
  await_previous_kernel();
  if (op.gate.closed()) return;

  double sums[Count] = {};
  for (Index k = first + own_term; has_result && k < end; k += in_flight * block.along) {
    Vector values[in_flight];
    Vector factors[in_flight];
    for (int i = 0; i < in_flight; ++i) {
      const Index term = k + i * block.along;
      values[i] = term < end ? Vector::load(in + term * row_size) : Vector{};
      for (T& factor : factors[i].at) factor = 1;
      if (term < end && op.factor != nullptr) factors[i] = Vector::load(op.factor + term * op.width + column);
    }
    for (int c = 0; c < Count; ++c) {
      T run = 0;
      for (int i = 0; i < in_flight; ++i) run = fma(values[i].at[c], factors[i].at[c], run);
      sums[c] += run;
    }
  }
  for (int c = 0; c < Count; ++c) partial[c][threadIdx.x] = sums[c];
  __syncthreads();
  if (!has_result || own_term != 0) return;
  for (int other = 1; other < block.along; ++other) {
    for (int c = 0; c < Count; ++c) sums[c] += partial[c][threadIdx.x + other * block.across];
  }
  Vector result;
  for (int c = 0; c < Count; ++c) result.at[c] = static_cast<T>(sums[c]);
  result.store(op.out + (blockIdx.y * op.left + left) * row_size + at);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const Fold<T>& op) {
  with_column_count<T>(op.width, [&]<int Count>() {
    // Threads go along the terms only as far as it takes to fill the GPU, or to make short rows contiguous.
    const Index row = op.right * op.width / Count;
    const Index wanted =
        std::max(divide_up(Index{2048} * backend.gpu().multiprocessors, op.sum.parts * op.left * row),
                 divide_up(2 * warp_size, row));
    const Index useful = divide_up(op.sum.size, Index{in_flight} * op.sum.parts);
    const auto along = static_cast<int>(std::min<Index>({wanted, useful, warp_size}));
    const auto across = static_cast<int>(std::min<Index>(row, threads / along / 8 * 8));
    const Arrangement block{across, along, threads / (across * along),
                            static_cast<unsigned>(divide_up(row, across))};
    launch(backend, fold_kernel<T, Count>,
           {divide_up(op.left, block.lefts) * block.row_blocks, threads, op.sum.parts}, op, block);
  });
}

template void execute(CudaBackend&, const Fold<float>&);
template void execute(CudaBackend&, const Fold<double>&);

}  // namespace lockstep::ops::cuda
