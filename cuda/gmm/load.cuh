// A warp's rows of a tile, from the data to z. Lane 4 g + t has rows g, g + 8 and so on, and columns t, t + 4
// and so on. Rows past the last repeat it.
#pragma once

#include "cuda/gmm/form.cuh"

namespace lockstep::ops::cuda {

/// `Quads` of a lane's columns, from `first` on, whose loads are in flight together.
template <class Form, class Cell, int Quads>
class CellBatch {
 public:
  __device__ __forceinline__ void request(const Points& x, int member, Index first_row, int first) {
    const int thread = fresh_thread_index();
    first += thread % 4;
#pragma unroll
    for (int h = 0; h < Form::lane_rows; ++h) {
      const Index row = lesser(first_row + row_of(thread) + 8 * h, x.rows - 1);
      const Cell* cells = static_cast<const Cell*>(x.values) + x.place(member, row, first);
#pragma unroll
      for (int q = 0; q < Quads; ++q)
        values_[q][h] = first + 4 * q < x.dims ? __ldcs(cells + 4 * q * x.column_stride) : 0;
    }
  }

  __device__ __forceinline__ void put(const LiftedPass& op, int member, double* tile, int first) const {
    const int thread = fresh_thread_index();
    first += thread % 4;
    const double* centres = op.mixtures.centre(member) + first;
    double* z = tile + first * Form::stride + row_of(thread);
    const auto for_each_cell = [&](const auto& write) {
#pragma unroll
      for (int q = 0; q < Quads; ++q) {
        const bool exists = first + 4 * q < op.x.dims;
        const double centre = exists ? __ldg(centres + 4 * q) : 0;
#pragma unroll
        for (int h = 0; h < Form::lane_rows; ++h) {
          if (exists) write(z + 4 * q * Form::stride + 8 * h, values_[q][h] - centre);
        }
      }
    };
    if (!op.mixtures.shape.marks_gaps)
      return for_each_cell([](double* place, double value) { *place = value; });
    for_each_cell([&](double* place, double value) {
      place[0] = isnan(value) ? 0 : value;
      place[op.x.dims * Form::stride] = isnan(value) ? 0 : 1;
    });
  }

  __device__ static int row_of(int thread) {
    return thread / warp_size * 8 * Form::lane_rows + thread % warp_size / 4;
  }

 private:
  Cell values_[Quads][Form::lane_rows] = {};
};

template <class Form, class Cell, int Quads = 16 / Form::lane_rows>
__device__ __forceinline__ void load_columns(const LiftedPass& op, int member, double* tile, Index first_row,
                                             int first) {
  // A last quad on its own needs no whole batch.
  for (; first + (Quads > 1 ? 4 : 0) < op.x.dims; first += 4 * Quads) {
    CellBatch<Form, Cell, Quads> batch;
    batch.request(op.x, member, first_row, first);
    batch.put(op, member, tile, first);
  }
  if constexpr (Quads > 1) load_columns<Form, Cell, 1>(op, member, tile, first_row, first);
}

/// Loads the columns from `first` on, and completes the rows.
template <class Form>
__device__ __forceinline__ void load_rows(const LiftedPass& op, int member, double* tile, Index first_row,
                                          int first) {
  (op.x.single ? load_columns<Form, float>(op, member, tile, first_row, first)
               : load_columns<Form, double>(op, member, tile, first_row, first));
  const Lifting& shape = op.mixtures.shape;
  const int thread = fresh_thread_index();
  double* z = tile + CellBatch<Form, float, 1>::row_of(thread) + thread % 4 * 8;
  const bool has_row = thread % 4 < Form::lane_rows;
  if (has_row) z[shape.width() * Form::stride] = 1;
  __syncwarp();
  if (!shape.marks_gaps) return;
  if (has_row) spoil_if_empty(z, Form::stride, shape.dims);
  __syncwarp();
}

/// Has the second-level cache fetch a later tile, if its cells lie together.
__device__ __forceinline__ void prefetch_tile(const Points& x, int member, Index first, int rows) {
  if (first + rows > x.rows || x.row_stride != x.dims) return;
  const int bytes = x.single ? 4 : 8;
  const char* cells = static_cast<const char*>(x.values) + x.place(member, first, 0) * bytes;
  for (int at = fresh_thread_index() * 128; at < rows * x.dims * bytes; at += tile_threads * 128)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cells + at));
}

}  // namespace lockstep::ops::cuda
