#pragma once

#include "ops/cp/als_finish.hpp"
#include "ops/kinds.hpp"

namespace lockstep::ops {

/// Solves for one mode's rows, or extrapolates them, a tile at a time, and sums their Gram matrix. Where one
/// team has all the rows it goes on to FinishMode.
///
/// A row u takes the step (m - u H) H^-1. That corrects the inverse's rounding from one sweep to the next,
/// and leaves alone a component that the others already span.
template <class T>
struct UpdateRows {
  static constexpr int cost = 25;
  static constexpr int most_parts = 256;
  static constexpr int scratch_budget = 5000;  // doubles, which fit any GPU's shared memory
  static constexpr int most_descents = 10;

  FinishMode<T> then;
  const T* product;  ///< The mode's MTTKRP, [row][factors.width].

  LOCKSTEP_SHARED static int row_doubles(const AlsState<T>& state) {
    return 2 * state.stride() + (state.missing ? SymmetricInverse::memory_size(state.rank) : 0);
  }
  LOCKSTEP_SHARED static int tile_rows(const AlsState<T>& state) {
    return clamped(scratch_budget / row_doubles(state), 1, 128);
  }
  static int parts_for(const AlsState<T>& state, int mode) {
    return static_cast<int>(
        lesser<Index>(divide_up(state.factors.shape.sizes[mode], tile_rows(state)), most_parts));
  }

  [[nodiscard]] LOCKSTEP_SHARED Index rows() const { return then.state.factors.shape.sizes[then.mode]; }
  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return then.state.run_count * then.parts; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const {
    return static_cast<int>(greater<Index>(lesser<Index>(rows(), tile_rows(then.state)), then.state.rank) *
                            then.state.stride());
  }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const {
    return Index{tile_rows(then.state)} * row_doubles(then.state);
  }
  [[nodiscard]] LOCKSTEP_SHARED bool finishes() const {
    return then.parts == 1 && !then.sums_apart() && then.scratch_size() <= scratch_size();
  }

  /// Some rows of one run, with their values and residuals in scratch as [row][stride].
  struct Tile {
    int run;
    int rows;
    Index offset;  ///< Of the first row, among the mode's rows of factors.width.
    T* factor;
    double* values;
    double* residuals;
  };

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const AlsState<T>& state = then.state;
    const int run = index / then.parts;
    if (then.skips(run)) return;
    const int most = tile_rows(state);
    double* partial = then.partial(run, index % then.parts);
    double explained = 0;
    bool is_first = true;
    for (Index first = Index{index % then.parts} * most; first < rows();
         first += Index{then.parts} * most, is_first = false) {
      const Tile tile{run,
                      static_cast<int>(lesser<Index>(most, rows() - first)),
                      first * state.factors.width,
                      state.factors.row(then.mode, first),
                      team.scratch(),
                      team.scratch() + Index{most} * state.stride()};
      load(team, tile);
      if (!then.extrapolates) state.missing ? solve_each_alone(team, tile) : solve_together(team, tile);
      store(team, tile);
      if (then.is_last && !then.extrapolates) explained += explained_by(team, tile);
      add_gram(team, tile, partial, is_first);
    }
    if (then.is_last) team.once([&] { partial[state.matrix_size()] = explained; });
    if (finishes()) then.finish(team, run);
  }

  [[nodiscard]] LOCKSTEP_SHARED double product_at(const Tile& tile, int i, int column) const {
    return product[tile.offset + Index{i} * then.state.factors.width + column];
  }

  /// Nesterov's weight, which grows while extrapolating pays.
  LOCKSTEP_SHARED static double momentum(int streak) { return streak / (streak + 1.0); }

  template <class Team>
  LOCKSTEP_SHARED void load(Team& team, const Tile& tile) const {
    const AlsState<T>& state = then.state;
    const bool moves = then.extrapolates && (state.free_modes >> then.mode & 1) != 0;
    team.for_each(tile.rows, state.stride(), [&](int i, int r) {
      const int column = tile.run * state.rank + lesser(r, state.rank - 1);
      const T* own = tile.factor + Index{i} * state.factors.width + column;
      double value = *own;
      if (moves && r < state.rank) {
        T& saved = state.saved[own - state.factors.values];
        const AlsRun& run = state.runs[tile.run];
        const double before = saved;
        if (!run.rejected) saved = *own;
        value = run.rejected     ? before
                : run.streak > 0 ? value + momentum(run.streak) * (value - before)
                                 : value;
      }
      tile.values[i * state.stride() + r] = r < state.rank ? value : 0;
      if (!then.extrapolates)
        tile.residuals[i * state.stride() + r] =
            r < state.rank ? state.scale * product_at(tile, i, column) : 0;
    });
  }

  /// out += sign * in * matrix
  template <class Team>
  LOCKSTEP_SHARED void multiply_add(Team& team, int rows, const double* in, const double* matrix, double sign,
                                    double* out) const {
    const int stride = then.state.stride();
    const int rank = then.state.rank;
    team.for_each(rows, stride / strip, [&](int i, int across) {
      Strip sums{};
      LOCKSTEP_OVERLAP
      for (int a = 0; a < rank; ++a)
        sums.add(in[i * stride + a], Strip::at(matrix + a * stride + across * strip));
      Strip::at(out + i * stride + across * strip).add(sign, sums);
    });
  }

