// A pass over the tensor. A warp owns 32 rows of the result and some tiles of 8 columns, and takes 16 terms a
// step. Each lane loads its 4 rows by 4 terms straight into the tensor cores' layout, as vectors along
// whichever is contiguous, so there is no transposing, no shared memory and no barrier. The factors come
// through the cache.
#include "cuda/cp/mma.cuh"
#include "cuda/kernels.hpp"
#include "cuda/tune.hpp"
#include "ops/cp/contraction.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 128;
constexpr int step = SumParts::step;

/// Writes the Khatri-Rao rows as [step][tile][lane], with zeros past the last term and column.
template <class T>
__global__ void __launch_bounds__(threads) pack_kernel(const __grid_constant__ Contract<T> op, int tiles) {
  await_previous_kernel();
  const Index item = Index{blockIdx.x} * threads + threadIdx.x;
  const Index first = item / warp_size / tiles * step + lane_index() % 4 * 4;
  const int column = item / warp_size % tiles * 8 + lane_index() / 4;
  if (first >= divide_up(op.sum.size, step) * step) return;
  Four<T> terms;
  for (int k = 0; k < 4; ++k) {
    terms.at[k] = first + k < op.sum.size && column < op.columns
                      ? op.factors.khatri_rao(op.modes, first + k, op.first_column + column)
                      : 0;
  }
  reinterpret_cast<FactorTerms<T>*>(op.packed)[item] = split(terms);
}

template <class T>
struct Entries {
  T at[4][4];  ///< [row][term]
};

/// Reads a lane's entries, a step at a time. Past the last row or term it reads the last again: those rows
/// are never written, and those terms' factors are zero.
template <class T, bool RowsContiguous, bool Vectors>
class EntryReader {
 public:
  __device__ EntryReader(const Contract<T>& op, Index first_row, Index first_term)
      : op_(op), term_(first_term + lane_index() % 4 * 4) {
    constexpr int together = RowsContiguous && Vectors ? 4 : 1;
    for (int i = 0; i < 4; i += together)
      rows_[i] =
          op.x + op.blocking.kept_offset(lesser(first_row + own_row(i), op.blocking.kept() - together));
  }

  __device__ static int own_row(int i) {
    return RowsContiguous ? lane_index() / 4 * 4 + i : lane_index() / 4 + 8 * i;
  }

  __device__ Entries<T> next() {
    Entries<T> entries;
    constexpr int together = !RowsContiguous && Vectors ? 4 : 1;
    for (int k = 0; k < 4; k += together) {
      const Index term = lesser(term_ + k, op_.sum.size - together);
      const Index offset = RowsContiguous            ? term * op_.blocking.right
                           : op_.blocking.outer == 1 ? term
                                                     : op_.blocking.summed_offset(term);
      for (int i = 0; i < (RowsContiguous && Vectors ? 1 : 4); ++i) {
        if constexpr (Vectors) {
          const Four<T> four = *reinterpret_cast<const Four<T>*>(rows_[i] + offset);
          for (int j = 0; j < 4; ++j) (RowsContiguous ? entries.at[j][k] : entries.at[i][j]) = four.at[j];
        } else {
          entries.at[i][k] = rows_[i][offset];
        }
      }
    }
    term_ += step;
    return entries;
  }

 private:
  const Contract<T>& op_;
  const T* rows_[4];
  Index term_;
};

template <class T, int Tiles>
constexpr int resident_blocks = sizeof(T) * Tiles <= 8 ? 4 : 3;

