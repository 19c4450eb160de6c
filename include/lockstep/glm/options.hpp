#pragma once

#include "lockstep/glm/family.hpp"
#include "lockstep/terms.hpp"

namespace lockstep::glm {

/// What row weights mean to the statistics. Coefficients are the same under each.
enum class Weighting { automatic, frequency, precision };

enum class PathChoice { best, one_error };

/// The objective is deviance / (2 sum of weights) + l1 |w|_1 + l2 |w|^2 / 2, and never penalises the
/// intercept. fields() explains each member.
struct Options {
  Family family = Family::automatic;
  Link link = Link::automatic;
  double l1 = 0;
  double l2 = 0;
  bool standardise = false;
  bool intercept = true;
  double power = 1.5;
  double theta = 0;
  std::vector<ColumnId> categorical{};
  Missing missing = Missing::error;
  bool statistics = true;
  Weighting weighting = Weighting::automatic;
  int path = 0;
  double l1_share = 1;
  double path_ratio = 0;
  int folds = 0;
  PathChoice choose = PathChoice::best;
  int max_iterations = 1000;
  double tolerance = 1e-8;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    constexpr Range amount{0, 1e30};
    // clang-format off
    return {
        {"family", Choice(&family, {"auto", "gaussian", "binomial", "multinomial", "poisson", "gamma", "inverse_gaussian", "negative_binomial", "tweedie"}), {},
         "The distribution of the labels. auto classifies a text or two-valued target, and fits least squares to other numbers."},
        {"link", Choice(&link, {"auto", "identity", "log", "logit", "probit", "cloglog", "inverse", "inverse_squared", "sqrt"}), {},
         "The function of the mean that is linear. auto is identity for gaussian, logit for classes, and otherwise log."},
        {"l1", &l1, amount,
         "The lasso penalty: this times the sum of the coefficients' sizes is added to half the mean deviance."},
        {"l2", &l2, amount,
         "The ridge penalty: half of this times the sum of the coefficients' squares is added."},
        {"standardise", &standardise, {},
         "Whether penalties act on each coefficient times its term's standard deviation, so that units do not matter."},
        {"intercept", &intercept, {},
         "Whether there is an intercept. It is never penalised."},
        {"power", &power, {1, 5, true},
         "The Tweedie variance is proportional to the mean to this power."},
        {"theta", &theta, amount,
         "The negative binomial variance is mean + mean^2 / theta. 0 estimates it by maximum likelihood."},
        {"categorical", &categorical, {},
         "Columns whose numbers are category codes. Text columns are always categorical."},
        missing_option(&missing),
        {"statistics", &statistics, {},
         "Whether a fit without penalties finds aliased terms, separation and standard errors."},
        {"weighting", Choice(&weighting, {"auto", "frequency", "precision"}), {},
         "To the statistics, a weight repeats its row, or divides its variance. auto takes whole numbers as frequencies, unless the labels are proportions."},
        {"path", &path, {0, 10'000},
         "Fit this many penalties in turn, each from the last, falling from the least that zeroes every coefficient. 0 fits l1 and l2 alone."},
        {"l1_share", &l1_share, {0, 1},
         "Along a path, l1 / (l1 + l2): 1 is the lasso and 0 is ridge."},
        {"path_ratio", &path_ratio, {0, 1},
         "A path's last penalty over its first. 0 is 1e-4, or 1e-2 where there are fewer rows than terms."},
        {"folds", &folds, {0, 1000},
         "Cross-validate on this many folds, and keep the path's chosen penalty. 0 is off, and keeps the last."},
        {"choose", Choice(&choose, {"best", "one_error"}), {},
         "The penalty with the least held-out deviance, or the largest within one standard error of that."},
        {"max_iterations", &max_iterations, {1, 1e9},
         "The most steps for each penalty."},
        {"tolerance", &tolerance, {0, 1, true},
         "Converged means that no standardised term's gradient exceeds this share of a typical row's."},
        {"seed", &seed, {},
         "Keys the folds."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::glm
