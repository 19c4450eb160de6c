// A pass over the tensor. A warp owns 32 rows of the result and some tiles of 8 columns, and takes 16 terms a
// step. Each lane loads its 4 rows by 4 terms straight into the tensor cores' layout, as vectors along
// whichever is contiguous, so the tensor is never transposed or staged. The block's warps share the factors,
// which are packed in that layout beforehand and copied to shared memory a chunk ahead.
#include <cuda_pipeline_primitives.h>

#include "cuda/cp/warpgroup.cuh"
#include "cuda/kernels.hpp"

#include "ops/cp/contraction.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 128;
constexpr int step = SumParts::step;

/// Which of a warp's 32 rows or 16 terms is the i-th of a lane that is `place` among `places`, if it takes
/// `run` neighbours at a time.
__device__ constexpr int dealt(int i, int place, int places, int run) {
  return (i / run * places + place) * run + i % run;
}

/// Writes the Khatri-Rao rows as [group][step][tile][word][lane], with zeros past the last term and column.
template <class T, int Tiles>
__global__ void __launch_bounds__(threads) pack_kernel(const __grid_constant__ Contract<T> op, int term_run) {
  await_previous_kernel();
  const Index steps = divide_up(op.sum.size, step);
  const Index tile = Index{blockIdx.x} * (threads / warp_size) + warp_index();
  if (tile >= steps * Tiles) return;
  const int column = (blockIdx.y * Tiles + tile % Tiles) * 8 + lane_index() / 4;
  Four<T> terms;
  for (int k = 0; k < 4; ++k) {
    const Index term = tile / Tiles * step + dealt(k, lane_index() % 4, 4, term_run);
    terms.at[k] = term < op.sum.size && column < op.columns
                      ? op.factors.khatri_rao(op.modes, term, op.first_column + column)
                      : 0;
  }
  using Word = std::conditional_t<uses_warpgroups<T, Tiles>, float, uint4>;
  constexpr int count = sizeof(FactorTerms<T>) / sizeof(Word);
  const auto words = std::bit_cast<std::array<Word, count>>(split(terms));
  for (int i = 0; i < count; ++i)
    reinterpret_cast<Word*>(
        op.packed)[((blockIdx.y * steps * Tiles + tile) * count + i) * warp_size + lane_index()] = words[i];
}

/// Reads 16 bytes that will not be read again, and has the second-level cache fetch their neighbours too.
__device__ uint4 stream_in(const void* source) {
#if __CUDA_ARCH__ >= 800
  uint4 words;
  asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words.x), "=r"(words.y), "=r"(words.z), "=r"(words.w)
               : "l"(source));
  return words;
#else
  return *static_cast<const uint4*>(source);
#endif
}

/// Reads a lane's entries, a step at a time, `Run` neighbours to a load. Past the last row or term it reads
/// the last again: those rows are never written, and those terms' factors are zero.
template <class T, bool RowsContiguous, int Run>
class EntryReader {
 public:
  static constexpr int row_run = RowsContiguous ? Run : 1;
  static constexpr int term_run = RowsContiguous ? 1 : Run;

  __device__ EntryReader(const Contract<T>& op, Index first_row, Index first_term)
      : op_(op), first_term_(first_term) {
    for (int i = 0; i < 4; i += row_run)
      rows_[i] = op.x + op.blocking.kept_offset(lesser(first_row + own_row(i), op.blocking.kept() - row_run));
  }

  __device__ static int own_row(int i) { return dealt(i, lane_index() / 4, 8, row_run); }

  /// entries[row][term]
  __device__ void read_step(T (&entries)[4][4]) {
#pragma unroll
    for (int k = 0; k < 4; k += term_run) {
      const Index term =
          lesser(first_term_ + dealt(k, lane_index() % 4, 4, term_run), op_.sum.size - term_run);
      const Index offset = RowsContiguous            ? term * op_.blocking.right
                           : op_.blocking.outer == 1 ? term
                                                     : wrapped_offset(term);
#pragma unroll
      for (int i = 0; i < 4; i += row_run) {
        if constexpr (Run > 1) {
          const auto run = std::bit_cast<std::array<T, Run>>(stream_in(rows_[i] + offset));
          for (int j = 0; j < Run; ++j)
            entries[RowsContiguous ? i + j : i][RowsContiguous ? k : k + j] = run[j];
        } else {
          entries[i][k] = rows_[i][offset];
        }
      }
    }

    first_term_ += step;
  }

