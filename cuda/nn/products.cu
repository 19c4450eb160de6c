// The products of dense layers. A block takes a tile of one result, and a part of its terms where the tiles
// alone would leave the GPU idle.
//
// cuBLAS would need a launch for each product, for gathering rows and for the bias, and it chooses its order
// of summation by the batch's size.
#include "cuda/nn/kernels.hpp"
#include "cuda/nn/panel.cuh"

namespace lockstep::ops::cuda {
namespace {

/// A square tile, with its warps in two rows.
template <int Side, int WarpsAcross, int Stages>
struct Tile {
  static constexpr int side = Side;
  static constexpr int threads = 2 * WarpsAcross * warp_size;
  static constexpr int stages = Stages;
  static constexpr int down = Side / 2 / 16;  ///< Tensor-core tiles of each warp.
  static constexpr int across = Side / WarpsAcross / 8;
};
using SmallTile = Tile<32, 2, 5>;
using MiddleTile = Tile<64, 2, 3>;
using LargeTile = Tile<128, 4, 3>;

template <class T, class Shape, bool ByRows>
using Panel = std::conditional_t<ByRows, RowPanel<T, Shape::side, Shape::threads>,
                                 ColumnPanel<T, Shape::side, Shape::threads>>;

template <class T>
struct Job {
  MultiplyLayers<T> op;
  std::array<int, MultiplyLayers<T>::most> first_tiles;
  std::array<Index, MultiplyLayers<T>::most>
      first_places;  ///< In a part: c, and then a place for each row's sum.
  Index part_size;
  int tiles;
  int parts;
};

/// Even with no columns, there are rows to sum.
LOCKSTEP_SHARED int tiles_along(int columns, int side) { return greater((columns + side - 1) / side, 1); }

template <class Starts, class Place>
__device__ int product_at(const Starts& starts, int count, Place place) {
  int found = 0;
  for (int i = 1; i < count; ++i) found += starts[i] <= place ? 1 : 0;
  return found;
}

__device__ void multiply_rounded(float (&sums)[4], const Four<float>& upper, const Four<float>& lower,
                                 const Four<float>& column) {
#if __CUDA_ARCH__ >= 800
  // The tensor cores drop the low bits, so what that takes on average is added first. Unlike adding to the
  // bits, this keeps a NaN.
  const auto rounded = [](float value) { return __float_as_uint(value * (1 + 0.72F * 0x1p-11F)); };
  for (int k = 0; k < 4; k += 2) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, "
        "{%0, %1, %2, %3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(rounded(upper.at[k])), "r"(rounded(lower.at[k])), "r"(rounded(upper.at[k + 1])),
          "r"(rounded(lower.at[k + 1])), "r"(rounded(column.at[k])), "r"(rounded(column.at[k + 1])));
  }
#endif
}

enum class Manner { rounded, exact, without_tensor_cores };

template <class A, class B, Manner M, class T, int Down, int Across>
__device__ __forceinline__ void multiply_chunk(T (&sums)[Down][Across][4], const T* a, const T* b, int row,
                                               int column) {
#pragma unroll
  for (int four = 0; four < chunk_terms<T> / 16; ++four) {
    Four<T> columns[Across];
    for (int j = 0; j < Across; ++j) columns[j] = B::read(b, column + 8 * j, four);
#pragma unroll
    for (int i = 0; i < Down; ++i) {
      const Four<T> upper = A::read(a, row + 16 * i, four);
      const Four<T> lower = A::read(a, row + 16 * i + 8, four);
#pragma unroll
      for (int j = 0; j < Across; ++j) {
        if constexpr (M == Manner::rounded) {
          multiply_rounded(sums[i][j], upper, lower, columns[j]);
        } else if constexpr (M == Manner::exact) {
          multiply_on_tensor_cores(sums[i][j], upper.at, lower.at, split(columns[j]));
        } else {
          multiply_by_shuffles(sums[i][j], upper.at, lower.at, split(columns[j]));
        }
      }
    }
  }
}

template <class T>
__device__ T leaked(T value, T sign) {
  return sign > 0 ? value : value * static_cast<T>(leak);
}

