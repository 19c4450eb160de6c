// The passes over sparse and categorical columns. A few neighbouring threads share a row's entries, or its
// outputs. Scattered sums are 64-bit fixed-point numbers, so that the order of the atomics changes nothing.
#include <bit>

#include "cuda/generic.cuh"
#include "cuda/linear/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 256;

/// Leaves a bit for the sign, and one for a bound that is a little low.
constexpr double full_scale = 0x1p61;

/// Threads for a row: its outputs, or else a power of two near half its entries.
int row_threads(const SparseColumns& x, int outputs) {
  return outputs > 1
             ? outputs
             : static_cast<int>(std::clamp<unsigned>(std::bit_floor<unsigned>(x.per_row / 2), 1, warp_size));
}

struct Share {
  Index place;
  int output;
  int first;  ///< It takes this entry of the row, and then every step-th.
  int step;

  __device__ Share(int sharers, int outputs) {
    const Index thread = Index{blockIdx.x} * threads + threadIdx.x;
    place = outputs > 1 ? thread / sharers : thread >> (__ffs(sharers) - 1);
    const auto own = static_cast<int>(thread - place * sharers);
    output = outputs > 1 ? own : 0;
    first = outputs > 1 ? 0 : own;
    step = outputs > 1 ? 1 : sharers;
  }
};

__device__ void add_fixed(double* sum, double scaled) {
  atomic_add(reinterpret_cast<std::int64_t*>(sum), static_cast<std::int64_t>(__double2ll_rn(scaled)));
}

__device__ double fixed_total(const Copies& copies, Index size, Index at) {
  std::uint64_t total = 0;
  for (int copy = 0; copy < copies.count; ++copy)
    total += reinterpret_cast<const std::uint64_t*>(copies.memory)[copy * size + at];
  return static_cast<double>(static_cast<std::int64_t>(total));
}

/// A power of two above `size`, and its reciprocal, which so cost no division and no rounding.
__device__ double unit_above(double size) {
  return power_of_two(clamped((__double2hiint(size) >> 20) - 1022, -500, 500));
}
__device__ double per_unit_above(double size) {
  return power_of_two(-clamped((__double2hiint(size) >> 20) - 1022, -500, 500));
}

__global__ void __launch_bounds__(threads)
    margins_kernel(const __grid_constant__ SparseMargins op, int sharers) {
  await_previous_kernel();
  const Share share(sharers, op.outputs);
  const bool present = share.place < op.rows.count;
  const Run run = present ? op.x.entries(op.rows[share.place]) : Run{0, 0};
  double sum = 0;
#pragma unroll 4
  for (Index e = run.begin + share.first; e < run.end; e += share.step)
    sum = fma(op.x.value(e), op.coefficients[Index{op.x.indices[e]} * op.outputs + share.output], sum);
  for (int bit = 1; bit < share.step; bit *= 2) sum += shuffle(sum, lane_index() ^ bit);
  if (present && share.first == 0) op.margins[share.place * op.outputs + share.output] = sum;
}

__global__ void __launch_bounds__(threads)
    scatter_kernel(const __grid_constant__ ScatterRows op, int sharers) {
  await_previous_kernel();
  const Share share(sharers, op.outputs);
  if (share.place >= op.rows.count) return;
  const double factor = op.factors != nullptr ? op.factors[share.place * op.outputs + share.output] : 1;
  if (factor == 0) return;
  const double scaled = factor * per_unit_above(*op.bound) * full_scale;
  double* sums = op.copies.memory +
                 static_cast<unsigned>(share.place) % op.copies.count * Index{op.x.count} * op.outputs +
                 share.output;
  const auto [begin, end] = op.x.entries(op.rows[share.place]);
  for (Index e = begin + share.first; e < end; e += share.step) {
    const std::int32_t column = op.x.indices[e];
    const double value = op.x.value(e) * per_unit_above(op.x.largest[column]);
    add_fixed(sums + Index{column} * op.outputs, scaled * (op.squares ? value * value : value));
  }
}

struct FinishScatter {
  ScatterRows op;