  /// Has the second-level cache fetch the warp's entries of a later step, which takes no registers.
  __device__ void prefetch(int steps) const {
    const int t = lane_index() % 4;
    const Index term = first_term_ + steps * step + (RowsContiguous ? lane_index() / 4 % 4 * 4 + t : 0);
    if (term >= op_.sum.size || op_.blocking.outer > 1) return;
    const T* row = RowsContiguous || t == 0 ? rows_[0] : t == 1 ? rows_[1] : t == 2 ? rows_[2] : rows_[3];
    asm volatile("prefetch.global.L2 [%0];" ::"l"(row + term * op_.blocking.right));
  }

 private:
  /// Blocking::summed_offset, in the 32 bits that any Khatri-Rao product that fits in memory needs.
  __device__ Index wrapped_offset(unsigned term) const {
    const unsigned outer = term / static_cast<unsigned>(op_.blocking.inner);
    return term + outer * (op_.blocking.left - 1) * op_.blocking.inner;
  }

  const Contract<T>& op_;
  const T* rows_[4];
  Index first_term_;
};

template <bool TensorCores, class T, int Tiles>
__device__ __forceinline__ void multiply_step(T (&sums)[2][Tiles][4], const T (&entries)[4][4],
                                              const uint4* factors) {
  if constexpr (uses_warpgroups<T, Tiles>) {
#pragma unroll
    for (int half = 0; half < 2; ++half)
      multiply_as_warpgroup(sums[half], entries[2 * half], entries[2 * half + 1], factors);
  } else {
#pragma unroll
    for (int tile = 0; tile < Tiles; ++tile) {
      const uint4* own = factors + tile * 2 * warp_size + lane_index();
      const auto terms = std::bit_cast<FactorTerms<T>>(std::array{own[0], own[warp_size]});
      for (int half = 0; half < 2; ++half) {
        if constexpr (TensorCores) {
          multiply_on_tensor_cores(sums[half][tile], entries[2 * half], entries[2 * half + 1], terms);
        } else {
          multiply_by_shuffles(sums[half][tile], entries[2 * half], entries[2 * half + 1], terms);
        }
      }
    }
  }
}

/// How much of each kind of memory a variant uses. Tuned on Hopper.
template <class T, int Tiles, int Ahead>
struct Budget {
  static constexpr int resident_blocks = sizeof(T) == 4 && Tiles <= 4 ? 4 : 3;
  static constexpr int step_vectors = Tiles * 2 * warp_size;
  static constexpr int chunk_steps = greater(16 / Tiles / Ahead, 1) * Ahead;
};

