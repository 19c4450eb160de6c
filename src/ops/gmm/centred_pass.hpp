#pragma once

#include "ops/gmm/marginal.hpp"
#include "ops/gmm/pass.hpp"

namespace lockstep::ops {

/// Takes what a LiftedPass leaves: some incomplete rows, and every row of a centred member. Among correlated
/// columns, a missing cell adds its conditional mean and covariance to the sums.
struct CentredPass : Pass {
  static constexpr int cost = 1000;
  const Index* incomplete;
  Index incomplete_rows;
  int most_missing;
  int parts;  ///< That this uses, for each member.
  int tile_rows;
  double* workspace;

  [[nodiscard]] LOCKSTEP_SHARED int strips() const { return whole_strips(mixtures.shape.components) / strip; }
  /// Strips for each row and strip of components.
  [[nodiscard]] LOCKSTEP_SHARED int pair_size() const {
    return mixtures.shape.full ? Marginal::work_size(x.dims, most_missing) : 0;
  }
  [[nodiscard]] LOCKSTEP_SHARED int indices_size() const {
    return mixtures.shape.full ? x.dims + most_missing : 0;
  }
  /// Doubles of workspace for each row of each team's tile.
  [[nodiscard]] LOCKSTEP_SHARED Index row_size() const {
    return (Index{strips()} * (1 + pair_size()) + 1 + divide_up(indices_size(), 2 * strip)) * strip;
  }

  [[nodiscard]] Index teams() const { return Index{x.members} * parts; }
  [[nodiscard]] static int width() { return 256; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const int member = index / parts;
    const int part = index % parts;
    const Status& status = mixtures.statuses[member];
    if (!status.running()) return;
    const bool every_row = status.tier == Tier::centred;
    const Index rows = every_row ? x.rows : incomplete_rows;
    const Densities densities = mixtures.densities(member);
    const Tile tile{workspace + Index{index} * tile_rows * row_size(), row_size(), strips(), pair_size()};

    for (Index first = Index{part} * tile_rows; first < rows; first += Index{parts} * tile_rows) {
      const auto count = static_cast<int>(lesser<Index>(tile_rows, rows - first));
      team.for_each(count,
                    [&](int i) { read_row(tile, i, member, every_row ? first + i : incomplete[first + i]); });
      team.for_each(count, strips(), [&](int i, int s) { weigh(tile, i, member, densities, s); });
      team.for_each(count, [&](int i) { finish_row(tile, i, member); });
      const Totals sum{team.sum(count, [&](int i) { return tile.row(i).totals.score; }),
                       team.sum(count, [&](int i) { return tile.row(i).totals.weight; })};
      team.once([&] { partial.totals_of(member, part).add(sum); });
      if (partial.sums == nullptr) continue;
      const int items = mixtures.shape.features() + 1 + (mixtures.shape.marks_gaps ? x.dims : 0);
      team.for_each(strips() * items,
                    [&](int item) { add_feature(tile, count, member, part, item / items, item % items); });
    }
  }

 private:
  struct [[gnu::may_alias]] Row {
    Index index;
    Index missing;
    Totals totals;
  };

  /// Each row has a Row, its responsibilities, each strip's work, each column's rank among the missing ones
  /// or -1, and the missing columns.
  struct Tile {
    double* memory;
    Index row_size;
    int strips;
    int pair_size;

    [[nodiscard]] LOCKSTEP_SHARED Row& row(int i) const {
      return *reinterpret_cast<Row*>(memory + i * row_size);
    }
    [[nodiscard]] LOCKSTEP_SHARED double* shares(int i) const { return memory + i * row_size + strip; }
    [[nodiscard]] LOCKSTEP_SHARED Strip* work(int i, int s) const {
      return &Strip::at(shares(i)) + strips + Index{s} * pair_size;
    }
    [[nodiscard]] LOCKSTEP_SHARED int* ranks(int i) const { return reinterpret_cast<int*>(work(i, strips)); }
  };

