// A mixture as the drivers hold it between runs on the backend.
#pragma once

#include "lockstep/gmm/model.hpp"
#include "ops/gmm/mixtures.hpp"

namespace lockstep::gmm {

struct Component {
  double weight = 0;
  double count = 0;  ///< The summed responsibility behind its estimates.
  bool collapsed = false;
  std::vector<double> mean{};
  std::vector<double> covariance{};  ///< A whole matrix where columns are correlated, else its diagonal.
};

using Mixture = std::vector<Component>;

inline bool is_correlated(Covariance type) { return type == Covariance::full || type == Covariance::tied; }

/// Throws where there are more columns than the type of covariance takes.
ops::Lifting shape_of(Index columns, Index components, Covariance type);

/// The model's components with the nearest covariances of another type, and weights that sum to 1.
Mixture mixture_of(const Model& model, Covariance type);

/// Sets the weights, means, covariances and collapsed components. The model's options give the type.
void set_parameters(Model& model, const Mixture& mixture);

/// In host memory. The shape's further components get a weight of 0.
void write_parameters(const Mixture& mixture, const ops::Lifting& shape, const ops::Parameters& out);
Mixture read_parameters(const ops::Parameters& parameters, const ops::Lifting& shape);

void normalise_weights(Mixture& mixture);

/// Throws unless the model's sizes agree and its numbers are in range. It does not factor the covariances.
void check_model(const Model& model);

/// The model's own, or else one of unnamed columns.
Schema schema_of(const Model& model);

/// "bic" and "aic", for a mean log-likelihood over rows of this total weight.
double bic_of(const Model& model, double log_likelihood, double total_weight);
double aic_of(const Model& model, double log_likelihood, double total_weight);

}  // namespace lockstep::gmm