  [[nodiscard]] __host__ __device__ Index size() const { return Index{op.x.count} * op.outputs; }
  __device__ void operator()(Index at) const {
    const double unit = unit_above(op.x.largest[at / op.outputs]);
    op.sums[at] = fixed_total(op.copies, size(), at) / full_scale * unit_above(*op.bound) *
                  (op.squares ? unit * unit : unit);
  }
};

/// Each thread takes some of a row's entries, or one of its outputs, against all that comes before it in the
/// row.
__global__ void __launch_bounds__(threads) gram_kernel(const __grid_constant__ SparseGram op, int sharers) {
  await_previous_kernel();
  const LiftedRows& lifted = op.lifted;
  const Design& x = lifted.x;
  const int outputs = lifted.outputs;
  const Share share(sharers, outputs);
  if (share.place >= lifted.rows.count || lifted.factor(share.place, share.output) == 0) return;
  const Index row = lifted.rows[share.place];
  const double scaled = lifted.factor(share.place, share.output) * per_unit_above(op.bound) * full_scale;
  double* sums = op.copies.memory + static_cast<unsigned>(share.place) % op.copies.count * op.sum_count();
  const auto [begin, end] = x.sparse.entries(row);
  const auto unit_value = [&](Index e) {
    return x.sparse.value(e) * per_unit_above(x.sparse.largest[x.sparse.indices[e]]);
  };
  for (Index a = begin + share.first; a < end; a += share.step) {
    const int place = op.places[x.sparse.indices[a]];
    if (place < 0) continue;
    double* out = sums + (Index{place - lifted.chosen_dense} * outputs + share.output) * op.order();
    const double left = scaled * unit_value(a);
    const auto add = [&](int other, double value) {
      for (int k = 0; k < outputs; ++k)
        add_fixed(out + other * outputs + k, left * value * lifted.factor(share.place, k));
    };
    for (int c = 0; c < lifted.chosen_dense; ++c) {
      const int j = lifted.column(c);
      add(c, (j < x.dense.count ? x.dense.at(row, j) : 1) * per_unit_above(op.largest[j]));
    }
    for (Index b = begin; b <= a; ++b) {
      if (const int other = op.places[x.sparse.indices[b]]; other >= 0) add(other, unit_value(b));
    }
  }
}

struct FinishGram {
  SparseGram op;

  [[nodiscard]] __host__ __device__ Index size() const { return op.sum_count(); }
  __device__ void operator()(Index at) const {
    const LiftedRows& lifted = op.lifted;
    const auto unit = [&](Index c) {
      const int j = lifted.column(static_cast<int>(c));
      return unit_above(op.largest[j]) * lifted.scale(j);
    };
    op.sums[at] = fixed_total(op.copies, size(), at) / full_scale * unit_above(op.bound) *
                  unit(lifted.chosen_dense + at / op.order() / lifted.outputs) *
                  unit(at % op.order() / lifted.outputs);
  }
};

template <class Op>
void launch_map(CudaBackend& backend, const Op& op) {
  launch(backend, map_kernel<Op>, {divide_up(op.size(), generic_threads), generic_threads}, op);
}

template <class Op>
void launch_on_rows(CudaBackend& backend, void (*kernel)(Op, int), const Op& op, Index rows, int sharers) {
  launch(backend, kernel, {divide_up(rows * sharers, threads), threads}, op, sharers);
}

}  // namespace

void execute(CudaBackend& backend, const SparseMargins& op) {
  launch_on_rows(backend, margins_kernel, op, op.rows.count, row_threads(op.x, op.outputs));
}

void execute(CudaBackend& backend, const ScatterRows& op) {
  const FinishScatter finish{op};
  backend.zero(op.copies.memory, op.copies.count * finish.size() * Index{sizeof(double)});
  launch_on_rows(backend, scatter_kernel, op, op.rows.count, row_threads(op.x, op.outputs));
  launch_map(backend, finish);
}

void execute(CudaBackend& backend, const SparseGram& op) {
  backend.zero(op.copies.memory, op.copies.count * op.sum_count() * Index{sizeof(double)});
  launch_on_rows(backend, gram_kernel, op, op.lifted.rows.count,
                 row_threads(op.lifted.x.sparse, op.lifted.outputs));
  launch_map(backend, FinishGram{op});
}

}  // namespace lockstep::ops::cuda
