// The mixture fits on which backends are compared.
#pragma once

#include "support/gmm_samples.hpp"

namespace lockstep::test {

inline constexpr double gmm_model_tolerance_in_double = 1e-8;
inline constexpr double gmm_model_tolerance_in_float = 1e-4;
inline constexpr double gmm_likelihood_tolerance_in_double = 1e-10;
inline constexpr double gmm_likelihood_tolerance_in_float = 1e-5;

struct GmmFit {
  std::string name;
  gmm::Model model;
};

/// A fit down each path through the library, of enough rows to be shared among threads.
template <class T>
std::vector<GmmFit> gmm_fits(Context& context) {
  constexpr Index rows = 4099;
  const gmm::Model planted = separated_mixture(4, 5, gmm::Covariance::full, 1.5);
  const Matrix<double> near = draw_from(planted, rows).rows;
  const Matrix<double> apart = draw_from(separated_mixture(3, 2, gmm::Covariance::spherical), rows).rows;
  const std::vector<double> weights = uneven_weights(rows);
  std::vector<GmmFit> fits;
  const auto add = [&](const char* name, const Matrix<double>& x, const gmm::Options& options,
                       const gmm::FitExtras& extras = {}) {
    fits.push_back({name_of(options) + ", " + name, gmm::fit(context, stored_as<T>(x), options, extras)});
  };
  // More iterations than a step needs to be recorded and replayed.
  const gmm::Options fixed{.components = 4, .max_iterations = 20, .tolerance = 0, .merge = false};
  for (gmm::Options options : every_kind(fixed)) {
    add("given start, weights", near, options, {.weights = weights, .start = &planted});
    add("k-means", near, options);
    add("missing cells", with_holes(near, 0.1), options);
    options.start = gmm::Start::kmeans_plus_plus;
    options.weight_prior = gmm::WeightPrior::dirichlet;
    options.seed = 7;
    add("seeds alone, weights, missing cells", with_holes(near, 0.02), options, {.weights = weights});
  }
  for (gmm::Options options : every_kind({.components = 3, .max_iterations = 30})) {
    if (options.method == gmm::Method::variational) options.components = 6;
    add("to the end", apart, options);
  }
  add("far apart", draw_from(separated_mixture(4, 3, gmm::Covariance::full, 1e5), rows).rows, fixed);
  add("sweep", apart, {.components = 5, .max_iterations = 20, .min_components = 2});
  add("41 components", near,
      {.components = 41, .covariance = gmm::Covariance::diagonal, .max_iterations = 5, .tolerance = 0});
  add("37 columns", draw_from(separated_mixture(2, 37, gmm::Covariance::full, 1), rows).rows,
      {.components = 2, .max_iterations = 5, .tolerance = 0});
  for (gmm::Options options : {fixed,
                               {.components = 4,
                               .method = gmm::Method::variational,
                               .max_iterations = 20,
                               .tolerance = 0,
                               .merge = false}}) {
    options.covariance = gmm::Covariance::diagonal;
    for (gmm::Model& model : gmm::fit_columns(context, stored_as<T>(with_holes(near)), options).columns)
      fits.push_back({name_of(options) + ", by column", std::move(model)});
  }
  return fits;
}

}  // namespace lockstep::test
