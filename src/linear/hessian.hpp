#pragma once

#include <optional>

#include "linear/gram.hpp"
#include "linear/loss.hpp"

namespace lockstep::linear {

/// How much of the data a Hessian reads.
struct Sampling {
  double rows = ops::infinity;  ///< They are drawn by their curvature. Infinity is all.
  bool rough = false;           ///< In float.

  [[nodiscard]] bool exact() const { return std::isinf(rows) && !rough; }
};

/// A loss's Hessian on some coordinates, or an estimate of it. On a multinomial loss's Basis::of_columns, it
/// is the mean of the classes' own blocks, and stands in for each.
class Hessian {
 public:
  Hessian(const Basis& basis, Coordinates coordinates)
      : basis_(basis), gram_(basis, std::move(coordinates)) {}

  [[nodiscard]] const Coordinates& coordinates() const { return gram_.coordinates(); }
  [[nodiscard]] const Gram& gram() const { return gram_; }
  [[nodiscard]] bool exact() const { return exact_; }

  /// At the loss's base, which was its latest trial and had this mean curvature.
  void measure(const Loss& loss, double curvature, const Sampling& sampling);

  /// Adds the ridge, and as little more as makes it positive definite. `unit` is an ordinary curvature.
  void factor(const Vector& l2, double unit);
  [[nodiscard]] const Cholesky& cholesky() const { return cholesky_.value(); }
  /// Of whole vectors. Other coordinates get 0.
  [[nodiscard]] Vector solve(const Vector& gradient) const;
  /// Without the ridge.
  [[nodiscard]] Eigen::MatrixXd to_host(double unit) const;

 private:
  const Basis& basis_;
  Gram gram_;
  std::optional<Cholesky> cholesky_;
  Vector repairs_;
  double jitter_ = 0;
  bool exact_ = false;
  Index rounds_ = 0;
};

}  // namespace lockstep::linear
