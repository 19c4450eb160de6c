// The state of several ALS fits that share their passes, and how a sweep is judged.
//
// The fits are of the tensor times `scale`, whose norm is near 1, so that no factor leaves the range of a
// float.
#pragma once

#include "ops/cp/factors.hpp"
#include "ops/symmetric_inverse.hpp"

namespace lockstep::ops {

enum class RunStatus : std::int32_t {
  active,
  unjudged,  ///< Its last sweep's error has yet to be measured entry by entry.
  converged,
  out_of_sweeps,
};

/// One start's fit.
struct AlsRun {
  RunStatus status = RunStatus::active;
  std::int32_t sweeps = 0;
  std::int32_t streak = 0;    ///< Extrapolations in a row that have paid.
  bool extrapolated = false;  ///< The sweep under way began from an extrapolation.
  bool rejected = false;  ///< The fit's iterate is the saved one, and it rests until the next extrapolation.
  bool measured = false;  ///< Its errors are too fine for the estimate, and are measured.
  Modes singular_modes = 0;  ///< Whose latest normal matrix was.
  double objective = infinity;
  double penalty = 0;  ///< The ridge's part of the objective.
  double model_squares = 0;
};

template <class T>
struct AlsState {
  static constexpr int history_size = 256;
  static constexpr double epsilon = std::numeric_limits<T>::epsilon();
  static constexpr double least_pivot = sizeof(T) == 4 ? 1e-6 : 1e-13;

  /// Each run's columns. With missing entries, each run's products of pairs of columns follow: the MTTKRP of
  /// the observed entries' indicator with those is each row's own normal matrix.
  Factors<T> factors;
  T* saved;
  int rank;
  int run_count;
  Modes free_modes;
  bool nonnegative;
  bool missing;
  double scale;
  double squared_norm;
  double ridge;
  double tolerance;
  int max_sweeps;

  AlsRun* runs;
  std::int32_t* sweeping;  ///< For each run: active and not rejected.
  std::int32_t* unjudged;
  double* history;  ///< [run][sweep % history_size]
  // Matrices are [rank][stride()], padded with zeros.
  double* grams;     ///< [run][mode]
  double* normals;   ///< [run], for the next mode to solve.
  double* inverses;  ///< [run]
  double* spills;    ///< [run], for an inverse that does not fit a team's scratch.

  [[nodiscard]] LOCKSTEP_SHARED int stride() const { return whole_strips(rank); }
  [[nodiscard]] LOCKSTEP_SHARED int matrix_size() const { return rank * stride(); }
  [[nodiscard]] LOCKSTEP_SHARED int pairs() const { return rank * (rank + 1) / 2; }
  [[nodiscard]] LOCKSTEP_SHARED int pair_column(int run, int a, int b) const {
    return run_count * rank + run * pairs() + greater(a, b) * (greater(a, b) + 1) / 2 + lesser(a, b);
  }
  [[nodiscard]] LOCKSTEP_SHARED double* gram(int run, int mode) const {
    return grams + Index{run * factors.shape.order + mode} * matrix_size();
  }
  /// Entry i of the elementwise product of the Gram matrices, but for one mode's.
  [[nodiscard]] LOCKSTEP_SHARED double gram_product(int run, int i, int skipped_mode = -1) const {
    double product = 1;
    LOCKSTEP_OVERLAP
    for (int mode = 0; mode < factors.shape.order; ++mode) {
      const double entry = gram(run, mode)[i];
      product *= mode != skipped_mode ? entry : 1;
    }
    return product;
  }

  LOCKSTEP_SHARED void store(int index, const AlsRun& run) const {
    runs[index] = run;
    sweeping[index] = run.status == RunStatus::active && !run.rejected ? 1 : 0;
    unjudged[index] = run.status == RunStatus::unjudged ? 1 : 0;
  }

  /// Ends a sweep on |X|^2 - 2 <X, M> + |M|^2, unless cancellation hides the error or its fall.
  LOCKSTEP_SHARED void judge_estimate(int index, AlsRun run, double squared_error) const {
    const double noise = 2 * epsilon * squared_norm;
    const double objective = squared_error + run.penalty;
    const bool hides_error = squared_error < 1000 * noise;
    const bool hides_fall = tolerance > 0 && std::abs(run.objective - objective) < noise &&
                            2 * tolerance * std::sqrt(objective * squared_norm) < noise;
    if (!run.measured && !hides_error && !hides_fall) return judge(index, run, objective, true);
    run.status = RunStatus::unjudged;
    store(index, run);
  }

  /// A fall counts only if it is `comparable`: both objectives were found in the same way.
  LOCKSTEP_SHARED void judge(int index, AlsRun run, double objective, bool comparable) const {
    const auto relative = [&](double value) { return std::sqrt(greater(value, 0.0) / squared_norm); };
    const bool stalls =
        comparable && tolerance > 0 && relative(run.objective) - relative(objective) < tolerance;
    run.rejected =
        run.extrapolated && !(objective <= run.objective + (comparable ? 0 : 2 * epsilon * squared_norm));
    if (!run.rejected) run.objective = objective;
    if (run.rejected || stalls) run.streak = 0;
    history[index * history_size + run.sweeps % history_size] = relative(run.objective);
    ++run.sweeps;
    run.status = stalls && !run.extrapolated ? RunStatus::converged
                 : run.sweeps == max_sweeps  ? RunStatus::out_of_sweeps
                                             : RunStatus::active;
    run.extrapolated = false;
    store(index, run);
  }
};

/// Judges a run on the partial sums of a comparison with the tensor.
template <class T>
struct JudgeMeasured {
  AlsState<T> state;
  int index;
  const double* partial_sums;
  int count;
  bool sparse;

  [[nodiscard]] LOCKSTEP_SHARED static int teams() { return 1; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return count; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int /*team*/) const {
    if (state.unjudged[index] == 0) return;
    const double sum = team.sum(count, [&](int i) { return partial_sums[i]; });
    team.once([&] {
      AlsRun run = state.runs[index];
      const bool comparable = run.measured;
      run.measured = true;
      state.judge(index, run,
                  sum * state.scale * state.scale + (sparse ? run.model_squares : 0) + run.penalty,
                  comparable);
    });
  }
};

}  // namespace lockstep::ops
