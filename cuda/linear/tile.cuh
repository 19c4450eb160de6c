// A block copies a few whole rows to shared memory, and reads them there twice: a few threads along each row
// for the margins, and a thread down each column for the sums. Three blocks share a multiprocessor, so that
// one's copy is in flight while the others compute.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <bit>

#include "cuda/launch.cuh"
#include "ops/linear/pass.hpp"

namespace lockstep::ops::cuda::linear {

inline constexpr int threads = 256;
inline constexpr int blocks_together = 3;
/// A thread takes this many rows through the product, to share the loads of coefficients and centres.
inline constexpr int row_group = 4;

struct Layout {
  int rows;         ///< A power of two, from row_group to `threads`.
  int stride;       ///< In values. The rows that a warp reads together fall in different banks.
  int piece_bytes;  ///< Of one asynchronous copy.

  [[nodiscard]] __host__ __device__ int row_threads() const { return threads * row_group / rows; }
  [[nodiscard]] int bytes(const DenseColumns& x) const {
    return std::max(rows * stride * x.values.bytes(), threads * 8);
  }
};

inline Layout choose_layout(const CudaBackend& backend, const DenseColumns& x, Index rows, int blocks) {
  const int size = x.values.bytes();
  const int budget = row_group * widest_panel(backend.gpu().shared_bytes, size) * size + 4608;
  const auto alignment =
      reinterpret_cast<std::uintptr_t>(x.values.data) | x.row_stride * size | x.count * size | 16;
  Layout layout{threads, 0, x.column_stride == 1 ? 1 << std::countr_zero(alignment) : size};
  for (;; layout.rows /= 2) {
    const int skew = layout.row_threads() * size < 128 ? layout.row_threads() * size : 16;
    layout.stride =
        (static_cast<int>(divide_up(std::max(x.count * size - skew, 0), 128)) * 128 + skew) / size;
    const bool keeps_all_busy = Index{layout.rows} * blocks <= 2 * rows;
    if (layout.rows == row_group || (layout.bytes(x) <= budget && keeps_all_busy)) return layout;
  }
}

/// Where its thread stands in a walk of items i * length + j, which all threads take in step.
struct Walk {
  int i;
  int j;
  int i_step;
  int j_step;
  int length;

  __device__ explicit Walk(int along)
      : i(threadIdx.x / along),
        j(threadIdx.x % along),
        i_step(threads / along),
        j_step(threads % along),
        length(along) {}

  template <class F>
  __device__ void for_each(int count, const F& f) const {
    for (int a = i, b = j; a < count;) {
      f(a, b);
      a += i_step + (b + j_step >= length);
      b += j_step - (b + j_step >= length ? length : 0);
    }
  }
};

/// `Owned` is the most columns that a thread sums.
template <class T, int Owned>
class Tile {
 public:
  __device__ Tile(const DenseColumns& x, const Layout& layout) : x_(x), layout_(layout) {}

  __device__ static T* values() {
    extern __shared__ double2 linear_tile[];
    return reinterpret_cast<T*>(linear_tile);
  }

  /// Starts copying the rows, which are at most the layout's.
  __device__ void request(const RowSet& rows) const {
    if (x_.count == 0) return;
    const auto count = static_cast<int>(rows.count);
    const auto* source = static_cast<const T*>(x_.values.data);
    const auto along_rows = [&]<int Bytes>() {
      constexpr int piece = Bytes / sizeof(T);
      Walk(x_.count / piece).for_each(count, [&](int i, int j) {
        __pipeline_memcpy_async(values() + i * layout_.stride + j * piece,
                                source + rows[i] * x_.row_stride + j * piece, Bytes);
      });
    };
    if (x_.column_stride != 1) {
      Walk(count).for_each(x_.count, [&](int j, int i) {
        __pipeline_memcpy_async(values() + i * layout_.stride + j,
                                source + rows[i] * x_.row_stride + j * x_.column_stride, sizeof(T));
      });
    } else if (layout_.piece_bytes == 16) {
      along_rows.template operator()<16>();
    } else if (layout_.piece_bytes == 8) {
      along_rows.template operator()<8>();
    } else {
      along_rows.template operator()<sizeof(T)>();
    }
    __pipeline_commit();
  }

  __device__ static void await() {
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// Thread i gets row i's product. `room` is a double for each thread.
  __device__ double multiply(const double* coefficients, int count, double* room) const {
    const int across = layout_.row_threads();
    const int along = threadIdx.x & (across - 1);
    const int groups = layout_.rows / row_group;
    const int first = threadIdx.x / across;
    const T* rows[row_group];
    double dots[row_group] = {};
    for (int i = 0; i < row_group; ++i)
      rows[i] = values() + min(first + i * groups, count - 1) * layout_.stride;
#pragma unroll 2
    for (int j = along; j < x_.count; j += across) {
      const double coefficient = __ldg(coefficients + j);
      const double centre = __ldg(x_.centres + j);
      for (int i = 0; i < row_group; ++i) dots[i] = fma(rows[i][j] - centre, coefficient, dots[i]);
    }
    // Two exchanges leave each lane with one of the four rows, and the rest add that row's parts.
    const int lane = lane_index();
    const auto exchange = [&](double first_row, double second_row, int bit) {
      return (lane & bit ? second_row : first_row) + shuffle(lane & bit ? first_row : second_row, lane ^ bit);
    };
    double dot = exchange(exchange(dots[0], dots[1], 1), exchange(dots[2], dots[3], 1), 2);
    for (int bit = row_group; bit < min(across, warp_size); bit *= 2) dot += shuffle(dot, lane ^ bit);
    if (along % warp_size < row_group)
      room[along / warp_size * layout_.rows + first + lane % row_group * groups] = dot;
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp * warp_size < across && threadIdx.x < count; ++warp)
      total += room[warp * layout_.rows + threadIdx.x];
    return total;
  }

  /// Calls add(k, factor, centred value) for this thread's k-th column. Where columns are few, several
  /// threads share the rows of each.
  template <class Add>
  __device__ void down_columns(const double* factors, int count, const Add& add) const {
    const int first = threadIdx.x / span();
    if (first >= slices()) return;
#pragma unroll
    for (int k = 0; k < Owned; ++k) {
      const int j = threadIdx.x - first * span() + k * threads;
      if (j >= x_.count) break;
      const double centre = __ldg(x_.centres + j);
#pragma unroll 4
      for (int i = first; i < count; i += slices())
        add(k, factors[i], values()[i * layout_.stride + j] - centre);
    }
  }

  /// Writes each column's sum. It overwrites the tile.
  __device__ void write(const double (&sums)[Owned], double* out) const {
    auto* room = reinterpret_cast<double*>(values());
    __syncthreads();
    room[threadIdx.x] = sums[0];
    __syncthreads();
#pragma unroll
    for (int k = 0; k < Owned; ++k) {
      const int j = threadIdx.x + k * threads;
      if (j >= x_.count) break;
      double total = sums[k];
      for (int slice = 1; slice < slices(); ++slice) total += room[slice * span() + j];
      out[j] = total;
    }
  }

 private:
  [[nodiscard]] __device__ int span() const { return max(1, min(x_.count, threads)); }
  [[nodiscard]] __device__ int slices() const { return threads / span(); }

  const DenseColumns& x_;
  const Layout& layout_;
};

}  // namespace lockstep::ops::cuda::linear
