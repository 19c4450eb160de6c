// A tile of rows, as a block of 8 warps loads it and turns its log-densities into responsibilities.
#pragma once

#include "cuda/launch.cuh"
#include "ops/gmm/pass.hpp"

namespace lockstep::ops::cuda {

inline constexpr int tile_warps = 8;
inline constexpr int tile_threads = tile_warps * warp_size;

struct Tile {
  double* z;       ///< [column][row], and then ones.
  double* shares;  ///< [component][row]
  int rows;        ///< A power of two, from 32 to 256.
  int stride;

  __device__ Tile(const LiftedPass& op, double* memory)
      : z(memory),
        shares(memory + (op.x.dims + 1) * op.tiling.stride()),
        rows(op.tiling.rows),
        stride(op.tiling.stride()) {}
};

/// A warp takes 4 rows by 8 columns at a time: whole sectors of a row-major matrix, and no bank conflicts.
template <class Cell>
__device__ __forceinline__ void load_tile(const LiftedPass& op, int member, const Tile& tile, Index first) {
  constexpr int in_flight = 8;
  const Points& x = op.x;
  const Cell* cells = static_cast<const Cell*>(x.values) + x.place(member, first, 0);
  const double* centre = op.mixtures.centre(member);
  const auto count = static_cast<int>(lesser<Index>(tile.rows, x.rows - first));
  const int shift = __ffs(tile.rows / warp_size) - 1;
  const auto row_of = [&](int item) {
    return (item & ((1 << shift) - 1)) * warp_size + warp_index() * 4 + lane_index() % 4;
  };
  const auto column_of = [&](int item) { return (item >> shift) * 8 + lane_index() / 4; };
  for (int begin = 0; column_of(begin) < x.dims; begin += in_flight) {
    Cell values[in_flight];
#pragma unroll
    for (int i = 0; i < in_flight; ++i)
      values[i] = __ldg(cells + min(row_of(begin + i), count - 1) * x.row_stride +
                        min(column_of(begin + i), x.dims - 1) * x.column_stride);
#pragma unroll
    for (int i = 0; i < in_flight; ++i) {
      const int column = column_of(begin + i);
      if (column < x.dims)
        tile.z[column * tile.stride + row_of(begin + i)] = values[i] - __ldg(centre + column);
    }
  }
  if (threadIdx.x < tile.rows) tile.z[x.dims * tile.stride + threadIdx.x] = 1;
}

/// Has the second-level cache fetch a later tile, if its cells lie together.
__device__ __forceinline__ void prefetch_tile(const Points& x, int member, Index first, int rows) {
  if (first + rows > x.rows || x.row_stride != x.dims) return;
  const int bytes = x.single ? 4 : 8;
  const char* cells = static_cast<const char*>(x.values) + x.place(member, first, 0) * bytes;
  for (int at = threadIdx.x * 128; at < rows * x.dims * bytes; at += tile_threads * 128)
    asm volatile("prefetch.global.L2 [%0];" ::"l"(cells + at));
}

/// Lanes of one warp share a row. A missing cell has made its row's log-densities NaN, and the row gets no
/// share; nor do the copies of the last row that fill the last tile.
__device__ __forceinline__ void normalise_tile(const LiftedPass& op, int member, const Tile& tile,
                                               Index first, Totals& totals) {
  const int components = op.mixtures.shape.components;
  const int warp_rows = tile.rows / tile_warps;
  const int sharers = warp_size / warp_rows;
  const int own = lane_index() / warp_rows;
  const int row = warp_index() * warp_rows + lane_index() % warp_rows;
  double* shares = tile.shares + row;
  const bool complete = !isnan(shares[0]);
  const bool counts = complete && first + row < op.x.rows;
  const double weight = counts ? op.x.weight(member, first + row) : 0;

  double top = -infinity;
  int label = 0;
#pragma unroll 4
  for (int k = own; k < components; k += sharers) {
    const double value = shares[k * tile.stride];
    if (value > top) top = value, label = k;
  }
  __syncwarp();
  for (int distance = warp_rows; distance < warp_size; distance *= 2) {
    const double other = shuffle(top, lane_index() ^ distance);
    const int other_label = shuffle(label, lane_index() ^ distance);
    if (other > top || (other == top && other_label < label)) top = other, label = other_label;
  }

  double sum = 0;
  const auto replace = [&](const auto& share_of) {
#pragma unroll 4
    for (int k = own; k < components; k += sharers) {
      const double share = share_of(k, shares[k * tile.stride] - top);
      shares[k * tile.stride] = share;
      sum += share;
    }
  };
  if (op.hard(member) || !complete) {
    replace([&](int k, double) { return k == label ? 1.0 : 0.0; });
  } else if (op.x.single) {
    replace([](int, double below) { return static_cast<double>(__expf(static_cast<float>(below))); });
  } else {
    replace([](int, double below) { return ::exp(below); });
  }
  for (int distance = warp_rows; distance < warp_size; distance *= 2)
    sum += shuffle(sum, lane_index() ^ distance);

  const double scale = weight / sum;
  const RowScores& scores = op.scores;
  if (op.partial.sums != nullptr) {
#pragma unroll 4
    for (int k = own; k < components; k += sharers) shares[k * tile.stride] *= scale;
    for (int j = own; !complete && j < op.x.dims; j += sharers) tile.z[j * tile.stride + row] = 0;
  } else if (counts && scores.probabilities != nullptr) {
    for (int k = own; k < components; k += sharers)
      scores.probabilities[(first + row) * components + k] = shares[k * tile.stride] * scale;
  }
  if (!counts || own > 0) return;
  const double log_density = top + ::log(sum);
  totals = {totals.score + weight * log_density, totals.weight + weight};
  if (scores.labels != nullptr) scores.labels[first + row] = label;
  if (scores.log_densities != nullptr) scores.log_densities[first + row] = log_density;
}

}  // namespace lockstep::ops::cuda