// blockIdx.x runs over the groups of columns first, so that those that read the same entries run together.
template <class T, int Tiles, bool RowsContiguous, bool Vectors, bool TensorCores, int Ahead>
__global__ void __launch_bounds__(threads, resident_blocks<T, Tiles>)
    contract_kernel(const __grid_constant__ Contract<T> op, int groups) {
  using Reader = EntryReader<T, RowsContiguous, Vectors>;
  const int group = blockIdx.x % groups;
  const Index first_row = (Index{blockIdx.x / groups} * (threads / warp_size) + warp_index()) * warp_size;
  const auto [first_term, end_term] = op.sum.range(blockIdx.y);
  Reader reader(op, first_row, first_term);
  await_previous_kernel();
  if (first_row >= op.blocking.kept() || op.gate.closed()) return;

  const auto steps = static_cast<int>(divide_up(end_term - first_term, step));
  const auto* factors = reinterpret_cast<const FactorTerms<T>*>(op.packed) +
                        (first_term / step * groups + group) * Tiles * warp_size + lane_index();
  T sums[Tiles][2][4] = {};
  Entries<T> loading[Ahead];
  for (int i = 0; i < Ahead; ++i) {
    if (i < steps) loading[i] = reader.next();
  }
  for (int first = 0; first < steps; first += Ahead) {
#pragma unroll
    for (int i = 0; i < Ahead; ++i) {
      if (first + i >= steps) break;
      Entries<T> entries = loading[i];
      if (first + i + Ahead < steps) loading[i] = reader.next();
      if (op.reading != Reading::plain) {
        for (int j = 0; j < 16; ++j)
          entries.at[j / 4][j % 4] = read_entry(entries.at[j / 4][j % 4], op.reading);
      }
#pragma unroll
      for (int tile = 0; tile < Tiles; ++tile) {
        const FactorTerms<T> terms = factors[tile * warp_size];
        for (int half = 0; half < 2; ++half) {
          if constexpr (TensorCores) {
            multiply_on_tensor_cores(sums[tile][half], entries.at[2 * half], entries.at[2 * half + 1], terms);
          } else {
            multiply_by_shuffles(sums[tile][half], entries.at[2 * half], entries.at[2 * half + 1], terms);
          }
        }
      }
      factors += groups * Tiles * warp_size;
    }
  }

  const int first_column = group * Tiles * 8 + lane_index() % 4 * 2;
  const bool in_pairs = (op.factors.width | op.first_column | op.columns) % 2 == 0;
#pragma unroll
  for (int i = 0; i < 4; ++i) {
    const Index row = first_row + Reader::own_row(i);
    T* out =
        op.out + (blockIdx.y * op.blocking.kept() + row) * op.factors.width + op.first_column + first_column;
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const int left = op.columns - first_column - 8 * tile;
      const T a = sums[tile][i / 2][i % 2 * 2];
      const T b = sums[tile][i / 2][i % 2 * 2 + 1];
      if (row >= op.blocking.kept() || left <= 0) continue;
      if (in_pairs) {
        *reinterpret_cast<std::conditional_t<sizeof(T) == 4, float2, double2>*>(out + 8 * tile) = {a, b};
      } else {
        out[8 * tile] = a;
        if (left > 1) out[8 * tile + 1] = b;
      }
    }
  }
}

template <class T, int Tiles, bool TensorCores, int Ahead>
void contract(CudaBackend& backend, const Contract<T>& op) {
  const Blocking& blocking = op.blocking;
  const auto groups = static_cast<int>(divide_up(op.columns, 8 * Tiles));
  launch(backend, pack_kernel<T>,
         {divide_up(divide_up(op.sum.size, step) * groups * Tiles * warp_size, threads), threads}, op,
         groups * Tiles);

  const bool rows_contiguous = blocking.right > 1;
  const bool vectors = TensorCores && (rows_contiguous ? blocking.right : blocking.inner) % 4 == 0 &&
                       reinterpret_cast<std::uintptr_t>(op.x) % 16 == 0;
  const auto kernel = rows_contiguous ? vectors
                                            ? contract_kernel<T, Tiles, true, TensorCores, TensorCores, Ahead>
                                            : contract_kernel<T, Tiles, true, false, TensorCores, Ahead>
                      : vectors ? contract_kernel<T, Tiles, false, TensorCores, TensorCores, Ahead>
                                      : contract_kernel<T, Tiles, false, false, TensorCores, Ahead>;
  launch(backend, kernel, {divide_up(blocking.kept(), threads) * groups, threads, op.sum.parts}, op, groups);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const Contract<T>& op) {
  constexpr bool single = sizeof(T) == 4;
  if (!backend.gpu().has_wide_tensor_cores) return contract<T, 2, false, 1>(backend, op);
  if (op.columns <= 16 && TUNE(T_AHEAD, 0)) return contract < T, 2, true, single ? 3 : 1 > (backend, op);
  if (op.columns <= 16) return contract<T, 2, true, 2>(backend, op);
  if constexpr (single) {
    if (divide_up(op.columns, 32) % 2 == 0 && TUNE(T_WIDE, 1)) return contract<T, 8, true, 1>(backend, op);
  }
  contract<T, 4, true, single ? 2 : 1>(backend, op);
}

template void execute(CudaBackend&, const Contract<float>&);
template void execute(CudaBackend&, const Contract<double>&);

}  // namespace lockstep::ops::cuda
