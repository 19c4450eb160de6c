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
  int tile_rows;

  LOCKSTEP_SHARED static int row_doubles(const AlsState<T>& state) {
    return 2 * state.stride() + (state.missing ? SymmetricInverse::memory_size(state.rank) : 0);
  }
  /// Sets the tiles, and the parts of `then`. A GPU spreads a mode over many teams, unless one would soon be
  /// done.
  static UpdateRows over(FinishMode<T> then, const T* product, bool on_gpu) {
    const Index rows = then.state.factors.shape.sizes[then.mode];
    const int stride = then.state.stride();
    Index tile_rows = clamped(scratch_budget / row_doubles(then.state), 1, 128);
    if (on_gpu && rows * stride > 1024)
      tile_rows = lesser(tile_rows, greater<Index>(greater(512 / stride, 8), rows / most_parts));
    then.parts =
        static_cast<int>(lesser<Index>(divide_up(rows, tile_rows), on_gpu ? most_parts : most_parts / 8));
    return {then, product, static_cast<int>(tile_rows)};
  }

  [[nodiscard]] LOCKSTEP_SHARED Index rows() const { return then.state.factors.shape.sizes[then.mode]; }
  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return then.state.run_count * then.parts; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const {
    return static_cast<int>(greater<Index>(lesser<Index>(rows(), tile_rows), then.state.rank) *
                            then.state.stride());
  }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const {
    const Index own = Index{tile_rows} * row_doubles(then.state);
    return finishes() ? greater(own, then.scratch_size()) : own;
  }
  [[nodiscard]] LOCKSTEP_SHARED bool finishes() const {
    return then.parts == 1 && then.scratch_size() <= scratch_budget;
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
    double* partial = then.partial(run, index % then.parts);
    double explained = 0;
    bool is_first = true;
    for (Index first = Index{index % then.parts} * tile_rows; first < rows();
         first += Index{then.parts} * tile_rows, is_first = false) {
      const Tile tile{run,
                      static_cast<int>(lesser<Index>(tile_rows, rows() - first)),
                      first * state.factors.width,
                      state.factors.row(then.mode, first),
                      team.scratch(),
                      team.scratch() + Index{tile_rows} * state.stride()};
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

  /// out[i] = (out[i] if it `keeps`) + sign * sum over k of left(i, k) * right[k], for rows of `stride`.
  template <class Team, class Left>
  LOCKSTEP_SHARED void multiply(Team& team, int rows, int terms, const Left& left, const double* right,
                                double sign, double* out, bool keeps = true) const {
    constexpr int block = Team::independent_sums;
    const int stride = then.state.stride();
    team.for_each(stride / strip * ((rows + block - 1) / block), [&](int item) {
      const int column = item % (stride / strip) * strip;
      const int first = item / (stride / strip) * block;
      std::array<Strip, block> sums{};
      LOCKSTEP_OVERLAP
      for (int k = 0; k < terms; ++k) {
        const Strip factor = Strip::at(right + k * stride + column);
        LOCKSTEP_UNROLL
        for (int i = 0; i < block; ++i) sums[i].add(left(lesser(first + i, rows - 1), k), factor);
      }
      LOCKSTEP_UNROLL
      for (int i = 0; i < block; ++i) {
        if (first + i >= rows) break;
        Strip& result = Strip::at(out + (first + i) * stride + column);
        if (!keeps) result = Strip{};
        result.add(sign, sums[i]);
      }
    });
  }

  /// out += sign * in * matrix
  template <class Team>
  LOCKSTEP_SHARED void multiply_add(Team& team, int rows, const double* in, const double* matrix, double sign,
                                    double* out) const {
    multiply(
        team, rows, then.state.rank,
        [in, stride = then.state.stride()](int i, int k) { return in[i * stride + k]; }, matrix, sign, out);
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
    double* inverses = tile.residuals + Index{tile_rows} * state.stride();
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
    const auto transposed = [values = tile.values, stride = then.state.stride()](int a, int i) {
      return values[i * stride + a];
    };
    multiply(team, then.state.rank, tile.rows, transposed, tile.values, 1, gram, !is_first);
  }
};

}  // namespace lockstep::ops
