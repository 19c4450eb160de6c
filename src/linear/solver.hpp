#pragma once

#include "linear/directions.hpp"
#include "lockstep/report.hpp"

namespace lockstep::linear {

/// Minimises a loss plus a penalty. A step is one pass where its length needs no search, and otherwise two.
class Solver {
 public:
  Solver(Loss& loss, const Yardstick& yardstick)
      : loss_(loss), yardstick_(yardstick), directions_(loss, yardstick_) {}
  Solver(const Solver&) = delete;
  Solver& operator=(const Solver&) = delete;
  ~Solver() = default;

  /// Goes to a point, under a penalty that holds until another is given.
  void move_to(Vector point, const Penalty& penalty);
  /// Likewise, but goes on to the optimum of a sample where that saves passes and improves on `loss_there`.
  void move_near(const Vector& point, const Penalty& penalty, double loss_there);
  void set_penalty(const Penalty& penalty);
  /// Replaces what is known of the loss here, after a change to its rule.
  void restate(Evaluation evaluation);

  /// Converged means that the residual is within the tolerance.
  StopReason minimise(const Goal& goal);
  /// Moves along a step to near the best place. False where that does not help, and it has stayed.
  bool advance(const Vector& step, double flatness, double longest);

  /// After a minimisation: takes the exact Hessian here, for the steps of `polish`.
  const Hessian& fix_exact_hessian() { return directions_.fix_exact_hessian(here_); }
  bool polish();

  [[nodiscard]] const Position& here() const { return here_; }
  [[nodiscard]] double objective() const { return here_.loss.value + penalty_.value(here_.point); }
  /// The most that the objective can fall, if the ridge were all the curvature that there is.
  [[nodiscard]] double ridge_gap(const Vector& gradient) const {
    return (penalty_.l2 > 0).select(gradient.square() / penalty_.l2, 0.0).sum() / 2;
  }
  [[nodiscard]] Index steps() const { return steps_; }

 private:
  void arrive(Vector point, Evaluation evaluation);

  Loss& loss_;
  Yardstick yardstick_;
  Directions directions_;
  Penalty penalty_;

  Position here_;
  Index steps_ = 0;
};

}  // namespace lockstep::linear
