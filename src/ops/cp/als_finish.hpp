#pragma once

#include "ops/cp/als_state.hpp"

namespace lockstep::ops {

/// What follows a change to one mode's rows, for each run: its Gram matrix, the sweep's verdict if it ends
/// here, and the inverse for the next mode.
template <class T>
struct FinishMode {
  static constexpr int cost = 20;
  AlsState<T> state;
  int mode;
  bool extrapolates;  ///< The rows were extrapolated, and not solved for.
  bool is_last;       ///< Of the sweep, or of the extrapolation.
  int next_mode;      ///< -1 where no solve follows.
  int parts;
  double* partials;  ///< [run][part]: a Gram matrix, and then what the rows explain of |X|^2.

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return state.run_count; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return state.matrix_size(); }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const {
    return SymmetricInverse::memory_size(state.rank);
  }

  [[nodiscard]] LOCKSTEP_SHARED double* partial(int run, int part) const {
    return partials + Index{run * parts + part} * partial_size(state);
  }
  LOCKSTEP_SHARED static int partial_size(const AlsState<T>& state) { return state.matrix_size() + strip; }
  /// Whether the parts are too many for one team to add, so that SumGrams runs first.
  [[nodiscard]] LOCKSTEP_SHARED bool sums_apart() const {
    return parts > 1 && parts * state.matrix_size() > 8192;
  }

  LOCKSTEP_SHARED void sum_gram(int run, int i) const {
    double sum = 0;
    LOCKSTEP_OVERLAP
    for (int part = 0; part < parts; ++part) sum += partial(run, part)[i];
    state.gram(run, mode)[i] = sum;
  }
  [[nodiscard]] LOCKSTEP_SHARED bool skips(int run) const {
    return extrapolates ? state.runs[run].status != RunStatus::active : state.sweeping[run] == 0;
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int run) const {
    if (!skips(run)) finish(team, run);
  }

  template <class Team>
  LOCKSTEP_SHARED void finish(Team& team, int run) const {
    if (!sums_apart()) team.for_each(state.matrix_size(), [&](int i) { sum_gram(run, i); });
    if (next_mode >= 0 && !state.missing) prepare_solve(team, run);
    if (is_last) extrapolates ? end_extrapolation(team, run) : end_sweep(team, run);
  }

  /// H = the elementwise product of the other modes' Gram matrices + ridge I
  template <class Team>
  LOCKSTEP_SHARED void prepare_solve(Team& team, int run) const {
    const int stride = state.stride();
    double* normal = state.normals + Index{run} * state.matrix_size();
    team.for_each(state.rank, stride / strip, [&](int a, int across) {
      const int first = a * stride + across * strip;
      Strip entries;
      LOCKSTEP_UNROLL
      for (int j = 0; j < strip; ++j)
        entries.values[j] =
            state.gram_product(run, first + j, next_mode) + (a == across * strip + j ? state.ridge : 0);
      Strip::at(normal + first) = entries;
    });
    if (state.nonnegative) return;
    // Two calls, so that the GPU's compiler knows which memory each one uses.
    if (team.has_scratch()) return invert(team, run, team.scratch());
    invert(team, run, state.spills + run * scratch_size());
  }

  template <class Team>
  LOCKSTEP_SHARED void invert(Team& team, int run, double* memory) const {
    const int stride = state.stride();
    const double* normal = state.normals + Index{run} * state.matrix_size();
    const SymmetricInverse inverse(memory, state.rank);
    const bool regular = inverse.invert(
        team, [&](int a, int b) { return normal[a * stride + b]; }, state.least_pivot);
    team.for_each(state.rank, stride, [&](int a, int b) {
      state.inverses[Index{run} * state.matrix_size() + a * stride + b] =
          b < state.rank ? inverse.at(a, b) : 0;
      Modes& singular = state.runs[run].singular_modes;
      if (a + b == 0)
        singular = regular ? singular & ~(Modes{1} << next_mode) : singular | Modes{1} << next_mode;
    });
  }

  template <class Team>
  LOCKSTEP_SHARED void end_extrapolation(Team& team, int index) const {
    team.once([&] {
      AlsRun run = state.runs[index];
      run.extrapolated = !run.rejected && run.streak > 0;
      run.rejected = false;
      ++run.streak;
      state.store(index, run);
    });
  }

  template <class Team>
  LOCKSTEP_SHARED void end_sweep(Team& team, int index) const {
    const double model_squares =
        state.missing ? 0
                      : team.sum(state.matrix_size(), [&](int i) { return state.gram_product(index, i); });
    const double explained =
        team.sum(parts, [&](int part) { return partial(index, part)[state.matrix_size()]; });
    const double squares =
        state.ridge == 0 ? 0 : team.sum(state.factors.shape.order * state.rank, [&](int i) {
          const int own_mode = i / state.rank;
          return (state.free_modes >> own_mode & 1) != 0
                     ? state.gram(index, own_mode)[i % state.rank * (state.stride() + 1)]
                     : 0;
        });
    team.once([&] {
      AlsRun run = state.runs[index];
      run.penalty = state.ridge * squares;
      run.model_squares = model_squares;
      state.judge_estimate(index, run, state.squared_norm - explained + model_squares);
    });
  }
};

template <class T>
struct SumGrams {
  static constexpr int cost = 50;
  FinishMode<T> of;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const {
    return Index{of.state.run_count} * of.state.matrix_size();
  }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const int run = static_cast<int>(i) / of.state.matrix_size();
    if (!of.skips(run)) of.sum_gram(run, static_cast<int>(i) % of.state.matrix_size());
  }
};

}  // namespace lockstep::ops
