// The two products of a lifted pass, on the double-precision tensor cores. Features are never stored: a lane
// makes each from two entries of the tile, as the tensor cores take it.
#pragma once

#include "cuda/gmm/tile.cuh"

namespace lockstep::ops::cuda {

/// sums (16 x 8) += a (16 x 8) b (8 x 8). Lane 4 g + t holds a at rows g and g + 8 of term t and then of term
/// t + 4; b at those terms of column g; and the sums at columns 2t and 2t + 1 of row g and then of row g + 8.
template <bool TensorCores>
__device__ __forceinline__ void multiply_add(double (&sums)[4], const double (&a)[4], double2 b) {
  if constexpr (TensorCores) {
#if __CUDA_ARCH__ >= 900
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, "
        "%1, %2, %3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b.x), "d"(b.y));
#elif __CUDA_ARCH__ >= 800
    for (int i = 0; i < 4; ++i) {
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0, %1}, {%2}, {%3}, {%0, %1};"
          : "+d"(sums[i % 2 * 2]), "+d"(sums[i % 2 * 2 + 1])
          : "d"(a[i]), "d"(i < 2 ? b.x : b.y));
    }
#endif
  } else {
    const int t = lane_index() % 4;
#pragma unroll 1
    for (int term = 0; term < 4; ++term) {
      const double2 columns[2] = {shuffle(b, 8 * t + term), shuffle(b, 8 * t + 4 + term)};
      for (int half = 0; half < 2; ++half) {
        const double early = shuffle(a[half], lane_index() - t + term);
        const double late = shuffle(a[2 + half], lane_index() - t + term);
        for (int c = 0; c < 2; ++c)
          sums[2 * half + c] = fma(late, columns[c].y, fma(early, columns[c].x, sums[2 * half + c]));
      }
    }
  }
}

/// A warp's blocks hold `Across` tiles of 8 components.
template <int Across, bool TensorCores>
struct Products {
  static constexpr int most_down = Across == 4 ? 2 : 4;

  __host__ __device__ static int component_groups(const Lifting& shape) {
    return (shape.component_tiles() + Across - 1) / Across;
  }

  /// The log-densities. A warp takes 32 rows and a group of components; where that would leave warps idle,
  /// they share the columns too, and add their results in turn.
  __device__ __forceinline__ static void weigh(const Lifting& shape, const double* coefficients,
                                               const Tile& tile) {
    const int row_groups = tile.rows / warp_size;
    const int items = row_groups * component_groups(shape);
    const int quads = (shape.dims + 3) / 4;
    const int slices = clamped(tile_warps / items, 1, greater(quads * shape.slot_pairs() / 8, 1));
    for (int first = 0; first < items; first += tile_warps) {
      const int item = slices > 1 ? warp_index() % items : first + warp_index();
      const int slice = slices > 1 ? warp_index() / items : 0;
      const bool works = item < items && slice < slices;
      const int row = item % row_groups * warp_size + lane_index() / 4;
      const int first_tile = item / row_groups * Across;
      const int tiles = min(Across, shape.component_tiles() - first_tile);
      double sums[2][Across][4] = {};
      if (works)
        weigh_rows(shape, coefficients + first_tile * shape.tile_stride(), tiles, tile, row,
                   quads * slice / slices, quads * (slice + 1) / slices, sums);
      for (int turn = 0; turn < slices; ++turn) {
        if (turn > 0) __syncthreads();
        if (!works || turn != slice) continue;
#pragma unroll
        for (int n = 0; n < Across; ++n) {
          if (n >= tiles) break;
          const int k = (first_tile + n) * 8 + lane_index() % 4 * 2;
          const double2 constants = __ldg(reinterpret_cast<const double2*>(coefficients + shape.at_one(k)));
#pragma unroll
          for (int i = 0; i < 8; ++i) {
            double& out = tile.shares[(k + i % 2) * tile.stride + row + i / 2 * 8];
            out = sums[i / 4][n][i % 4] + (turn > 0 ? out : i % 2 == 0 ? constants.x : constants.y);
          }
        }
      }
    }
  }

  /// Of 8 columns by 2 slots.
  __host__ __device__ static int feature_tiles(const Lifting& shape) {
    return shape.column_tiles() * shape.slot_pairs();
  }
  /// As few as fit in registers, but enough for every warp.
  __host__ __device__ static int feature_groups(const Lifting& shape) {
    const int tiles = feature_tiles(shape);
    return greater((tiles + most_down - 1) / most_down, lesser(tiles, tile_warps / component_groups(shape)));
  }

  /// Adds to one group of features by one of components, from each tile that `for_each_tile` gives.
  template <class ForEachTile>
  __device__ __forceinline__ static void sum(const Lifting& shape, int item, double* part,
                                             const ForEachTile& for_each_tile) {
    const int groups = feature_groups(shape);
    const int group = item / component_groups(shape);
    const int longer = feature_tiles(shape) % groups;
    const int first_down = group * (feature_tiles(shape) / groups) + min(group, longer);
    const int down = feature_tiles(shape) / groups + (group < longer ? 1 : 0);
    const int first_across = item % component_groups(shape) * Across;
    const int across = min(Across, shape.component_tiles() - first_across);
    if (down == most_down)
      return sum_block<most_down>(shape, first_down, first_across, across, part, for_each_tile);
    for (int m = 0; m < down; ++m)
      sum_block<1>(shape, first_down + m, first_across, across, part, for_each_tile);
  }

