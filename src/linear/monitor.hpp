#pragma once

#include "core/progress.hpp"
#include "core/text.hpp"

namespace lockstep::linear {

/// Counts a fit's steps in its report, keeps the history of one score, and tells the caller.
class Monitor {
 public:
  Monitor(const ProgressReporter& progress, FitReport& report, std::string score)
      : progress_(progress), report_(report) {
    report.history = {{std::move(score), {}}};
  }

  /// False if the caller cancels, and from then on.
  bool step(double value) {
    Curve& curve = report_.history[0];
    curve.values.push_back(value);
    const Score score{curve.name, value};
    cancelled_ = cancelled_ || !progress_.continues(++report_.steps, {&score, 1});
    return !cancelled_;
  }

  /// Corrects the latest step's value, once that is better known.
  void amend(double value) {
    if (std::vector<double>& values = report_.history[0].values; !values.empty()) values.back() = value;
  }

  /// A fit of several problems has converged only if they all have. `what` names this one.
  void finish(StopReason reason, const std::string& what) {
    if (reason == StopReason::converged ||
        (report_.stop_reason != StopReason::converged && reason != StopReason::cancelled))
      return;
    report_.stop_reason = reason;
    if (reason == StopReason::completed)
      report_.warnings.push_back(concat(what, " did not converge within max_iterations"));
    if (reason == StopReason::stalled)
      report_.warnings.push_back(concat(what, " did not converge: no step gets it nearer"));
  }

  [[nodiscard]] bool cancelled() const { return cancelled_; }

 private:
  const ProgressReporter& progress_;
  FitReport& report_;
  bool cancelled_ = false;
};

}  // namespace lockstep::linear
