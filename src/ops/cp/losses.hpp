// The loss of a model's value m at an entry x.
#pragma once

#include "lockstep/cp/options.hpp"
#include "ops/math.hpp"

namespace lockstep::ops {

struct LossAndSlope {
  double loss;
  double slope;  ///< By m.
};

struct EntryLoss {
  /// Keeps logarithms and quotients finite where the model is 0.
  static constexpr double tiny = 1e-10;
  static constexpr double quarter_pi = 0.78539816339744830962;

  cp::Loss kind = cp::Loss::gaussian;
  double parameter = 1;      ///< Huber's delta, or the negative binomial's failures.
  bool of_the_mean = false;  ///< Gives (x - mean(m))^2 instead.

  template <cp::Loss Kind>
  [[nodiscard]] LOCKSTEP_SHARED LossAndSlope at(double x, double m) const {
    using cp::Loss;
    const double positive = greater(m, 0.0) + tiny;
    if constexpr (Kind == Loss::gaussian) {
      return {(m - x) * (m - x), 2 * (m - x)};
    } else if constexpr (Kind == Loss::poisson) {
      return {m - x * log(positive), 1 - x / positive};
    } else if constexpr (Kind == Loss::poisson_log) {
      const double rate = exp(m);
      return {rate - x * m, rate - x};
    } else if constexpr (Kind == Loss::bernoulli_logit) {
      return {softplus(m) - x * m, sigmoid(m) - x};
    } else if constexpr (Kind == Loss::gamma) {
      const double ratio = x / positive;
      return {ratio + log(positive), (1 - ratio) / positive};
    } else if constexpr (Kind == Loss::rayleigh) {
      const double square = quarter_pi * (x / positive) * (x / positive);
      return {2 * log(positive) + square, 2 * (1 - square) / positive};
    } else if constexpr (Kind == Loss::huber) {
      const double within = clamped(m - x, -parameter, parameter);
      return {within * (2 * (m - x) - within), 2 * within};
    } else {  // m is the odds of success: in one trial, or until `parameter` failures
      const double trials = Kind == Loss::bernoulli ? 1 : parameter + x;
      return {trials * log(1 + greater(m, 0.0)) - x * log(positive), trials / (1 + m) - x / positive};
    }
  }

  /// What the loss expects of an entry. The Rayleigh loss's m is already its mean.
  [[nodiscard]] LOCKSTEP_SHARED double mean(double m) const {
    using cp::Loss;
    if (kind == Loss::poisson_log) return exp(m);
    if (kind == Loss::bernoulli_logit) return sigmoid(m);
    if (kind == Loss::bernoulli) return m / (1 + m);
    return kind == Loss::negative_binomial ? parameter * m : m;
  }

  /// Calls visit(f), where f(x, m) is this loss with no branch on its kind, so that a loop over it
  /// vectorises.
  template <class Visit>
  LOCKSTEP_SHARED void with_formula(const Visit& visit) const {
    using cp::Loss;
    if (of_the_mean) return visit([&](double x, double m) { return at<Loss::gaussian>(x, mean(m)); });
    dispatch<Loss::gaussian, Loss::poisson, Loss::poisson_log, Loss::bernoulli, Loss::bernoulli_logit,
             Loss::gamma, Loss::rayleigh, Loss::negative_binomial, Loss::huber>(visit);
  }

 private:
  template <cp::Loss First, cp::Loss... Others, class Visit>
  LOCKSTEP_SHARED void dispatch(const Visit& visit) const {
    if (kind == First) return visit([&](double x, double m) { return at<First>(x, m); });
    if constexpr (sizeof...(Others) > 0) dispatch<Others...>(visit);
  }
};

}  // namespace lockstep::ops