 private:
  /// A step is 4 columns by 2 slots: one cell of coefficients for each tile of components, fetched a step
  /// ahead.
  __device__ __forceinline__ static void weigh_rows(const Lifting& shape, const double* coefficients,
                                                    int tiles, const Tile& tile, int row, int first_quad,
                                                    int end_quad, double (&sums)[2][Across][4]) {
    const int pairs = shape.slot_pairs();
    const int wrap = shape.dims * tile.stride;
    const double* z = tile.z + row;
    const auto* cell =
        reinterpret_cast<const double2*>(coefficients + first_quad * pairs * Lifting::cell) + lane_index();
    const auto tile_stride = static_cast<int>(shape.tile_stride() / 2);
    double2 b[Across];
#pragma unroll
    for (int n = 0; n < Across; ++n) b[n] = __ldg(cell + min(n, tiles - 1) * tile_stride);
    const auto step = [&](const double(&a)[2][4]) {
      cell += warp_size;
#pragma unroll
      for (int n = 0; n < Across; ++n) {
        multiply_add<TensorCores>(sums[0][n], a[0], b[n]);
        multiply_add<TensorCores>(sums[1][n], a[1], b[n]);
        b[n] = __ldg(cell + min(n, tiles - 1) * tile_stride);
      }
    };
    for (int quad = first_quad; quad < end_quad; ++quad) {
      // Columns past the last have coefficients of 0.
      int at = min(4 * quad + lane_index() % 4, shape.dims - 1) * tile.stride;
      const double own[4] = {z[at], z[at + 8], z[at + 16], z[at + 24]};
      step({{own[0], own[1], own[0] * own[0], own[1] * own[1]},
            {own[2], own[3], own[2] * own[2], own[3] * own[3]}});
#pragma unroll 2
      for (int pair = 1; pair < pairs; ++pair) {
        double a[2][4];
#pragma unroll
        for (int slot = 0; slot < 2; ++slot) {
          at = at + tile.stride == wrap ? 0 : at + tile.stride;
#pragma unroll
          for (int i = 0; i < 4; ++i) a[i / 2][2 * slot + i % 2] = own[i] * z[at + 8 * i];
        }
        step(a);
      }
    }
  }

  /// The sums wait in the second-level cache between tiles. The warp with the first features adds the counts
  /// too.
  template <int Down, class ForEachTile>
  __device__ __forceinline__ static void sum_block(const Lifting& shape, int first_down, int first_across,
                                                   int across, double* part,
                                                   const ForEachTile& for_each_tile) {
    const int g = lane_index() / 4;
    const int t = lane_index() % 4;
    const auto feature = [&](int m) {
      return Feature{(first_down + m) % shape.slot_pairs() * 2,
                     (first_down + m) / shape.slot_pairs() * 8 + g};
    };
    const auto place = [&](int m, int n, int c) {
      return reinterpret_cast<double2*>(part + shape.at((first_across + n) * 8 + 2 * t + c, feature(m)));
    };
    double sums[Down][Across][4];
#pragma unroll
    for (int i = 0; i < Down * Across * 2; ++i) {
      const int m = i / 2 / Across;
      const int n = i / 2 % Across;
      const double2 before = __ldcg(place(m, min(n, across - 1), i % 2));
      sums[m][n][i % 2] = before.x;
      sums[m][n][2 + i % 2] = before.y;
    }
    double counts[Across] = {};
    const bool counting = first_down == 0;

    for_each_tile([&](const Tile& tile) {
      int own[Down], even[Down], odd[Down], shares[Across];
#pragma unroll
      for (int m = 0; m < Down; ++m) {
        const Feature f{feature(m).slot, min(feature(m).column, shape.dims - 1)};
        own[m] = f.column * tile.stride;
        even[m] = (f.slot == 0 ? shape.dims : shape.partner(f)) * tile.stride;
        odd[m] = shape.partner({f.slot + 1, f.column}) * tile.stride;
      }
#pragma unroll
      for (int n = 0; n < Across; ++n)
        shares[n] = (shape.dims + 1 + (first_across + min(n, across - 1)) * 8 + g) * tile.stride;
#pragma unroll 2
      for (const double* z = tile.z + t; z < tile.z + tile.rows; z += 8) {
        double2 b[Across];
#pragma unroll
        for (int n = 0; n < Across; ++n) {
          b[n] = {z[shares[n]], z[shares[n] + 4]};
          if (counting) counts[n] += b[n].x + b[n].y;
        }
        double2 column;
#pragma unroll
        for (int m = 0; m < Down; ++m) {
          if (m == 0 || own[m] != own[m - 1]) column = {z[own[m]], z[own[m] + 4]};
          const double a[4] = {column.x * z[even[m]], column.x * z[odd[m]], column.y * z[even[m] + 4],
                               column.y * z[odd[m] + 4]};
#pragma unroll
          for (int n = 0; n < Across; ++n) multiply_add<TensorCores>(sums[m][n], a, b[n]);
        }
      }
    });

#pragma unroll
    for (int n = 0; n < Across; ++n) {
      if (n >= across) break;
#pragma unroll
      for (int m = 0; m < Down; ++m) {
#pragma unroll
        for (int c = 0; c < 2; ++c) __stcg(place(m, n, c), double2{sums[m][n][c], sums[m][n][2 + c]});
      }
      if (!counting) continue;
      counts[n] += shuffle(counts[n], lane_index() ^ 1);
      counts[n] += shuffle(counts[n], lane_index() ^ 2);
      double* count = part + shape.at_one((first_across + n) * 8 + g);
      if (t == 0) __stcg(count, __ldcg(count) + counts[n]);
    }
  }
};

}  // namespace lockstep::ops::cuda
