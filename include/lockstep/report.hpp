#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

struct Score {
  std::string name;  ///< "auc"; during a fit "valid.auc", and "valid2.auc" for a second set.
  double value = 0;
};

struct Progress {
  Index step = 0;      ///< Steps finished in this call; 0 while the data is being prepared.
  Index steps = 0;     ///< The most that it will take.
  double seconds = 0;  ///< Since the call began.
  std::span<const Score> scores;
};

/// Called on the fitting thread as steps finish. Returning false cancels: the fit returns the model so far.
using ProgressCallback = std::function<bool(const Progress&)>;

/// A fit that has a test of convergence is `completed` if it ran out of steps first, and `stalled` if it
/// could get no nearer.
enum class StopReason { completed, early_stopping, cancelled, converged, stalled };

/// A score's value after each step.
struct Curve {
  std::string name;
  std::vector<double> values;
};

/// How a fit went. It is saved with the model, so it says nothing of the device or the time.
struct FitReport {
  StopReason stop_reason = StopReason::completed;
  Index rows = 0;
  Index steps = 0;  ///< Steps taken, those that early stopping dropped included.
  std::vector<Curve> history;
  std::vector<std::string> warnings;
};

}  // namespace lockstep
