// A model against a tensor, entry by entry and in double. Each team writes one partial sum of the loss.
#pragma once

#include "ops/cp/losses.hpp"
#include "ops/cp/sparse.hpp"
#include "ops/strip.hpp"

namespace lockstep::ops {

inline constexpr int most_partial_sums = 1024;

/// `rank` columns of some factors, times `weight`.
template <class F>
struct ModelColumns {
  Factors<F> factors;
  int first;
  int rank;
  double weight = 1;
};

/// What is written for each entry.
enum class Written : std::int32_t { nothing, slope, model, imputed };

/// Seen as a matrix, the model is a product of two Khatri-Rao products. A team makes their rows for one tile
/// at a time, and each of its threads then takes 4 x 4 entries. T is the tensor's type, and F the factors'.
template <class T, class F>
struct CompareDense {
  static constexpr int cost = 200;
  static constexpr int block = strip;
  const T* x;  ///< Null where only the model is wanted.
  ModelColumns<F> model;
  EntryLoss loss;
  Written written;
  T* out;
  double* partial_sums;
  Gate gate;

  struct Tiling {
    Modes column_modes;
    Index rows;
    Index columns;
    int tile_rows;
    int tile_columns;

    [[nodiscard]] LOCKSTEP_SHARED Index row_tiles() const { return divide_up(rows, tile_rows); }
    [[nodiscard]] LOCKSTEP_SHARED Index tiles() const {
      return row_tiles() * divide_up(columns, tile_columns);
    }
  };

  [[nodiscard]] LOCKSTEP_SHARED Tiling tiling() const {
    const TensorShape& shape = model.factors.shape;
    const int side = clamped(2560 / model.rank / block, 1, 32) * block;  // at most 40 KiB of rows
    int first = shape.order - 1;
    while (first > 1 && shape.entries(~modes_below(first)) < side) --first;
    const Index rows = shape.entries(modes_below(first));
    const Index columns = shape.entries(~modes_below(first));
    const auto even_side = [side](Index size) {
      return static_cast<int>(divide_up(size, divide_up(size, side) * block) * block);
    };
    return {modes_below(shape.order) & ~modes_below(first), rows, columns, even_side(rows),
            even_side(columns)};
  }

  [[nodiscard]] LOCKSTEP_SHARED int teams() const {
    return static_cast<int>(lesser<Index>(tiling().tiles(), most_partial_sums));
  }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 256; }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const {
    return Index{tiling().tile_rows + tiling().tile_columns} * model.rank;
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    if (gate.closed()) return;
    const Tiling t = tiling();
    double* row_factors = team.scratch();                                    // [rank][tile_rows]
    double* column_factors = row_factors + Index{t.tile_rows} * model.rank;  // [rank][tile_columns]
    const auto make_rows = [&](double* rows, int count, Modes modes, Index first, Index end, double weight) {
      team.for_each(model.rank, count, [&](int r, int i) {
        rows[r * count + i] = first + i < end ? weight * model.factors.template khatri_rao<double>(
                                                             modes, first + i, model.first + r)
                                              : 0;
      });
    };
    double total = 0;
    Index held_columns = -1;
    for (Index tile = t.tiles() * index / teams(), end = t.tiles() * (index + 1) / teams(); tile < end;
         ++tile) {
      const Index first_row = tile % t.row_tiles() * t.tile_rows;
      const Index first_column = tile / t.row_tiles() * t.tile_columns;
      make_rows(row_factors, t.tile_rows, modes_below(model.factors.shape.order) & ~t.column_modes, first_row,
                t.rows, model.weight);
      if (first_column != held_columns)
        make_rows(column_factors, t.tile_columns, t.column_modes, first_column, t.columns, 1);
      held_columns = first_column;
      const int across = t.tile_columns / block;
      total += team.sum(t.tile_rows / block * across, [&](int i) {
        const int row = i / across * block;
        const int column = i % across * block;
        return compare_block(t, row_factors + row, column_factors + column, first_row + row,
                             first_column + column);
      });
    }
    if (partial_sums != nullptr) team.once([&] { partial_sums[index] = total; });
  }

