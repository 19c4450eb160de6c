// A warp's block of the sums. Lane 4 g + t makes the features of column g in two neighbouring rows at each
// step. Two steps cover 16 rows, in an order that puts each 16-byte read on its own banks.
#pragma once

#include "cuda/gmm/stream.cuh"

namespace lockstep::ops::cuda {

/// Cuts the sums into items: groups of tiles of 8 columns by 2 slots, by groups of tiles of 8 components.
template <class Form>
struct SumPlan {
  static constexpr int across = lesser(Form::across, 4);
  /// Whether a block of sums fits in registers beside the log-densities.
  static constexpr bool can_keep = Form::streamed || Form::down * across * Form::blocks <= 8;

  int feature_tiles;
  int component_groups;
  int feature_groups;
  int slices = 1;  ///< Of the rows, where there are too few items for the warps.

  explicit SumPlan(const Lifting& shape, bool fused)
      : feature_tiles(shape.column_tiles() * shape.slot_pairs()),
        component_groups(static_cast<int>(divide_up(shape.component_tiles(), across))),
        feature_groups(static_cast<int>(divide_up(feature_tiles, Form::down))) {
    if (!fused) return;
    if (can_keep && !Form::streamed && tile_warps % items() == 0) {
      slices = tile_warps / items();
    } else {
      feature_groups = std::max(feature_groups, std::min(feature_tiles, tile_warps / component_groups));
    }
  }

  [[nodiscard]] __host__ __device__ int items() const { return feature_groups * component_groups; }
};

template <class Form>
class WarpSums {
 public:
  static constexpr int across = SumPlan<Form>::across;
  static constexpr int values = Form::down * across * 4 + across;

  /// Takes up an item. Only one of the warps that share it starts from the part's sums.
  __device__ __forceinline__ void open(const Lifting& shape, const SumPlan<Form>& plan, int item,
                                       double* part, bool from_part) {
    const int lane = fresh_thread_index() % warp_size;
    const int g = lane / 4;
    const int t = lane % 4;
    const int group = item / plan.component_groups;
    const int each = plan.feature_tiles / plan.feature_groups;
    const int longer = plan.feature_tiles - each * plan.feature_groups;
    const int first = group * each + min(group, longer);
    down_ = each + (group < longer ? 1 : 0);
    first_tile_ = (item - group * plan.component_groups) * across;
    counted_ = 0;
    for (int n = group; n < across; n += plan.feature_groups) counted_ |= 1 << n;

    const int pairs = shape.slot_pairs();
    Feature feature{first % pairs * 2, first / pairs * 8 + g};
#pragma unroll
    for (int m = 0; m < Form::down; ++m) {
      const Feature f{feature.slot, min(feature.column, shape.width() - 1)};
      columns_[m][0] = Form::streamed ? f.column : offset(f.column, t);
      columns_[m][1] = offset(f.slot == 0 ? shape.width() : shape.partner(f), t);
      columns_[m][2] = offset(shape.partner({f.slot + 1, f.column}), t);
      places_[m] = static_cast<unsigned>(shape.at(first_tile_ * 8 + 2 * t, feature));
      feature = feature.slot + 2 == 2 * pairs ? Feature{0, feature.column + 8}
                                              : Feature{feature.slot + 2, feature.column};
    }
#pragma unroll
    for (int n = 0; n < across; ++n) {
      shares_[n] =
          offset(Form::first_share(shape) + min(first_tile_ + n, shape.component_tiles() - 1) * 8 + g, t);
      counts_[n] = 0;
    }
    for_each_pair(shape, part, [&](bool exists, const double2* place, double& x, double& y) {
      const double2 before = exists && from_part ? __ldcg(place) : double2{};
      x = before.x;
      y = before.y;
    });
  }

  /// Adds `rows` rows of a tile, from `z` on.
  __device__ __forceinline__ void add(const double* z, int rows) {
    count(z, rows);
    down_ == Form::down ? multiply<true>(z, rows) : multiply<false>(z, rows);
  }

  /// Adds a tile of responsibilities, whose rows of x begin at `first`.
  __device__ __forceinline__ void add_streamed(const double* tile, const Points& x, int member, Index first,
                                               const double* centre) {
    count(tile, Form::rows);
    x.single ? multiply_streamed<float>(tile, x, member, first, centre)
             : multiply_streamed<double>(tile, x, member, first, centre);
  }

  /// Calls f(i, value) for each of its `values`.
  template <class F>
  __device__ __forceinline__ void for_each_value(const F& f) {
#pragma unroll
    for (int i = 0; i < values; ++i)
      f(i, i < across ? counts_[i]
                      : sums_[(i - across) / 4 / across][(i - across) / 4 % across][(i - across) % 4]);
  }

  __device__ __forceinline__ void close(const Lifting& shape, double* part) {
    for_each_pair(shape, part, [](bool exists, double2* place, double x, double y) {
      if (exists) __stcg(place, double2{x, y});
    });
#pragma unroll
    for (int n = 0; n < across; ++n) {
      if ((counted_ >> n & 1) == 0 || first_tile_ + n >= shape.component_tiles()) continue;
      counts_[n] += shuffle(counts_[n], lane_index() ^ 1);
      counts_[n] += shuffle(counts_[n], lane_index() ^ 2);
      double* place = part + shape.at_one((first_tile_ + n) * 8 + lane_index() / 4);
      if (lane_index() % 4 == 0) __stcg(place, __ldcg(place) + counts_[n]);
    }
  }