/// `row` and `column` are those of this lane's first result.
template <class T, int Down, int Across>
__device__ __forceinline__ void store_results(const T (&sums)[Down][Across][4], const LayerProduct<T>& out,
                                              int row, int column) {
  using Pair = std::conditional_t<sizeof(T) == 4, float2, double2>;
  Pair bias[Across];
#pragma unroll
  for (int j = 0; j < Across; ++j) {
    const bool has_bias = out.bias != nullptr && column + 8 * j < out.columns;
    bias[j] = has_bias ? *reinterpret_cast<const Pair*>(out.bias + column + 8 * j) : Pair{};
  }
#pragma unroll
  for (int i = 0; i < 2 * Down; ++i) {
    Pair signs[Across] = {};  // loaded together, which the stores between would prevent
#pragma unroll
    for (int j = 0; j < Across; ++j) {
      if (out.signs != nullptr && out.signs != out.c && row + 8 * i < out.rows &&
          column + 8 * j < out.columns)
        signs[j] = __ldg(
            reinterpret_cast<const Pair*>(out.signs + Index{row + 8 * i} * out.stride + column + 8 * j));
    }
#pragma unroll
    for (int j = 0; j < Across; ++j) {
      if (row + 8 * i >= out.rows || column + 8 * j >= out.columns) continue;
      auto* place = reinterpret_cast<Pair*>(out.c + Index{row + 8 * i} * out.stride + column + 8 * j);
      const Pair base = out.adds ? *place : bias[j];
      Pair value{base.x + sums[i / 2][j][i % 2 * 2], base.y + sums[i / 2][j][i % 2 * 2 + 1]};
      const Pair sign = out.signs == out.c ? value : signs[j];
      if (out.signs != nullptr) value = {leaked(value.x, sign.x), leaked(value.y, sign.y)};
      *place = value;
    }
  }
}

template <class T, Flow F, class Shape, Manner M>
__global__ void __launch_bounds__(Shape::threads, 2) product_kernel(const __grid_constant__ Job<T> job) {
  using A = Panel<T, Shape, F != Flow::gradient>;
  using B = Panel<T, Shape, F == Flow::forward>;
  extern __shared__ uint4 product_panels[];
  const auto stage = [](int chunk) {
    return reinterpret_cast<T*>(product_panels) + chunk % Shape::stages * (A::size + B::size);
  };

  const int which = product_at(job.first_tiles, job.op.count, static_cast<int>(blockIdx.x));
  const LayerProduct<T>& product = job.op.products[which];
  const int tile = blockIdx.x - job.first_tiles[which];
  const int tiles_across = tiles_along(product.columns, Shape::side);
  const int first_row = tile / tiles_across * Shape::side;
  const int first_column = tile % tiles_across * Shape::side;
  const int all_chunks = (product.terms + chunk_terms<T> - 1) / chunk_terms<T>;
  const int share = (all_chunks + job.parts - 1) / job.parts;
  const int chunks = lesser<int>(share, all_chunks - blockIdx.y * share);
  const int first_term = blockIdx.y * share * chunk_terms<T>;
  const int row = warp_index() % 2 * 16 * Shape::down + lane_index() / 4;
  const int column = warp_index() / 2 * 8 * Shape::across;
  const bool sums_rows =
      F == Flow::gradient && product.sums != nullptr && first_column == 0 && threadIdx.x < Shape::side;

  await_previous_kernel();
  A a(product.a, first_row, product.rows, first_term, product.terms);
  B b(product.b, first_column, product.columns, first_term, product.terms);
  const auto request = [&](int chunk) {
    if (chunk < chunks) {
      a.request_next(stage(chunk));
      b.request_next(stage(chunk) + A::size);
    }
    commit_copies();
  };
  for (int chunk = 0; chunk < Shape::stages - 1; ++chunk) request(chunk);
  T sums[Shape::down][Shape::across][4] = {};
  T row_sum = 0;
  for (int chunk = 0; chunk < chunks; ++chunk) {
    await_copies<Shape::stages - 2>();
    __syncthreads();
    request(chunk + Shape::stages - 1);
    multiply_chunk<A, B, M>(sums, stage(chunk), stage(chunk) + A::size, row, column + lane_index() / 4);
    if constexpr (F == Flow::gradient) {
      if (sums_rows) row_sum += A::sum(stage(chunk), threadIdx.x);
    }
  }

  LayerProduct<T> out = product;
  if (job.parts > 1) {
    T* part = job.op.parts + blockIdx.y * job.part_size + job.first_places[which];
    out = {{},          {}, part,    out.columns, out.rows,
           out.columns, 0,  nullptr, false,       part + Index{out.rows} * out.columns};
  }
  store_results(sums, out, first_row + row, first_column + column + lane_index() % 4 * 2);
  if (sums_rows && first_row + threadIdx.x < out.rows) out.sums[first_row + threadIdx.x] = row_sum;
}

template <class T>
__global__ void add_parts_kernel(const __grid_constant__ Job<T> job) {
  const int place = blockIdx.x * blockDim.x + threadIdx.x;
  const int which = product_at(job.first_places, job.op.count, place);
  const LayerProduct<T>& product = job.op.products[which];
  const int own = place - static_cast<int>(job.first_places[which]);
  const int row = own < product.rows * product.columns ? own / product.columns : product.rows;
  const int column = own - row * product.columns;
  await_previous_kernel();
  if (row >= product.rows && (product.sums == nullptr || column >= product.rows)) return;
  T sum = 0;
#pragma unroll 16
  for (int part = 0; part < job.parts; ++part) sum += job.op.parts[part * job.part_size + place];
  if (row >= product.rows) {
    product.sums[column] = sum;
  } else {
    const Index at = Index{row} * product.stride + column;
    sum += product.adds ? product.c[at] : product.bias != nullptr ? product.bias[column] : 0;
    product.c[at] =
        product.signs == nullptr ? sum : leaked(sum, product.signs == product.c ? sum : product.signs[at]);
  }
}

