// The operations of the quality report: for each of some rows, how near the nearest of others is.
#pragma once

#include <array>

#include "ops/kinds.hpp"

namespace lockstep::ops {

/// No column adds more than this to the L1 distance. Numbers are scaled to stay within it and levels are
/// placed this far apart, so one formula serves both, and gives the distance between one-hots.
inline constexpr float farthest_cells = 2;

struct Nearest {
  float distance = std::numeric_limits<float>::infinity();
  std::int32_t ties = 0;  ///< How many rows are at that distance.

  LOCKSTEP_SHARED void merge(const Nearest& other) {
    ties = (distance <= other.distance ? ties : 0) + (other.distance <= distance ? other.ties : 0);
    distance = lesser(distance, other.distance);
  }
};

/// An item compares a tile of queries, which are a CPU's lanes or a GPU thread's registers, with a stretch of
/// rows. Each distance is summed in the columns' order, so every backend gets the same bits.
struct SearchStretches {
  static constexpr int tile = 32;
  static constexpr Index stretch = 512;
  static constexpr int cost = 20'000;

  const float* queries;  ///< Tiles x columns x tile.
  const float* rows;     ///< Row-major.
  Index tiles;
  Index row_count;
  int columns;
  Nearest* found;  ///< Stretches x tiles x tile.

  [[nodiscard]] LOCKSTEP_SHARED Index stretches() const { return divide_up(row_count, stretch); }
  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return stretches() * tiles; }

  LOCKSTEP_SHARED void operator()(Index item) const {
    // Neighbouring items share their queries, which a GPU's warp then reads once.
    const Index own_tile = item / stretches();
    const Index own_stretch = item % stretches();
    const float* own_queries = queries + own_tile * columns * tile;
    const Index end = lesser(row_count, (own_stretch + 1) * stretch);
    std::array<float, tile> distances{};
    std::array<std::int32_t, tile> ties{};
    for (float& distance : distances) distance = Nearest{}.distance;
    for (Index row = own_stretch * stretch; row < end; ++row) {
      std::array<float, tile> sums{};
      for (Index j = 0; j < columns; ++j) {
        const float cell = rows[row * columns + j];
        for (int k = 0; k < tile; ++k) {
          const float gap = std::fabs(own_queries[j * tile + k] - cell);
          sums[k] += gap < farthest_cells ? gap : farthest_cells;
        }
      }
      for (int k = 0; k < tile; ++k) {
        Nearest nearest{distances[k], ties[k]};
        nearest.merge({sums[k], 1});
        distances[k] = nearest.distance;
        ties[k] = nearest.ties;
      }
    }
    for (int k = 0; k < tile; ++k)
      found[(own_stretch * tiles + own_tile) * tile + k] = {distances[k], ties[k]};
  }
};

/// Leaves each query's result over all the stretches in the first stretch's place.
struct MergeStretches {
  static constexpr int cost = 100;

  Nearest* found;
  Index stretches;
  Index queries;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return queries; }

  LOCKSTEP_SHARED void operator()(Index query) const {
    Nearest nearest;
    for (Index s = 0; s < stretches; ++s) nearest.merge(found[s * queries + query]);
    found[query] = nearest;
  }
};

using NearnessOperations = List<SearchStretches, MergeStretches>;

}  // namespace lockstep::ops