 private:
  /// Of a lane's cells on their way.
  static constexpr int streamed_bytes = Form::down * (Form::down == 2 ? 32 : 16);

  /// A lane's first row at a step is the sum of these.
  __device__ static int step_row(unsigned step) { return step / 2 * 16 + step % 2 * 4; }
  __device__ static int lane_row(int t) { return t / 2 * 8 + t % 2 * 2; }

  /// In bytes. The shuffle changes nothing, but keeps the compiler from working it out anew in each step.
  __device__ static unsigned offset(int line, int t) {
    return shuffle(8 * (line * Form::stride + lane_row(t)), lane_index());
  }

  __device__ static double2 read(const double* z, unsigned offset) {
    return *reinterpret_cast<const double2*>(reinterpret_cast<const char*>(z) + offset);
  }

  __device__ __forceinline__ void count(const double* z, int rows) {
#pragma unroll
    for (int n = 0; n < across; ++n) {
      if ((counted_ >> n & 1) == 0) continue;
#pragma unroll 2
      for (int row = 0; row < rows; row += 16) {
        const double2 early = read(z + row, shares_[n]);
        const double2 late = read(z + row + step_row(1), shares_[n]);
        counts_[n] += (early.x + early.y) + (late.x + late.y);
      }
    }
  }

  /// Rows past the last repeat it, and have no shares.
  template <class Cell>
  __device__ __forceinline__ void multiply_streamed(const double* tile, const Points& x, int member,
                                                    Index first, const double* centre) {
    const int own_row = lane_row(fresh_thread_index() % 4);
    const auto last = static_cast<int>(lesser<Index>(x.rows - first, Form::rows)) - 1;
    const Cell* columns[Form::down];
    double centres[Form::down];
#pragma unroll
    for (int m = 0; m < Form::down; ++m) {
      columns[m] = static_cast<const Cell*>(x.values) + x.place(member, first, columns_[m][0]);
      centres[m] = centre[columns_[m][0]];
    }
    stream_cells<Cell, 2 * Form::down, streamed_bytes>(
        Form::rows / 8,
        [&](int step, int i) {
          return strides_on(columns[i / 2], min(step_row(step) + own_row + i % 2, last), x.row_stride);
        },
        [&](int step, const std::array<Cell, 2 * Form::down>& cells) {
          double2 b[across];
#pragma unroll
          for (int n = 0; n < across; ++n) b[n] = read(tile + step_row(step), shares_[n]);
#pragma unroll
          for (int m = 0; m < Form::down; ++m) {
            if (Form::down > 2 && m >= 2 && m >= down_) break;
            const double z[2] = {cells[2 * m] - centres[m], cells[2 * m + 1] - centres[m]};
            const double a[4] = {z[0], z[0] * z[0], z[1], z[1] * z[1]};
#pragma unroll
            for (int n = 0; n < across; ++n) multiply_add<Form::tensor_cores>(sums_[m][n], a, b[n]);
          }
        });
  }

  template <bool Whole>
  __device__ __forceinline__ void multiply(const double* z, int rows) {
#pragma unroll(Form::blocks == 1 ? 2 : 1)
    for (int row = 0; row < rows; row = row % 8 == 0 ? row + step_row(1) : row - step_row(1) + 16) {
      double2 b[across];
#pragma unroll
      for (int n = 0; n < across; ++n) b[n] = read(z + row, shares_[n]);
      double2 own{};
#pragma unroll
      for (int m = 0; m < Form::down; ++m) {
        if (!Whole && m > 0 && (m == Form::down - 1 || m >= down_)) break;
        if (m == 0 || columns_[m][0] != columns_[m - 1][0]) own = read(z + row, columns_[m][0]);
        const double2 even = read(z + row, columns_[m][1]);
        const double2 odd = read(z + row, columns_[m][2]);
        const double a[4] = {own.x * even.x, own.x * odd.x, own.y * even.y, own.y * odd.y};
#pragma unroll
        for (int n = 0; n < across; ++n) multiply_add<Form::tensor_cores>(sums_[m][n], a, b[n]);
      }
    }
  }

  /// Calls f(whether it exists, place, first, second) for each two neighbouring components' sums.
  template <class F>
  __device__ __forceinline__ void for_each_pair(const Lifting& shape, double* part, const F& f) {
#pragma unroll
    for (int n = 0; n < across; ++n) {
#pragma unroll
      for (int i = 0; i < 2 * Form::down; ++i) {
        f(i / 2 < down_ && first_tile_ + n < shape.component_tiles(),
          reinterpret_cast<double2*>(part + places_[i / 2] + n * Lifting::cell + i % 2 * Lifting::cell / 2),
          sums_[i / 2][n][i % 2 * 2], sums_[i / 2][n][i % 2 * 2 + 1]);
      }
    }
  }

  double sums_[Form::down][across][4];
  double counts_[across];
  unsigned columns_[Form::down]
                   [3];  ///< The lane's own, and its partners in the two slots. Streamed, its number.
  unsigned shares_[across];
  unsigned places_[Form::down];
  int down_;
  int first_tile_;
  int counted_;  ///< A bit for each tile of components whose counts fall to this item.
};

}  // namespace lockstep::ops::cuda