  LOCKSTEP_SHARED double compare_block(const Tiling& t, const double* row_factors,
                                       const double* column_factors, Index row, Index column) const {
    constexpr int size = block * block;
    const auto inside = [&](int i) { return row + i / block < t.rows && column + i % block < t.columns; };
    const auto offset = [&](int i) { return (row + i / block) * t.columns + column + i % block; };
    const bool whole = inside(size - 1);
    std::array<double, size> given;
    if (whole && x != nullptr) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < size; ++i) given[i] = x[offset(i)];
    } else {
      LOCKSTEP_UNROLL
      for (int i = 0; i < size; ++i) given[i] = x != nullptr && inside(i) ? x[offset(i)] : not_a_number;
    }
    std::array<Strip, block> sums{};
    for (int r = 0; r < model.rank; ++r) {
      const Strip& rows = Strip::at(row_factors + r * t.tile_rows);
      const Strip columns = Strip::at(column_factors + r * t.tile_columns);
      LOCKSTEP_UNROLL
      for (int i = 0; i < block; ++i) sums[i].add(rows.values[i], columns);
    }
    std::array<double, size> values;
    LOCKSTEP_UNROLL
    for (int i = 0; i < size; ++i) values[i] = sums[i / block].values[i % block];
    std::array<double, size> losses{};
    if (written == Written::imputed) {
      for (int i = 0; i < size; ++i) values[i] = std::isnan(given[i]) ? values[i] : given[i];
    } else if (written != Written::model) {
      loss.with_formula([&](const auto& formula) {
        for (int i = 0; i < size; ++i) {
          const LossAndSlope found = formula(given[i], values[i]);
          losses[i] = std::isnan(given[i]) ? 0 : found.loss;
          values[i] = std::isnan(given[i]) ? 0 : found.slope;
        }
      });
    }
    if (written != Written::nothing) {
      LOCKSTEP_UNROLL
      for (int i = 0; i < size; ++i) {
        if (whole || inside(i)) out[offset(i)] = static_cast<T>(values[i]);
      }
    }
    std::array<double, block> columns;
    LOCKSTEP_UNROLL
    for (int j = 0; j < block; ++j)
      columns[j] = (losses[j] + losses[block + j]) + (losses[2 * block + j] + losses[3 * block + j]);
    return (columns[0] + columns[1]) + (columns[2] + columns[3]);
  }
};

/// The same at stored entries, with each one's loss and slope less what they would be at a zero. What zeros
/// everywhere would give follows from the factors alone.
template <class T, class F>
struct CompareSparse {
  static constexpr int cost = 200;
  Coordinates coordinates;
  const T* values;  ///< Null where only the model is wanted.
  ModelColumns<F> model;
  double tiny;  ///< What the Poisson loss adds to the model; 0 for least squares.
  T* out;       ///< Null, or for the slopes; without `values`, for the model.
  double* partial_sums;
  Gate gate;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const {
    return static_cast<int>(clamped<Index>(coordinates.count / 1024, 1, most_partial_sums));
  }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 256; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    if (gate.closed()) return;
    const Index first = coordinates.count * index / teams();
    const double total =
        team.sum(static_cast<int>(coordinates.count * (index + 1) / teams() - first), [&](int i) {
          const double m = model_at(first + i);
          LossAndSlope found{0, m};
          if (values != nullptr) {
            const double x = values[first + i];
            const double positive = greater(m, 0.0) + tiny;
            found = tiny > 0 ? LossAndSlope{-x * log(positive), -x / positive}
                             : LossAndSlope{x * (x - 2 * m), -2 * x};
          }
          if (out != nullptr) out[first + i] = static_cast<T>(found.slope);
          return found.loss;
        });
    if (partial_sums != nullptr) team.once([&] { partial_sums[index] = total; });
  }

  [[nodiscard]] LOCKSTEP_SHARED double model_at(Index entry) const {
    constexpr int group = 8;
    double sum = 0;
    for (int first = 0; first < model.rank; first += group) {
      std::array<double, group> products;
      for (int r = 0; r < group; ++r) products[r] = first + r < model.rank ? model.weight : 0;
      for (int mode = 0; mode < model.factors.shape.order; ++mode) {
        const F* row = model.factors.row(mode, coordinates.at(entry, mode)) + model.first;
        for (int r = 0; r < group; ++r) products[r] *= row[lesser(first + r, model.rank - 1)];
      }
      for (const double product : products) sum += product;
    }
    return sum;
  }
};

}  // namespace lockstep::ops
