// Half of a GLM's deviance as a function of a row's margin, less the part that depends on the label alone.
#pragma once

#include "lockstep/glm/family.hpp"
#include "ops/math.hpp"

namespace lockstep::ops {

/// A loss, and its first two derivatives in the margin. The curvature is never negative.
struct LossTerm {
  double value = 0;
  double slope = 0;
  double curvature = 0;
};

// The commonest models have formulas of their own, with no branches, which a CPU vectorises.

struct SquaresLoss {
  LOCKSTEP_SHARED LossTerm operator()(double label, double margin, double /*multiplier*/) const {
    return {0.5 * (margin - label) * (margin - label), margin - label, 1};
  }
};

struct LogisticLoss {
  LOCKSTEP_SHARED LossTerm operator()(double label, double margin, double /*multiplier*/) const {
    // With e = exp(-|margin|), the likelier class has probability 1 / (1 + e), and `against` is the other's
    // label.
    const double e = exp(-std::abs(margin));
    const double sum = 1 + e;
    const double likelier = 1 / sum;
    const double against = margin < 0 ? label : 1 - label;
    const double log_sum = log(sum) + (e - (sum - 1)) * likelier;  // puts back what the addition rounded off
    const double excess = against - e * likelier;
    return {against * std::abs(margin) + log_sum, margin < 0 ? -excess : excess, e * likelier * likelier};
  }
};

/// A log link, and a variance of mean^power.
class PowerLogLoss {
 public:
  /// `expected` asks for Fisher's curvature, and not the observed one, which is positive only up to power 2.
  LOCKSTEP_SHARED PowerLogLoss(double power, bool expected)
      : power_(power),
        observed_(expected ? 0 : power - 1),
        poisson_(power == 1 ? 1 : 0),
        gamma_(power == 2 ? 1 : 0),
        of_pull_(power == 1 ? 0 : 1 / (1 - power)),
        of_push_(power == 2 ? 0 : 1 / (2 - power)) {}

  LOCKSTEP_SHARED LossTerm operator()(double label, double margin, double /*multiplier*/) const {
    const double pull = label * exp((1 - power_) * margin);
    const double push = exp((2 - power_) * margin);
    return {push * of_push_ - pull * of_pull_ + (gamma_ - poisson_ * label) * margin, push - pull,
            (1 - observed_) * push + observed_ * pull};
  }

 private:
  double power_;
  double observed_;
  double poisson_;
  double gamma_;
  double of_pull_;
  double of_push_;
};

/// A mean, and its derivative in the margin.
struct Mean {
  double value;
  double slope;
};

/// The logarithm of a probability, and the size of that logarithm's derivative.
struct Tail {
  double log;
  double hazard;
};

LOCKSTEP_SHARED Tail normal_below(double z) {
  const double log_density = -0.5 * (z * z + log_two_pi);
  if (z > -30) {
    const double probability = 0.5 * std::erfc(-z * 0.70710678118654752440);
    return {std::log(probability), std::exp(log_density) / probability};
  }
  const double s = 1 / (z * z);
  const double hazard = -z / (1 - s * (1 - 3 * s * (1 - 5 * s * (1 - 7 * s * (1 - 9 * s)))));
  return {log_density - std::log(hazard), hazard};
}

/// NaN where the margin is outside the link's range.
LOCKSTEP_SHARED Mean mean_at(glm::Link link, double margin) {
  using enum glm::Link;
  if (link == log) return {std::exp(margin), std::exp(margin)};
  if (link == logit) return {sigmoid(margin), sigmoid(margin) * sigmoid(-margin)};
  if (link == probit)
    return {0.5 * std::erfc(-margin * 0.70710678118654752440),
            std::exp(-0.5 * (margin * margin + log_two_pi))};
  if (link == cloglog) return {-std::expm1(-std::exp(margin)), std::exp(margin - std::exp(margin))};
  if (link == inverse) return {1 / margin, -1 / (margin * margin)};
  if (link == inverse_squared) return {1 / std::sqrt(margin), -0.5 / (margin * std::sqrt(margin))};
  if (link == sqrt) return {margin >= 0 ? margin * margin : not_a_number, 2 * margin};
  return {margin, 1};
}

/// The link itself, for any but probit and cloglog, which it approximates by the logit.
LOCKSTEP_SHARED double margin_near(glm::Link link, double mean) {
  using enum glm::Link;
  if (link == identity) return mean;
  if (link == log) return std::log(mean);
  if (link == inverse) return 1 / mean;
  if (link == inverse_squared) return 1 / (mean * mean);
  if (link == sqrt) return std::sqrt(mean);
  return std::log(mean / (1 - mean)) / (link == probit ? 2 : 1);
}

/// Any family but the multinomial under any link, with Fisher's curvature. It is infinite where the mean is
/// out of the family's range.
struct Likelihood {
  glm::Family family = glm::Family::gaussian;
  glm::Link link = glm::Link::identity;
  double power = 0;  ///< Of the mean in the variance, for the families that have one.
  double theta = 0;

  [[nodiscard]] LOCKSTEP_SHARED double variance(double mean) const {
    if (family == glm::Family::binomial) return mean * (1 - mean);
    if (family == glm::Family::negative_binomial) return mean + mean * mean / theta;
    return power == 0 ? 1 : std::pow(mean, power);
  }

  [[nodiscard]] LOCKSTEP_SHARED double at_mean(double label, double mean) const {
    const auto times_log = [](double a, double b) { return a != 0 ? a * std::log(b) : 0; };
    if (family == glm::Family::binomial) return -times_log(label, mean) - times_log(1 - label, 1 - mean);
    if (family == glm::Family::negative_binomial)
      return (label + theta) * std::log1p(mean / theta) - times_log(label, mean);
    if (power == 0) return 0.5 * (label - mean) * (label - mean);
    if (power == 1) return mean - times_log(label, mean);
    if (power == 2) return label / mean + std::log(mean);
    return std::pow(mean, 2 - power) / (2 - power) -
           (label != 0 ? label * std::pow(mean, 1 - power) / (1 - power) : 0);
  }

  LOCKSTEP_SHARED LossTerm operator()(double label, double margin, double /*multiplier*/) const {
    if (link == glm::Link::probit) return from_tails(label, normal_below(margin), normal_below(-margin));
    if (link == glm::Link::cloglog) {
      const double rate = exp(margin);
      const double log_yes = margin < -40 ? margin : std::log(-std::expm1(-rate));
      return from_tails(label, {log_yes, rate / std::expm1(rate)}, {-rate, rate});
    }
    const Mean mean = mean_at(link, margin);
    const double spread = variance(mean.value);
    const bool in_range = family == glm::Family::gaussian || mean.value > 0;
    if (!(in_range && spread > 0 && std::isfinite(spread) && std::isfinite(mean.value))) return {infinity};
    const double gain = mean.slope / spread;
    return {at_mean(label, mean.value), (mean.value - label) * gain, mean.slope * gain};
  }

 private:
  /// Neither probability is ever found by taking the other from 1.
  LOCKSTEP_SHARED static LossTerm from_tails(double label, Tail yes, Tail no) {
    return {-label * yes.log - (1 - label) * no.log, (1 - label) * no.hazard - label * yes.hazard,
            yes.hazard * no.hazard};
  }
};

}  // namespace lockstep::ops
