#pragma once

#include "linear/monitor.hpp"
#include "linear/solver.hpp"
#include "lockstep/svm/options.hpp"
#include "ops/linear/hinge.hpp"

namespace lockstep::svm {

/// An objective, and how far it can be above the optimum. Both are divided by c and the sum of the weights.
struct Certificate {
  double objective = 0;
  double gap = ops::infinity;
  double slack =
      0;  ///< The share of the gap that better multipliers would remove. The rest is the gradient's.

  double multiplier = 1;  ///< The typical size of one that is not 0.

  [[nodiscard]] double relative_gap() const { return gap == 0 ? 0 : gap / objective; }
};

/// One linear machine: two classes, or a regression.
///
/// The hinge is solved by the proximal method on its dual. Each round minimises a hinge that is smoothed
/// about the multipliers of the last, by Newton's method on the rows near the margin alone, and then checks
/// all rows in one pass.
class Machine {
 public:
  /// `positive` is the class to tell from the rest, or -1 to regress.
  Machine(const linear::Training& training, const linear::Basis& basis, const Options& options, int positive,
          linear::Monitor& monitor);

  /// `may_sweep` says that every column with values is free, as coordinate descent assumes.
  StopReason solve(bool may_sweep);

  [[nodiscard]] const linear::Vector& point() const { return solver_.here().point; }
  [[nodiscard]] const Certificate& certificate() const { return certificate_; }

 private:
  /// A smoothing so large that each multiplier is its anchor.
  static constexpr double frozen = 1e150;

  [[nodiscard]] bool squared() const { return loss_.rule.hinge.squared(); }
  [[nodiscard]] Index steps_left() const { return max_steps_ - steps_; }
  bool step();
  /// Measures the gap at the solver's point. It is a proof only where `balanced`, or there is no free
  /// intercept.
  Certificate measure(bool balanced);
  /// Sets the certificate, and says whether it is a proof within the tolerance.
  bool proves_optimum();

  StopReason solve_squared();
  StopReason solve_hinge();
  /// Minimises over the rows within `reach` of the smoothed hinge, with the others' slopes as they are.
  /// First, where `smoothing` is not 0, it moves the anchors and takes that smoothing.
  StopReason solve_band(double smoothing, double& reach, double share);
  /// Coordinate descent on the dual. Unless that converges, it leaves a start for the other methods.
  StopReason sweep(Index most_passes);
  ops::SweepDual first_sweep(Arena& arena);

  const linear::Training& training_;
  const Options& options_;
  linear::Monitor& monitor_;
  Array<double> signs_;
  Array<double> anchors_;
  double unit_;  ///< A typical residual at the start.
  linear::Loss loss_;
  linear::Penalty penalty_;
  linear::Yardstick yardstick_;
  linear::Solver solver_;
  Certificate certificate_;
  Index steps_ = 0;
  Index max_steps_;
};

}  // namespace lockstep::svm