  template <class Team>
  LOCKSTEP_SHARED void solve_together(Team& team, const Tile& tile) const {
    const AlsState<T>& state = then.state;
    const double* normal = state.normals + Index{tile.run} * state.matrix_size();
    multiply_add(team, tile.rows, tile.values, normal, -1, tile.residuals);
    if (!state.nonnegative) {
      return multiply_add(team, tile.rows, tile.residuals,
                          state.inverses + Index{tile.run} * state.matrix_size(), 1, tile.values);
    }
    team.for_each(tile.rows, [&](int i) {
      descend(tile.values + i * state.stride(), tile.residuals + i * state.stride(),
              [&](int a, int b) { return normal[a * state.stride() + b]; });
    });
  }

  /// With missing entries each row has its own H. A row with no observed entry becomes zero.
  template <class Team>
  LOCKSTEP_SHARED void solve_each_alone(Team& team, const Tile& tile) const {
    const AlsState<T>& state = then.state;
    double* inverses = tile.residuals + Index{tile_rows(state)} * state.stride();
    team.for_each(tile.rows, [&](int i) {
      double* u = tile.values + i * state.stride();
      double* residual = tile.residuals + i * state.stride();
      const auto normal = [&](int a, int b) {
        return product_at(tile, i, state.pair_column(tile.run, a, b)) + (a == b ? state.ridge : 0);
      };
      double trace = 0;
      for (int a = 0; a < state.rank; ++a) trace += normal(a, a);
      for (int a = 0; a < state.rank; ++a) u[a] = trace > 0 ? u[a] : 0;
      for (int a = 0; a < state.rank; ++a) {
        for (int b = 0; b < state.rank; ++b) residual[a] -= normal(a, b) * u[b];
      }
      if (state.nonnegative) return descend(u, residual, normal);
      const SymmetricInverse inverse(inverses + Index{i} * SymmetricInverse::memory_size(state.rank),
                                     state.rank);
      SerialTeam alone;
      inverse.invert(alone, normal, state.least_pivot);
      for (int a = 0; a < state.rank; ++a) {
        for (int b = 0; b < state.rank; ++b) u[a] += inverse.at(a, b) * residual[b];
      }
    });
  }

  /// HALS: minimises over one coordinate after another, until a round gains a hundredth of what the first
  /// did.
  template <class Normal>
  LOCKSTEP_SHARED void descend(double* u, double* residual, const Normal& normal) const {
    double first_gain = 0;
    for (int round = 0; round < most_descents; ++round) {
      double gain = 0;
      for (int a = 0; a < then.state.rank; ++a) {
        const double curvature = normal(a, a);
        const double step = curvature > 0 ? greater(residual[a] / curvature, -u[a]) : 0;
        if (step == 0) continue;
        u[a] += step;
        gain += step * step * curvature;
        for (int b = 0; b < then.state.rank; ++b) residual[b] -= step * normal(a, b);
      }
      if (round == 0) first_gain = gain;
      if (gain <= first_gain / 100) break;
    }
  }

  /// The values are rounded first, so that the Gram matrix is that of the factor as stored.
  template <class Team>
  LOCKSTEP_SHARED void store(Team& team, const Tile& tile) const {
    const AlsState<T>& state = then.state;
    const bool clips = state.nonnegative && (state.free_modes >> then.mode & 1) != 0;
    team.for_each(tile.rows, state.rank, [&](int i, int r) {
      double& value = tile.values[i * state.stride() + r];
      const auto rounded = static_cast<T>(clips ? greater(value, 0.0) : value);
      value = tile.factor[Index{i} * state.factors.width + tile.run * state.rank + r] = rounded;
    });
    if (!state.missing) return;
    team.for_each(tile.rows, state.rank, [&](int i, int a) {
      const double* u = tile.values + i * state.stride();
      for (int b = 0; b <= a; ++b)
        tile.factor[Index{i} * state.factors.width + state.pair_column(tile.run, a, b)] =
            static_cast<T>(u[a] * u[b]);
    });
  }

  /// 2 u . m, less u H u where H is the row's own.
  template <class Team>
  LOCKSTEP_SHARED double explained_by(Team& team, const Tile& tile) const {
    const AlsState<T>& state = then.state;
    return team.sum(tile.rows * state.rank, [&](int item) {
      const int i = item / state.rank;
      const int a = item % state.rank;
      const double* u = tile.values + i * state.stride();
      double sum = 2 * state.scale * product_at(tile, i, tile.run * state.rank + a);
      for (int b = 0; state.missing && b < state.rank; ++b)
        sum -= product_at(tile, i, state.pair_column(tile.run, a, b)) * u[b];
      return sum * u[a];
    });
  }

  template <class Team>
  LOCKSTEP_SHARED void add_gram(Team& team, const Tile& tile, double* gram, bool is_first) const {
    const int stride = then.state.stride();
    team.for_each(then.state.rank, stride / strip, [&](int a, int across) {
      Strip& out = Strip::at(gram + a * stride + across * strip);
      Strip sums = is_first ? Strip{} : out;
      LOCKSTEP_OVERLAP
      for (int i = 0; i < tile.rows; ++i)
        sums.add(tile.values[i * stride + a], Strip::at(tile.values + i * stride + across * strip));
      out = sums;
    });
  }
};

}  // namespace lockstep::ops