  LOCKSTEP_SHARED void read_row(const Tile& tile, int i, int member, Index row) const {
    int missing = 0;
    for (int j = 0; j < x.dims; ++j) {
      const bool absent = std::isnan(x.at(member, row, j));
      if (mixtures.shape.full) tile.ranks(i)[j] = absent ? missing : -1;
      if (mixtures.shape.full && absent) tile.ranks(i)[x.dims + missing] = j;
      missing += absent ? 1 : 0;
    }
    tile.row(i) = {row, missing, {}};
  }

  LOCKSTEP_SHARED void weigh(const Tile& tile, int i, int member, const Densities& densities, int s) const {
    const Row row = tile.row(i);
    const Marginal marginal(mixtures.shape, densities, s * strip);
    const auto cell = [&](int j) { return x.at(member, row.index, j); };
    Strip& log_density = Strip::at(tile.shares(i) + s * strip);
    if (!mixtures.shape.full) {
      log_density = marginal.independent(cell);
      return;
    }
    Strip* work = tile.work(i, s);
    log_density = marginal.correlated(cell, tile.ranks(i) + x.dims, static_cast<int>(row.missing), work);
    if (partial.sums == nullptr) return;
    // The completed row, about the reference.
    for (int j = 0; j < x.dims; ++j) {
      const Strip about = reference(member, s, j);
      work[j] = tile.ranks(i)[j] < 0 ? Strip::all(cell(j)) - about : work[j] + (marginal.means[j] - about);
    }
  }

  LOCKSTEP_SHARED void finish_row(const Tile& tile, int i, int member) const {
    const int components = mixtures.shape.components;
    Row& row = tile.row(i);
    double* shares = tile.shares(i);
    const Posterior posterior = normalise(shares, components, hard(member));
    const bool empty = row.missing == x.dims;
    const double weight = empty ? 0 : x.weight(member, row.index);
    row.totals = {weight * posterior.log_density, weight};
    if (scores.labels != nullptr) scores.labels[row.index] = posterior.likeliest;
    if (scores.log_densities != nullptr) scores.log_densities[row.index] = empty ? 0 : posterior.log_density;
    for (int k = 0; scores.probabilities != nullptr && k < components; ++k)
      scores.probabilities[row.index * components + k] = shares[k];
    for (int k = 0; k < components; ++k) shares[k] *= weight;
  }

  [[nodiscard]] LOCKSTEP_SHARED Strip reference(int member, int s, int j) const {
    return Strip::of([&](int l) {
      return mixtures.reference(member, lesser(s * strip + l, mixtures.shape.components - 1))[j];
    });
  }

  /// After the features come the count and the presences.
  LOCKSTEP_SHARED void add_feature(const Tile& tile, int count, int member, int part, int s, int item) const {
    const Lifting& shape = mixtures.shape;
    const bool is_count = item == shape.features();
    const bool is_presence = item > shape.features();
    const Feature f = is_presence ? shape.presence(item - shape.features() - 1) : shape.feature(item);
    const int j = is_presence ? f.column - x.dims : f.column;
    Strip sum{};
    const auto add = [&](const auto& value) {
      for (int i = 0; i < count; ++i) sum += Strip::at(tile.shares(i) + s * strip) * value(i);
    };
    if (is_count) {
      add([](int) { return Strip::all(1); });
    } else if (!shape.full) {
      const Strip about = reference(member, s, j);
      add([&](int i) {
        const double value = x.at(member, tile.row(i).index, j);
        const Strip z = Strip::all(value) - about;
        return std::isnan(value) ? Strip{} : is_presence ? Strip::all(1) : f.slot == 0 ? z : z * z;
      });
    } else if (f.slot == 0) {
      add([&](int i) { return tile.work(i, s)[j]; });
    } else {
      const int other = shape.partner(f);
      add([&](int i) {
        const Strip* work = tile.work(i, s);
        const int a = tile.ranks(i)[j];
        const int b = tile.ranks(i)[other];
        const Strip product = work[j] * work[other];
        return (a | b) < 0 ? product : product + work[x.dims + Marginal::packed(a, b)];
      });
    }
    double* sums = partial.of(shape, member, part);
    LOCKSTEP_UNROLL
    for (int l = 0; l < strip; ++l) {
      const int k = s * strip + l;
      if (k < shape.components) sums[is_count ? shape.at_one(k) : shape.at(k, f)] += sum.values[l];
    }
  }
};

}  // namespace lockstep::ops
