#pragma once

#include <deque>

#include "linear/costs.hpp"
#include "linear/hessian.hpp"
#include "linear/lasso.hpp"

namespace lockstep::linear {

/// What a minimisation is for.
struct Goal {
  double tolerance;
  Index max_steps;
  std::function<bool(double residual)> on_step{};  ///< Cancels by returning false.
  bool kinked = false;  ///< Whether few rows have curvature, and those change with each step.
  double repeats = 1;   ///< How many such problems are to come, which a Hessian would serve too.
};

/// Where a minimisation stands.
struct Position {
  Vector point;
  Evaluation loss;
  Vector gradient;     ///< Of all but the lasso, and 0 where a coordinate is held.
  Vector test_scales;  ///< Turn gradients into violations.
  Vector violations;   ///< What the tolerance bounds.
  double residual = ops::infinity;
};

/// Proposes steps from the best model of the curvature that repays its cost: L-BFGS from a diagonal, L-BFGS
/// from the Hessian of a sample, or Newton's method. Under a lasso those become orthant-wise L-BFGS and
/// proximal Newton.
class Directions {
 public:
  Directions(const Loss& loss, const Yardstick& yardstick)
      : loss_(loss), yardstick_(yardstick), costs_(loss.basis, loss.rows.count) {}

  /// Starts on another penalty, which must outlast the proposals. The Hessian is kept.
  void begin(const Penalty& penalty, const Goal& goal);
  Vector propose(const Position& here);
  /// Learns from a step, over which the loss's gradient changed so.
  void learn(const Vector& step, const Vector& change);
  /// After a proposal that failed, prepares a better one. False where there is none.
  bool retreat();

  /// Takes the exact Hessian on all free coordinates here, and keeps it until this is called again.
  const Hessian& fix_exact_hessian(const Position& here);
  /// The change in the loss's gradient over a step, where the Hessian gives that exactly and no pass is
  /// needed.
  [[nodiscard]] std::optional<Vector> exact_change(const Vector& step) const;
  [[nodiscard]] bool has_hessian() const { return hessian_.has_value(); }

 private:
  struct Pair {
    Vector step;
    Vector change;
    double curvature;
  };

  void review_hessian(const Position& here);
  void review_shared_block(const Position& here);
  void measure(const Position& here, const Coordinates& coordinates, const Sampling& sampling);
  [[nodiscard]] Sampling next_sampling(const Coordinates& coordinates) const;
  [[nodiscard]] double price(const Coordinates& coordinates, const Sampling& sampling) const;
  [[nodiscard]] bool repays(const Position& here, const Coordinates& coordinates,
                            const Sampling& sampling) const;
  [[nodiscard]] Coordinates working_set(const Position& here) const;

  [[nodiscard]] Vector quasi_newton(const Position& here, Vector gradient);
  void make_conjugate(Pair& pair) const;
  [[nodiscard]] Vector orthant_wise(const Position& here);
  /// Divides by the best stand-in for the Hessian: the classes' shared block, or else the diagonal.
  [[nodiscard]] Vector divide_roughly(const Position& here, Vector gradient) const;
  [[nodiscard]] Vector proximal_newton(const Position& here);

  const Loss& loss_;
  const Yardstick& yardstick_;
  Costs costs_;
  const Penalty* penalty_ = nullptr;
  Goal goal_{};
  std::optional<Hessian> hessian_;
  std::optional<Basis> columns_;
  std::optional<Hessian> shared_block_;
  bool factored_ = false;
  bool fixed_ = false;
  bool must_measure_ = false;
  std::optional<LassoModel> lasso_;
  std::deque<Pair> memory_;
  /// Where terms outnumber rows, the ridge beyond which a column is not scaled by its spread. Otherwise
  /// infinite.
  double scaled_ridge_ = ops::infinity;
  double latest_share_ = 0;        ///< Of the newest pair, in the latest proposal.
  int measured_ = 0;               ///< Hessians for this penalty.
  double unpaid_steps_ = 0;        ///< Steps since the latest Hessian, for any penalty.
  std::vector<double> residuals_;  ///< Before each of those for this penalty.
};

}  // namespace lockstep::linear
