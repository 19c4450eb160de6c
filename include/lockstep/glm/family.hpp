#pragma once

namespace lockstep::glm {

/// The distribution of a label about its mean m.
enum class Family {
  automatic,          ///< Binomial or multinomial for a text or two-valued target, and otherwise Gaussian.
  gaussian,           ///< Any label.
  binomial,           ///< Two classes, or proportions from 0 to 1 whose weights are the numbers of trials.
  multinomial,        ///< Classes.
  poisson,            ///< Labels from 0; variance m.
  gamma,              ///< Labels above 0; variance proportional to m^2.
  inverse_gaussian,   ///< Labels above 0; variance proportional to m^3.
  negative_binomial,  ///< Labels from 0; variance m + m^2 / theta.
  tweedie,            ///< Labels from 0, or above it from power 2 on; variance proportional to m^power.
};

/// The function of the mean that is linear in the terms.
enum class Link { automatic, identity, log, logit, probit, cloglog, inverse, inverse_squared, sqrt };

}  // namespace lockstep::glm
