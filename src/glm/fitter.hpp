#pragma once

#include "linear/monitor.hpp"
#include "linear/solver.hpp"
#include "lockstep/glm/model.hpp"

namespace lockstep::glm {

/// What all the fits of one call share.
struct Problem {
  const linear::Training& training;
  const linear::Basis& basis;
  const Options& options;
  linear::Monitor& monitor;

  [[nodiscard]] linear::Penalty penalty(double l1, double l2) const;
  /// A multinomial model's intercepts add up to 0, unless its first class is the reference.
  [[nodiscard]] Matrix<double> coefficients(const linear::Vector& point, bool penalised) const;
};

/// The model with no inputs.
struct NullFit {
  linear::Vector point;  ///< In the problem's basis.
  double value;          ///< Of the mean loss.
  double deviance;
  linear::Yardstick yardstick;

  NullFit(const Problem& problem, const ops::RowLoss& rule, const ops::RowSet& rows,
          const ops::LabelSummary& summary);
};

/// Fits some of the rows, under one penalty after another.
class Fitter {
 public:
  Fitter(const Problem& problem, const ops::RowSet& rows, const ops::LabelSummary& summary);

  /// From the null model, or from `given` unless that is empty or out of the link's range.
  void start(const linear::Penalty& penalty, const linear::Vector& given = {});
  /// `repeats` is as in linear::Goal. A negative binomial's theta is fitted too, unless the options fix it.
  StopReason solve(const linear::Penalty& penalty, double repeats = 1);

  [[nodiscard]] linear::Loss& loss() { return loss_; }
  [[nodiscard]] linear::Solver& solver() { return solver_; }
  [[nodiscard]] const NullFit& null() const { return null_; }
  [[nodiscard]] double deviance() const;
  [[nodiscard]] bool theta_is_unbounded() const;

 private:
  [[nodiscard]] linear::Vector point_in_range();
  [[nodiscard]] double best_theta() const;
  /// The options' tolerance, or a smaller one where the fit so far shows that to be too loose.
  [[nodiscard]] double fitting_tolerance(const linear::Penalty& penalty) const;

  const Problem& problem_;
  ops::LabelSummary summary_;
  linear::Loss loss_;
  NullFit null_;
  linear::Solver solver_;
};

}  // namespace lockstep::glm
