// The passes over dense columns. Each part is one block, which takes every gridDim.x-th tile.
#include "cuda/linear/kernels.hpp"
#include "cuda/linear/tile.cuh"

namespace lockstep::ops::cuda {
namespace {

using linear::Layout;
using linear::threads;

/// Out of line, so that the rarer models' formulas do not crowd the pass's registers.
__device__ __noinline__ LossTerm any_loss(const RowLoss& loss, double label, double margin, double anchor) {
  return loss.visit([&](const auto& formula) { return formula(label, margin, anchor); });
}

template <class T, int Owned>
__global__ void __launch_bounds__(threads, linear::blocks_together(Owned))
    pass_kernel(const __grid_constant__ DensePass op, const __grid_constant__ Layout layout) {
  __shared__ double products[threads];
  __shared__ double slopes[threads];
  await_previous_kernel();
  const linear::Tile<T, Owned> tile(op.x, layout, op.coefficients);
  const bool has_loss = op.parts.sums != nullptr;
  const double intercept = op.intercept != nullptr ? *op.intercept : 0;
  double gradient[Owned] = {};
  RowSums of_rows;
  tile.for_each(op.rows, [&](Index first, int count) {
    // These are in flight until the products are done.
    const Index place = first + threadIdx.x;
    double others = 0;
    double label = 0;
    double weight = 0;
    double offset = 0;
    double anchor = 0;
    if (threadIdx.x < count && op.adds) others = op.margins[place];
    if (threadIdx.x < count && has_loss) {
      const Index row = op.rows[place];
      label = op.loss.y.labels[row];
      weight = op.loss.y.weight(row);
      offset = op.loss.y.offset(row);
      anchor = op.loss.anchor(row);
    }
    tile.await();

    const double margin = tile.multiply(count, products) + (intercept + others);
    if (threadIdx.x < count) op.margins[place] = margin;
    if (!has_loss) return;
    if (threadIdx.x < count) {
      const LossTerm term = weighted(any_loss(op.loss, label, margin + offset, anchor), weight);
      of_rows.add(term);
      slopes[threadIdx.x] = term.slope;
      if (op.slopes != nullptr) op.slopes[place] = term.slope;
      if (op.curvatures != nullptr) op.curvatures[place] = term.curvature;
    }
    __syncthreads();
    tile.down_columns(slopes, count, [&](int k, double slope, double value) {
      gradient[k] = fma(slope, value, gradient[k]);
    });
    __syncthreads();
  });
  if (!has_loss) return;

  double* sums = op.parts.sums + Index{blockIdx.x} * (op.x.count + RowSums::size);
  tile.write(gradient, sums);
  auto* of_warps = reinterpret_cast<RowSums*>(products);
  of_rows = warp_reduce(of_rows, [](RowSums a, const RowSums& b) { return a.merge(b), a; });
  if (lane_index() == 0) of_warps[warp_index()] = of_rows;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int warp = 1; warp < threads / warp_size; ++warp) of_rows.merge(of_warps[warp]);
  *reinterpret_cast<RowSums*>(sums + op.x.count) = of_rows;
}

template <class T, int Owned>
__global__ void __launch_bounds__(threads, linear::blocks_together(Owned))
    moments_kernel(const __grid_constant__ DenseMoments op, const __grid_constant__ Layout layout) {
  __shared__ double factors[threads];
  await_previous_kernel();
  const linear::Tile<T, Owned> tile(op.x, layout, nullptr);
  double sums[Owned] = {};
  double squares[Owned] = {};
  tile.for_each(op.rows, [&](Index first, int count) {
    if (threadIdx.x < count)
      factors[threadIdx.x] = op.factors != nullptr ? op.factors[first + threadIdx.x] : 1;
    tile.await();
    tile.down_columns(factors, count, [&](int k, double factor, double value) {
      sums[k] += factor * value;
      squares[k] = fma(factor * value, value, squares[k]);
    });
    __syncthreads();
  });
  double* out = op.parts.sums + Index{blockIdx.x} * 2 * op.x.count;
  tile.write(sums, out);
  tile.write(squares, out + op.x.count);
}

template <class T, int Owned>
auto kernel_for(const DensePass& /*op*/) {
  return pass_kernel<T, Owned>;
}
template <class T, int Owned>
auto kernel_for(const DenseMoments& /*op*/) {
  return moments_kernel<T, Owned>;
}

template <class Op>
void launch_tiles(CudaBackend& backend, const Op& op) {
  const Layout layout = linear::choose_layout(backend, op.x, op.rows.count, op.parts.count);
  const Index owned = divide_up(op.x.count, threads);
  const auto of_floats = owned <= 1   ? kernel_for<float, 1>(op)
                         : owned <= 8 ? kernel_for<float, 8>(op)
                                      : kernel_for<float, 16>(op);
  const auto of_doubles = owned <= 1 ? kernel_for<double, 1>(op) : kernel_for<double, 8>(op);
  launch(backend, op.x.values.single ? of_floats : of_doubles,
         {op.parts.count, threads, 1, layout.bytes(op.x)}, op, layout);
}

/// A block writes a few whole rows.
template <class T>
__global__ void __launch_bounds__(threads)
    pack_kernel(const __grid_constant__ PackRows<T> op, int rows_each) {
  await_previous_kernel();
  const LiftedRows& lifted = op.lifted;
  const Index first = Index{blockIdx.x} * rows_each;
  const int width = lifted.chosen_dense * lifted.outputs;
  const auto count = static_cast<int>(lesser<Index>(rows_each, lifted.rows.count - first));
  for (int at = threadIdx.x; at < count * width; at += threads) {
    const Index place = first + at / width;
    const int j = at % width;
    const int c = lifted.outputs == 1 ? j : j / lifted.outputs;
    op.out[place * op.stride + j] = static_cast<T>(lifted.factor(place, j - c * lifted.outputs) *
                                                   lifted.dense_value(lifted.rows[place], lifted.column(c)));
  }
}

}  // namespace

void execute(CudaBackend& backend, const DensePass& op) { launch_tiles(backend, op); }

void execute(CudaBackend& backend, const DenseMoments& op) { launch_tiles(backend, op); }

template <class T>
void execute(CudaBackend& backend, const PackRows<T>& op) {
  const int width = op.lifted.chosen_dense * op.lifted.outputs;
  if (width == 0) return;
  const int rows_each = std::max(1, 4 * threads / width);
  launch(backend, pack_kernel<T>, {divide_up(op.lifted.rows.count, rows_each), threads}, op, rows_each);
}

template void execute(CudaBackend&, const PackRows<float>&);
template void execute(CudaBackend&, const PackRows<double>&);

}  // namespace lockstep::ops::cuda
