// The host's few factorisations. A covariance is a whole matrix, or its diagonal if it is as long as the
// mean.
#pragma once

#include <span>

#include "gmm/mixture.hpp"

namespace lockstep::gmm {

/// R, upper triangular and row-major, with R' R the covariance; or the standard deviations. Like the others,
/// it throws unless the covariance is positive definite.
std::vector<double> covariance_root(const Component& component);

double log_determinant(const Component& component);

/// The squared Mahalanobis distance from `component` to each of the others' means.
std::vector<double> squared_distances(const Component& component, std::span<const Component> others);

/// The component over the columns where `values` is NaN, given the rest. Returns the log-density of those.
double condition(Component& component, std::span<const double> values);

}  // namespace lockstep::gmm
