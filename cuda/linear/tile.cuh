// A block copies a few whole rows to shared memory, and reads them there twice: along the rows for the
// margins, and with a thread down each column for the sums. Blocks share a multiprocessor, so one's copy is
// in flight while another computes. The pass is bound by instructions almost as much as by memory, so tiles
// are as tall as fits.
#pragma once

#include <cuda_pipeline_primitives.h>

#include <bit>

#include "cuda/launch.cuh"
#include "ops/linear/pass.hpp"

namespace lockstep::ops::cuda::linear {

inline constexpr int threads = 256;
/// On a multiprocessor. A thread that owns several columns keeps their coefficients in registers, and so
/// needs more.
inline constexpr int blocks_together(int owned) { return owned > 1 ? 2 : 3; }
/// A thread takes this many rows through the product, to share the loads of coefficients and centres.
inline constexpr int row_group = 4;

struct Layout {
  int rows;         ///< A power of two, from row_group to `threads`.
  int stride;       ///< In values. The rows that a warp reads together fall in different banks.
  int piece_bytes;  ///< Of one asynchronous copy.
  int copy_shift;   ///< 2^this threads copy a row together.

  [[nodiscard]] __host__ __device__ int row_threads() const { return threads * row_group / rows; }
  [[nodiscard]] int bytes(const DenseColumns& x) const {
    return std::max(rows * stride * x.values.bytes(), threads * 8);
  }
};

inline Layout choose_layout(const CudaBackend& backend, const DenseColumns& x, Index rows, int blocks) {
  const int size = x.values.bytes();
  const bool wide = x.count > threads;
  // A multiprocessor has a little more shared memory than one block may ask for, and each block has some that
  // is static.
  const int budget = backend.gpu().shared_bytes /
                         (backend.gpu().shared_bytes > (100 << 10) ? blocks_together(wide ? 2 : 1) : 1) -
                     5120;
  const auto alignment =
      reinterpret_cast<std::uintptr_t>(x.values.data) | x.row_stride * size | x.count * size | 16;
  const int piece_bytes = x.column_stride == 1 ? 1 << std::countr_zero(alignment) : size;
  const unsigned pieces = std::max(x.count * size / piece_bytes, 1);
  Layout layout{wide ? warp_size : threads, 0, piece_bytes,
                std::countr_zero(std::clamp<unsigned>(std::bit_ceil(pieces) / 4,
                                                      std::min(std::bit_ceil(pieces), 8U), threads))};
  for (;; layout.rows /= 2) {
    const int skew = !wide && layout.row_threads() * size < 128 ? layout.row_threads() * size : 16;
    layout.stride =
        (static_cast<int>(divide_up(std::max(x.count * size - skew, 0), 128)) * 128 + skew) / size;
    const bool keeps_all_busy = Index{layout.rows} * blocks <= 2 * rows;
    if (layout.rows == row_group || (layout.bytes(x) <= budget && keeps_all_busy)) return layout;
  }
}

/// `Owned` is the most columns that a thread sums.
template <class T, int Owned>
class Tile {
 public:
  __device__ Tile(const DenseColumns& x, const Layout& layout, const double* coefficients)
      : x_(x), layout_(layout), coefficients_(coefficients) {
#pragma unroll
    for (int k = 0; k < Owned; ++k) {
      centres_[k] = k < owned_ ? x.centres[column_ + k * threads] : 0;
      own_coefficients_[k] = k < owned_ && coefficients != nullptr ? coefficients[column_ + k * threads] : 0;
    }
  }

  /// Calls f(first place, count) for every gridDim.x-th tile of the rows. It must await() the tile, and leave
  /// it behind a barrier.
  template <class F>
  __device__ void for_each(const RowSet& rows, const F& f) const {
    for (Index first = Index{blockIdx.x} * layout_.rows; first < rows.count;
         first += Index{gridDim.x} * layout_.rows) {
      const auto count = static_cast<int>(lesser<Index>(layout_.rows, rows.count - first));
      request(rows.slice(first, count), count);
      f(first, count);
    }
  }

  __device__ static void await() {
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();
  }

  /// Thread i gets row i's product. `room` is a double for each thread.
  __device__ double multiply(int count, double* room) const {
    const int across = Owned > 1 ? threads : layout_.row_threads();
    const int along = threadIdx.x & (across - 1);
    const int groups = layout_.rows / row_group;
    for (int first = threadIdx.x / across; first < groups; first += threads / across) {
      const T* rows[row_group];
      double dots[row_group] = {};
      for (int i = 0; i < row_group; ++i)
        rows[i] = values() + min(first + i * groups, count - 1) * layout_.stride;
      const auto add = [&](int j, double centre, double coefficient) {
        for (int i = 0; i < row_group; ++i) dots[i] = fma(rows[i][j] - centre, coefficient, dots[i]);
      };
      if constexpr (Owned > 1) {
#pragma unroll
        for (int k = 0; k < Owned; ++k) {
          if (k >= owned_) break;
          add(threadIdx.x + k * threads, centres_[k], own_coefficients_[k]);
        }
      } else {
#pragma unroll 4
        for (int j = along; j < x_.count; j += across)
          add(j, __ldg(x_.centres + j), __ldg(coefficients_ + j));
      }
      const double dot = add_across(dots, min(across, warp_size));
      if (along % warp_size < row_group)
        room[along / warp_size * layout_.rows + first + along % row_group * groups] = dot;
    }
    __syncthreads();
    double total = 0;
    for (int warp = 0; warp * warp_size < across && threadIdx.x < count; ++warp)
      total += room[warp * layout_.rows + threadIdx.x];
    return total;
  }

