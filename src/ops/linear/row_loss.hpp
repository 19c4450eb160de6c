// The loss of a row as a function of its margins, which is all that sets one linear model apart from another.
#pragma once

#include "ops/linear/labels.hpp"
#include "ops/linear/likelihood.hpp"

namespace lockstep::ops {

/// Every loss of an SVM. With r = label - margin, it is the largest value over a multiplier b of
///
///   b r - epsilon |b| - smoothing (b - anchor)^2 / 2.
///
/// |b| is at most `bound`, and in classification b has the sign of the label, which is 1 or -1. A bound of 1
/// gives the hinge as the smoothing goes to 0. No bound, no anchor and a smoothing of 1/2 give its square.
struct HingeLoss {
  double epsilon = 0;
  double smoothing = 1;
  double bound = 1;
  bool classifies = true;

  [[nodiscard]] LOCKSTEP_SHARED bool squared() const { return bound > 1; }

  /// The sign that the multiplier must have, or 0 for either.
  [[nodiscard]] LOCKSTEP_SHARED double side(double label) const {
    return label * static_cast<double>(classifies);
  }
  [[nodiscard]] LOCKSTEP_SHARED double lowest(double label) const { return side(label) > 0 ? 0 : -bound; }
  [[nodiscard]] LOCKSTEP_SHARED double highest(double label) const { return side(label) < 0 ? 0 : bound; }

  /// The best multiplier, if it had no bounds.
  [[nodiscard]] LOCKSTEP_SHARED double unbounded(double residual, double anchor) const {
    const double pushed = residual + smoothing * anchor;
    return (pushed - clamped(pushed, -epsilon, epsilon)) * (1 / smoothing);
  }

  LOCKSTEP_SHARED LossTerm operator()(double label, double margin, double anchor) const {
    const double residual = label - margin;
    const double wanted = unbounded(residual, anchor);
    const double b = clamped(wanted, lowest(label), highest(label));
    return {b * residual - epsilon * std::abs(b) - 0.5 * smoothing * (b - anchor) * (b - anchor), -b,
            (b == wanted ? b : 0) != 0 ? 1 / smoothing : 0};
  }
};

/// Sums over rows, each times its weight.
struct RowSums {
  static constexpr int size = 4;
  double slope =
      0;  ///< First, since it is the gradient for the column of ones, which follows the dense ones.
  double value = 0;
  double curvature = 0;
  double slope_size = 0;

  LOCKSTEP_SHARED void add(const LossTerm& term) {
    merge({term.slope, term.value, term.curvature, std::abs(term.slope)});
  }
  LOCKSTEP_SHARED void merge(const RowSums& other) {
    slope += other.slope;
    value += other.value;
    curvature += other.curvature;
    slope_size += other.slope_size;
  }
};

/// A row of weight 0 counts for nothing, even where its loss is infinite.
LOCKSTEP_SHARED LossTerm weighted(const LossTerm& term, double weight) {
  const auto times = [weight](double value) { return weight * (weight != 0 ? value : 0); };
  return {times(term.value), times(term.slope), times(term.curvature)};
}

/// p_k = exp(margin_k - largest) / sum, for the margins that margin(k) gives.
struct ClassOdds {
  double largest;
  double sum = 0;

  template <class Margin>
  LOCKSTEP_SHARED ClassOdds(int classes, const Margin& margin) : largest(margin(0)) {
    for (int k = 1; k < classes; ++k) largest = greater(largest, margin(k));
    for (int k = 0; k < classes; ++k) sum += exp(margin(k) - largest);
  }
  [[nodiscard]] LOCKSTEP_SHARED double probability(double margin) const {
    return exp(margin - largest) / sum;
  }
  [[nodiscard]] LOCKSTEP_SHARED double loss(double margin) const { return log(sum) + (largest - margin); }
};

/// Margins leave out the offsets, which the loss adds.
struct RowLoss {
  Labelled y;
  int outputs = 1;  ///< More than 1 for the multinomial loss, which has operations of its own.
  Likelihood likelihood{};
  bool expected = false;  ///< Whether the curvature must be Fisher's.
  bool is_hinge = false;
  HingeLoss hinge{};
  const double* anchors = nullptr;  ///< Null for all 0.

  [[nodiscard]] LOCKSTEP_SHARED double anchor(Index row) const {
    return anchors != nullptr ? anchors[row] : 0;
  }

  [[nodiscard]] LOCKSTEP_SHARED bool is_quadratic() const {
    return !is_hinge && likelihood.family == glm::Family::gaussian && likelihood.link == glm::Link::identity;
  }

  /// Calls f with the formula, so that a loop inside f has no branch on the model.
  template <class F>
  [[nodiscard]] LOCKSTEP_SHARED auto visit(const F& f) const {
    if (is_hinge) return f(hinge);
    if (is_quadratic()) return f(SquaresLoss{});
    if (likelihood.link == glm::Link::logit) return f(LogisticLoss{});
    if (likelihood.link == glm::Link::log && likelihood.power >= 1)
      return f(PowerLogLoss{likelihood.power, expected || likelihood.power > 2});
    return f(likelihood);
  }

  [[nodiscard]] LOCKSTEP_SHARED LossTerm unweighted(Index row, double margin) const {
    return visit(
        [&](const auto& formula) { return formula(y.labels[row], margin + y.offset(row), anchor(row)); });
  }
  [[nodiscard]] LOCKSTEP_SHARED LossTerm at(Index row, double margin) const {
    return weighted(unweighted(row, margin), y.weight(row));
  }
};

}  // namespace lockstep::ops