// blockIdx.x runs over the groups of columns first, so that those that read the same entries run together.
// `Ahead` steps of entries are in registers or on their way.
template <class T, int Tiles, int Ahead, bool RowsContiguous, int Run, bool TensorCores>
__global__ void __launch_bounds__(threads, Budget<T, Tiles, Ahead>::resident_blocks)
    contract_kernel(const __grid_constant__ Contract<T> op, int groups) {
  using Reader = EntryReader<T, RowsContiguous, Run>;
  constexpr int step_vectors = Budget<T, Tiles, Ahead>::step_vectors;
  constexpr int chunk_steps = Budget<T, Tiles, Ahead>::chunk_steps;
  __shared__ alignas(128) uint4 chunks[2][chunk_steps * step_vectors];
  const int group = blockIdx.x % groups;
  const Index first_row = (Index{blockIdx.x / groups} * (threads / warp_size) + warp_index()) * warp_size;
  const auto [first_term, end_term] = op.sum.range(blockIdx.y);
  const auto steps = static_cast<int>(divide_up(end_term - first_term, step));
  const uint4* packed = reinterpret_cast<const uint4*>(op.packed) +
                        (group * divide_up(op.sum.size, step) + first_term / step) * step_vectors;
  const auto fetch_chunk = [&](int first) {
    for (int i = threadIdx.x; i < min(chunk_steps, steps - first) * step_vectors; i += threads) {
      __pipeline_memcpy_async(&chunks[first / chunk_steps % 2][i], packed + Index{first} * step_vectors + i,
                              sizeof(uint4));
    }
    __pipeline_commit();
  };
  Reader reader(op, first_row, first_term);
  await_previous_kernel();
  T sums[2][Tiles][4] = {};
  T entries[Ahead][4][4];
#pragma unroll
  for (int i = 0; i < Ahead; ++i) reader.read_step(entries[i]);
  if (op.gate.closed()) return;  // only now, so that the first loads do not wait for it
  fetch_chunk(0);
  for (int first = 0; first < steps; first += Ahead) {
    if (first % chunk_steps == 0) {
      __pipeline_wait_prior(0);
      if constexpr (uses_warpgroups<T, Tiles>) publish_to_tensor_cores();
      __syncthreads();
      fetch_chunk(first + chunk_steps);
    }
    const uint4* factors = chunks[first / chunk_steps % 2] + first % chunk_steps * step_vectors;
#pragma unroll
    for (int i = 0; i < Ahead; ++i) {
      if (first + i >= steps) break;
      if (op.reading != Reading::plain) {
        for (int j = 0; j < 16; ++j)
          entries[i][j / 4][j % 4] = read_entry(entries[i][j / 4][j % 4], op.reading);
      }
      multiply_step<TensorCores>(sums, entries[i], factors + i * step_vectors);
      if (first + i + Ahead < steps) reader.read_step(entries[i]);
      // The wide variants have long steps, so their own loads do not keep the memory busy.
      if (Tiles >= 4 && Run > 1) reader.prefetch(1);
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
      const T a = sums[i / 2][tile][i % 2 * 2];
      const T b = sums[i / 2][tile][i % 2 * 2 + 1];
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

template <class T, int Tiles, int Ahead, bool TensorCores = true>
void contract(CudaBackend& backend, const Contract<T>& op) {
  constexpr int run = TensorCores ? 16 / sizeof(T) : 1;
  const Blocking& blocking = op.blocking;
  const bool rows_contiguous = blocking.right > 1;
  const bool vectors = (rows_contiguous ? blocking.right : blocking.inner) % run == 0 &&
                       reinterpret_cast<std::uintptr_t>(op.x) % 16 == 0;
  const auto groups = static_cast<int>(divide_up(op.columns, 8 * Tiles));
  launch(backend, pack_kernel<T, Tiles>,
         {divide_up(divide_up(op.sum.size, step) * Tiles * warp_size, threads), threads, groups}, op,
         vectors && !rows_contiguous ? run : 1);
  constexpr std::array kernels{contract_kernel<T, Tiles, Ahead, false, 1, TensorCores>,
                               contract_kernel<T, Tiles, Ahead, false, run, TensorCores>,
                               contract_kernel<T, Tiles, Ahead, true, 1, TensorCores>,
                               contract_kernel<T, Tiles, Ahead, true, run, TensorCores>};
  launch(backend, kernels[2 * rows_contiguous + vectors],
         {divide_up(blocking.kept(), threads) * groups, threads, op.sum.parts}, op, groups);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const Contract<T>& op) {
  constexpr bool single = sizeof(T) == 4;
  if (!backend.gpu().has_wide_tensor_cores) return contract<T, 2, 1, false>(backend, op);

  if (op.columns <= 16) return contract<T, 2, 2>(backend, op);
  if constexpr (single) {
    if (divide_up(op.columns, 32) % 2 == 0) return contract<T, 8, 2>(backend, op);
  }
  contract<T, 4, single ? 2 : 1>(backend, op);
}

template void execute(CudaBackend&, const Contract<float>&);
template void execute(CudaBackend&, const Contract<double>&);

}  // namespace lockstep::ops::cuda
