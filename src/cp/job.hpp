// What the two fitting methods take and give.
#pragma once

#include <algorithm>

#include "core/progress.hpp"
#include "cp/components.hpp"
#include "ops/cp/losses.hpp"

namespace lockstep::cp {

template <class T>
struct Job {
  Runtime& runtime;
  Operand<T>& x;
  const Options& options;
  ops::Modes free_modes;
  const Model* start;
  const ProgressReporter& progress;
};

/// How one start ended.
struct Outcome {
  Stack stack;
  double factor = 1;  ///< The model is the stack times this.
  std::vector<double> history{};
  StopReason stop_reason = StopReason::completed;
  bool rank_deficient = false;
};

using TakeOutcome = std::function<void(Outcome)>;

/// Each passes every start's outcome to `take`, in order, and stops early if it is cancelled.
template <class T>
void fit_least_squares(const Job<T>& job, const TakeOutcome& take);
template <class T>
void fit_generalised(const Job<T>& job, const TakeOutcome& take);

inline ops::EntryLoss entry_loss(const Options& options) {
  return {options.loss, options.loss == Loss::huber ? options.huber_delta : options.failures};
}

/// A fixed 1e-10 would swamp the model of a tensor with far more cells than entries, and leave it no
/// gradient.
inline double sparse_poisson_tiny(const TensorSummary& data) {
  return std::clamp(1e-6 * data.mean, 1e-30, ops::EntryLoss::tiny);
}

inline bool needs_positive_model(Loss loss) {
  return loss != Loss::gaussian && loss != Loss::poisson_log && loss != Loss::bernoulli_logit &&
         loss != Loss::huber;
}

}  // namespace lockstep::cp