template <class T>
struct Choice {
  Job<T> job;
  Index cycles;
};

/// A multiprocessor's cycles for a chunk of a tile: beside other tiles, and alone. Fitted on an H200.
struct ChunkCycles {
  Index shared;
  Index alone;
};

template <class T>
Choice<T> plan(const CudaBackend& backend, const MultiplyLayers<T>& op, int side, ChunkCycles cycles) {
  constexpr Index fewest_chunks = 6;  // of a part
  constexpr Index adding_cycles = 4000;
  const Index multiprocessors = backend.gpu().multiprocessors;
  Job<T> job{{op.flow, op.exact, op.parts}, {}, {}, 0, 0, 1};
  Index chunks = 0;
  for (int i = 0; i < op.count; ++i) {
    const LayerProduct<T>& product = op.products[i];
    if (product.rows == 0 || (product.columns == 0 && product.sums == nullptr)) continue;
    job.first_tiles[job.op.count] = job.tiles;
    job.first_places[job.op.count] = job.part_size;
    job.op.add(product);
    job.tiles += static_cast<int>(divide_up(product.rows, side) * tiles_along(product.columns, side));
    job.part_size += Index{product.rows} * product.columns + padded_width(product.rows);
    chunks = std::max(chunks, divide_up(product.terms, chunk_terms<T>));
  }
  if (job.tiles == 0) return {job, 0};
  const auto time_of = [&](Index parts) {
    const Index busiest = divide_up(job.tiles * parts, multiprocessors);
    return (divide_up(chunks, parts) + 2) * std::max(busiest * cycles.shared, cycles.alone) +
           (parts > 1 ? adding_cycles : 0);
  };
  const Index parts = std::min({2 * multiprocessors / job.tiles, chunks / fewest_chunks,
                                MultiplyLayers<T>::gpu_workspace / job.part_size});
  if (op.parts != nullptr && parts > 1 && time_of(parts) < time_of(1)) job.parts = static_cast<int>(parts);
  return {job, time_of(job.parts)};
}

template <class Shape, Manner M, Flow F, class T>
void launch_flow(CudaBackend& backend, const Job<T>& job) {
  constexpr int values =
      Panel<T, Shape, F != Flow::gradient>::size + Panel<T, Shape, F == Flow::forward>::size;
  launch(backend, product_kernel<T, F, Shape, M>,
         {job.tiles, Shape::threads, job.parts, Shape::stages * values * static_cast<int>(sizeof(T))}, job);
}

template <class Shape, Manner M, class T>
void launch_job(CudaBackend& backend, const Job<T>& job) {
  if (job.op.flow == Flow::forward) launch_flow<Shape, M, Flow::forward>(backend, job);
  if (job.op.flow == Flow::backward) launch_flow<Shape, M, Flow::backward>(backend, job);
  if (job.op.flow == Flow::gradient) launch_flow<Shape, M, Flow::gradient>(backend, job);
  constexpr int threads = 128;
  if (job.parts > 1) launch(backend, add_parts_kernel<T>, {divide_up(job.part_size, threads), threads}, job);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const MultiplyLayers<T>& op) {
  const Choice<T> small = plan(backend, op, SmallTile::side, {150, 250});
  if (!backend.gpu().has_wide_tensor_cores)
    return launch_job<SmallTile, Manner::without_tensor_cores>(backend, small.job);
  if constexpr (std::is_same_v<T, float>) {
    constexpr int large_tile_bytes = 108 << 10;
    const Choice<T> middle = plan(backend, op, MiddleTile::side, {330, 500});
    const Choice<T> large = plan(backend, op, LargeTile::side, {950, 1200});
    const bool is_small = small.cycles < middle.cycles;
    if (op.exact && !is_small) return launch_job<MiddleTile, Manner::exact>(backend, middle.job);
    if (!op.exact) {
      if (large.cycles < std::min(small.cycles, middle.cycles) &&
          backend.gpu().shared_bytes >= large_tile_bytes) {
        return launch_job<LargeTile, Manner::rounded>(backend, large.job);
      }
      return is_small ? launch_job<SmallTile, Manner::rounded>(backend, small.job)
                      : launch_job<MiddleTile, Manner::rounded>(backend, middle.job);
    }
  }
  launch_job<SmallTile, Manner::exact>(backend, small.job);
}

template void execute(CudaBackend&, const MultiplyLayers<float>&);
template void execute(CudaBackend&, const MultiplyLayers<double>&);

}  // namespace lockstep::ops::cuda
