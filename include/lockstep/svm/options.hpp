#pragma once

#include "lockstep/terms.hpp"

namespace lockstep::svm {

enum class Loss { automatic, hinge, squared_hinge, epsilon_insensitive, squared_epsilon_insensitive };
enum class Kernel { linear, rbf, polynomial };
enum class Intercept { free, penalised, none };

/// The objective is c times the weighted sum of the loss, plus |w|^2 / 2. fields() explains each member.
struct Options {
  double c = 1;
  Loss loss = Loss::automatic;
  double epsilon = 0.1;
  Intercept intercept = Intercept::free;
  bool balanced = false;
  std::vector<double> class_weights{};
  Kernel kernel = Kernel::linear;
  double gamma = 0;
  int degree = 3;
  double coef0 = 0;
  bool probabilities = false;
  int cache_megabytes = 0;
  std::vector<ColumnId> categorical{};
  Missing missing = Missing::error;
  int max_iterations = 0;
  double tolerance = 0;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    constexpr Range amount{0, 1e30};
    // clang-format off
    return {
        {"c", &c, {0, 1e30, true},
         "The weight of the summed loss against half the squared norm."},
        {"loss", Choice(&loss, {"auto", "hinge", "squared_hinge", "epsilon_insensitive", "squared_epsilon_insensitive"}), {},
         "auto is hinge for a text or two-valued target, and epsilon_insensitive for other numbers."},
        {"epsilon", &epsilon, amount,
         "In regression, errors up to this size cost nothing."},
        {"intercept", Choice(&intercept, {"free", "penalised", "none"}), {},
         "A penalised intercept counts in the norm, as the coefficient of a column of ones."},
        {"balanced", &balanced, {},
         "Whether rows are weighted so that every class weighs the same."},
        {"class_weights", &class_weights, {0, 1e18, true},
         "A factor on the rows of each class, in the ascending order of the labels."},
        {"kernel", Choice(&kernel, {"linear", "rbf", "polynomial"}), {},
         "rbf is exp(-gamma |u - v|^2), and polynomial is (gamma u.v + coef0)^degree."},
        {"gamma", &gamma, amount,
         "0 is one over the summed variances of the terms."},
        {"degree", &degree, {1, 100},
         "Of the polynomial kernel."},
        {"coef0", &coef0, {-1e30, 1e30},
         "The polynomial kernel's constant."},
        {"probabilities", &probabilities, {},
         "Whether a kernel classifier also learns probabilities, by Platt's method on five folds."},
        {"cache_megabytes", &cache_megabytes, {0, 1e9},
         "The most memory for kernel values. 0 is a share of what is free."},
        {"categorical", &categorical, {},
         "Columns whose numbers are category codes. Text columns are always categorical."},
        missing_option(&missing),
        {"max_iterations", &max_iterations, {0, 1e9},
         "The most steps for each two-class problem. 0 is a finite limit that suits the solver."},
        {"tolerance", &tolerance, {0, 1},
         "Converged means that this bounds the relative duality gap of a linear fit, or its gradient under a squared loss (0 is 1e-8); or any violation of a kernel fit's margins (0 is 1e-3)."},
        {"seed", &seed, {},
         "Keys the folds for probabilities."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::svm
