#pragma once

#include "lockstep/options.hpp"

namespace lockstep::gmm {

enum class Covariance { full, tied, diagonal, spherical };
enum class Method { em, variational };
enum class Start { kmeans, kmeans_plus_plus };
enum class Criterion { bic, aic };
enum class WeightPrior { dirichlet_process, dirichlet };

inline constexpr int most_components = 4096;
/// The most columns of one mixture with a full or tied covariance, and with any other.
inline constexpr int most_correlated_columns = 1024;
inline constexpr int most_independent_columns = 65536;

/// fields() explains each member.
struct Options {
  int components = 1;
  Covariance covariance = Covariance::full;
  Method method = Method::em;
  int max_iterations = 500;
  double tolerance = 1e-6;
  int restarts = 1;
  Start start = Start::kmeans;
  double variance_floor = 1e-6;
  double ridge = 0;
  int min_components = 0;
  Criterion criterion = Criterion::bic;
  double min_weight = 0;
  WeightPrior weight_prior = WeightPrior::dirichlet_process;
  double concentration = 0;
  double mean_precision = 1;
  double degrees_of_freedom = 0;
  double prior_scale = 1;
  bool merge = true;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    // clang-format off
    return {
        {"components", &components, {1, most_components},
         "The number of components. For the variational method or a sweep, the most."},
        {"covariance", Choice(&covariance, {"full", "tied", "diagonal", "spherical"}), {},
         "A matrix for each component, one matrix for all, a variance for each component and column, or one for each component."},
        {"method", Choice(&method, {"em", "variational"}), {},
         "Maximum likelihood, or variational Bayes, which empties the components that the data does not need."},
        {"max_iterations", &max_iterations, {0, 1e6},
         "The most iterations from each start, and after each merge."},
        {"tolerance", &tolerance, {0, 1e30},
         "Stop when an iteration changes the log-likelihood or bound by less than this for each row. 0 runs every iteration."},
        {"restarts", &restarts, {1, 1e4},
         "Starts to try. The best fit is kept."},
        {"start", Choice(&start, {"kmeans", "kmeans_plus_plus"}), {},
         "How a start is made, unless a model is given: by k-means, or from its k-means++ seeds alone."},
        {"variance_floor", &variance_floor, {0, 1},
         "The least variance of a component in a column, given the columns before it, as a share of that column's squared spread."},
        {"ridge", &ridge, {0, 1e200},
         "Added to every variance, in the data's own units: scikit-learn's reg_covar."},
        {"min_components", &min_components, {0, most_components},
         "Fit every number of components from this one up, and keep the best by the criterion. 0 fits one number."},
        {"criterion", Choice(&criterion, {"bic", "aic"}), {},
         "What a sweep over the number of components minimises."},
        {"min_weight", &min_weight, {0, 1},
         "Drop the components that end with a smaller weight, but never the heaviest. Empty ones are always dropped."},
        {"weight_prior", Choice(&weight_prior, {"dirichlet_process", "dirichlet"}), {},
         "Variational: the prior on the weights."},
        {"concentration", &concentration, {0, 1e9},
         "Variational: that prior's concentration. Higher keeps more components. 0 is 1 / components."},
        {"mean_precision", &mean_precision, {1e-12, 1e12},
         "Variational: how many rows the prior mean, which is the data's, is worth."},
        {"degrees_of_freedom", &degrees_of_freedom, {0, 1e12},
         "Variational: those of the Wishart prior, which must exceed the number of columns less 1. 0 is the number of columns."},
        {"prior_scale", &prior_scale, {1e-12, 1e12},
         "Variational: the Wishart prior's scatter, as a multiple of the data's covariance."},
        {"merge", &merge, {},
         "Variational: go on to merge components while that raises the bound. false is plain coordinate ascent."},
        {"seed", &seed, {},
         "Keys the starts."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::gmm
