// A warp's block of the sums. Lane 4 g + t makes the features of column g in rows t and t + 4 of each 8.
#pragma once

#include "cuda/gmm/form.cuh"

namespace lockstep::ops::cuda {

/// Cuts the sums into items: groups of tiles of 8 columns by 2 slots, by groups of tiles of 8 components.
template <class Form>
struct SumPlan {
  static constexpr int across = lesser(Form::across, 4);
  /// Whether a block of sums fits in registers beside the log-densities.
  static constexpr bool can_keep = Form::down * across * Form::blocks <= 8;

  int feature_tiles;
  int component_groups;
  int feature_groups;
  int slices = 1;  ///< Of the rows, where there are too few items for the warps.

  explicit SumPlan(const Lifting& shape, bool fused)
      : feature_tiles(shape.column_tiles() * shape.slot_pairs()),
        component_groups(static_cast<int>(divide_up(shape.component_tiles(), across))),
        feature_groups(static_cast<int>(divide_up(feature_tiles, Form::down))) {
    if (!fused) return;
    if (can_keep && tile_warps % items() == 0) {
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
      columns_[m][0] = offset(f.column, t);
      columns_[m][1] = offset(f.slot == 0 ? shape.width() : shape.partner(f), t);
      columns_[m][2] = offset(shape.partner({f.slot + 1, f.column}), t);
      places_[m] = static_cast<unsigned>(shape.at(first_tile_ * 8 + 2 * t, feature));
      feature = feature.slot + 2 == 2 * pairs ? Feature{0, feature.column + 8}
                                              : Feature{feature.slot + 2, feature.column};
    }
#pragma unroll
    for (int n = 0; n < across; ++n) {
      shares_[n] = offset(shape.width() + 1 + min(first_tile_ + n, shape.component_tiles() - 1) * 8 + g, t);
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
#pragma unroll
    for (int n = 0; n < across; ++n) {
      if ((counted_ >> n & 1) == 0) continue;
#pragma unroll 2
      for (int row = 0; row < rows; row += 16) {
        const double2 early = read(z + row, shares_[n]);
        const double2 late = read(z + row + 8, shares_[n]);
        counts_[n] += (early.x + early.y) + (late.x + late.y);
      }
    }
    down_ == Form::down ? multiply<true>(z, rows) : multiply<false>(z, rows);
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
  /// In bytes. The shuffle changes nothing, but keeps the compiler from working it out anew in each step.
  __device__ static unsigned offset(int line, int t) {
    return shuffle(8 * (line * Form::stride + t), lane_index());
  }

  __device__ static double2 read(const double* z, unsigned offset) {
    const auto* own = reinterpret_cast<const double*>(reinterpret_cast<const char*>(z) + offset);
    return {own[0], own[4]};
  }

  template <bool Whole>
  __device__ __forceinline__ void multiply(const double* z, int rows) {
#pragma unroll(Form::blocks == 1 ? 2 : 1)
    for (int row = 0; row < rows; row += 8) {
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
  unsigned columns_[Form::down][3];  ///< The lane's own, and its partners in the two slots.
  unsigned shares_[across];
  unsigned places_[Form::down];
  int down_;
  int first_tile_;
  int counted_;  ///< A bit for each tile of components whose counts fall to this item.
};

}  // namespace lockstep::ops::cuda
