// One operand's share of a tile of a product, as it passes through shared memory a chunk of terms at a time.
//
// Lane 4 g + t multiplies the t-th quarter of a chunk's terms, for lines g, g + 8, ... (cuda/mma.cuh). The
// strides are padded so that no two lanes then meet in a bank.
#pragma once

#include "cuda/mma.cuh"
#include "cuda/nn/copies.cuh"
#include "ops/nn/product.hpp"

namespace lockstep::ops::cuda {

template <class T>
inline constexpr int chunk_terms = 128 / sizeof(T);
template <class T>
inline constexpr int copy_values = 16 / sizeof(T);

/// Each of its lines is a row of the matrix, along which the terms lie.
template <class T, int Lines, int Threads>
class RowPanel {
  static constexpr int stride = chunk_terms<T> + copy_values<T>;
  static constexpr int across = chunk_terms<T> / copy_values<T>;
  static constexpr int copies = Lines * across / Threads;

 public:
  static constexpr int size = Lines * stride;

  /// Lines past the last repeat it, and their results are dropped.
  __device__ RowPanel(const LayerRows<T>& matrix, int first_line, int lines, int first_term, int end_term)
      : term_(first_term + threadIdx.x % across * copy_values<T>), end_(end_term) {
    for (int i = 0; i < copies; ++i) rows_[i] = matrix.row(lesser(first_line + line(i), lines - 1));
  }

  __device__ void request_next(T* panel) {
    const bool real = term_ < end_;
    for (int i = 0; i < copies; ++i)
      start_copy(panel + line(i) * stride + threadIdx.x % across * copy_values<T>,
                 rows_[i] + (real ? term_ : 0), real);
    term_ += chunk_terms<T>;
  }

  /// This lane's `four`-th terms.
  __device__ static Four<T> read(const T* panel, int line, int four) {
    return *reinterpret_cast<const Four<T>*>(panel + line * stride + lane_index() % 4 * (chunk_terms<T> / 4) +
                                             4 * four);
  }

 private:
  __device__ static int line(int i) { return (threadIdx.x + i * Threads) / across; }

  const T* rows_[copies];
  int term_;
  int end_;
};

/// Each of its lines is a column of the matrix, which has a row for each term.
template <class T, int Lines, int Threads>
class ColumnPanel {
  static constexpr int stride = Lines + 8;
  static constexpr int across = Lines / copy_values<T>;
  static constexpr int copies = chunk_terms<T> * across / Threads;
  static constexpr int quarter = chunk_terms<T> / 4;

 public:
  static constexpr int size = chunk_terms<T> * stride;

  __device__ ColumnPanel(const LayerRows<T>& matrix, int first_line, int lines, int first_term, int end_term)
      : matrix_(matrix), term_(first_term) {
    const int line = first_line + threadIdx.x % across * copy_values<T>;
    end_ = line < lines ? end_term : 0;
    matrix_.data += line < lines ? line : 0;
    find_rows();
  }

  __device__ void request_next(T* panel) {
    for (int i = 0; i < copies; ++i) {
      T* row = panel + (term(i) % quarter * 4 + term(i) / quarter) * stride;
      start_copy(row + threadIdx.x % across * copy_values<T>, matrix_.data + Index{rows_[i]} * matrix_.stride,
                 term_ + term(i) < end_);
    }
    term_ += chunk_terms<T>;
    find_rows();
  }

  __device__ static Four<T> read(const T* panel, int line, int four) {
    Four<T> terms;
    for (int k = 0; k < 4; ++k) terms.at[k] = panel[(16 * four + 4 * k + lane_index() % 4) * stride + line];
    return terms;
  }

  __device__ static T sum(const T* panel, int line) {
    T total = 0;
    for (int k = 0; k < chunk_terms<T>; ++k) total += panel[k * stride + line];
    return total;
  }

 private:
  __device__ static int term(int i) { return (threadIdx.x + i * Threads) / across; }

  /// A chunk ahead, since chosen rows take a load of their own.
  __device__ void find_rows() {
    for (int i = 0; i < copies; ++i) {
      const int row = term_ + term(i);
      rows_[i] = row >= end_ ? 0 : matrix_.chosen != nullptr ? matrix_.chosen[row] : row;
    }
  }

  LayerRows<T> matrix_;
  int rows_[copies];
  int term_;
  int end_;
};

}  // namespace lockstep::ops::cuda