  /// Calls add(k, factor, centred value) for each row of this thread's k-th column.
  template <class Add>
  __device__ void down_columns(const double* factors, int count, const Add& add) const {
    const T* own = values() + column_;
    if constexpr (Owned == 1) {
      const int step = slices_ * layout_.stride;
      own += slice_ * layout_.stride;
#pragma unroll 8
      for (int i = slice_; i < count; i += slices_, own += step) add(0, factors[i], *own - centres_[0]);
    } else {
      for (int first = 0; first < count; first += row_group) {
        const T* rows[row_group];
        double group[row_group];
        for (int i = 0; i < row_group; ++i) {
          rows[i] = own + min(first + i, count - 1) * layout_.stride;
          group[i] = first + i < count ? factors[first + i] : 0;
        }
#pragma unroll
        for (int k = 0; k < Owned; ++k) {
          if (k >= owned_) break;
          for (int i = 0; i < row_group; ++i) add(k, group[i], rows[i][k * threads] - centres_[k]);
        }
      }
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
      for (int slice = 1; slice < slices_; ++slice) total += room[slice * x_.count + j];
      out[j] = total;
    }
  }

 private:
  __device__ static T* values() {
    extern __shared__ double2 linear_tile[];
    return reinterpret_cast<T*>(linear_tile);
  }

  template <int Bytes>
  __device__ void request_rows(const RowSet& rows, int count) const {
    constexpr int piece = Bytes / sizeof(T);
    const int first = (threadIdx.x & ((1 << layout_.copy_shift) - 1)) * piece;
    const int step = piece << layout_.copy_shift;
    for (int i = threadIdx.x >> layout_.copy_shift; i < count; i += threads >> layout_.copy_shift) {
      const T* source = static_cast<const T*>(x_.values.data) + rows[i] * x_.row_stride;
      T* out = values() + i * layout_.stride;
#pragma unroll 1
      for (int j = first; j < x_.count; j += step) __pipeline_memcpy_async(out + j, source + j, Bytes);
    }
  }

  __device__ void request(const RowSet& rows, int count) const {
    if (x_.column_stride == 1) {
      if (layout_.piece_bytes == 16) return request_rows<16>(rows, count);
      return layout_.piece_bytes == 8 ? request_rows<8>(rows, count) : request_rows<sizeof(T)>(rows, count);
    }
    const int i = threadIdx.x & (layout_.rows - 1);
    if (i >= count) return;
    const T* source = static_cast<const T*>(x_.values.data) + rows[i] * x_.row_stride;
    for (int j = threadIdx.x / layout_.rows; j < x_.count; j += threads / layout_.rows)
      __pipeline_memcpy_async(values() + i * layout_.stride + j, source + j * x_.column_stride, sizeof(T));
  }

  /// Adds four rows' products over `sharers` neighbouring lanes. Each lane gets that of row lane % 4.
  __device__ static double add_across(const double (&dots)[row_group], int sharers) {
    const int lane = lane_index();
    const auto exchange = [&](double first_row, double second_row, int bit) {
      return (lane & bit ? second_row : first_row) + shuffle(lane & bit ? first_row : second_row, lane ^ bit);
    };
    double dot = exchange(exchange(dots[0], dots[1], 1), exchange(dots[2], dots[3], 1), 2);
    for (int bit = row_group; bit < sharers; bit *= 2) dot += shuffle(dot, lane ^ bit);
    return dot;
  }

  const DenseColumns& x_;
  const Layout& layout_;
  const double* coefficients_;
  // Where columns are few, each has several threads, which take slices of its rows. A spare thread's slice is
  // past the last row.
  int slices_ = Owned > 1 ? 1 : threads / max(x_.count, 1);
  int slice_ = Owned > 1 ? 0 : threadIdx.x < slices_* x_.count ? threadIdx.x / x_.count : threads;
  int column_ = Owned > 1 ? threadIdx.x : threadIdx.x % max(x_.count, 1);
  int owned_ = (x_.count - column_ + threads - 1) / threads;
  double centres_[Owned] = {};
  double own_coefficients_[Owned] = {};
};

}  // namespace lockstep::ops::cuda::linear
