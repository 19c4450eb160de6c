// Bins from a Gaussian mixture of a column.
#pragma once

#include "gan/encoding/tokens.hpp"

namespace lockstep::gan {

struct Component {
  double weight;
  double mean;
  double deviation;
};

/// For each of the model's columns. Most are empty.
using Mixtures = std::vector<std::vector<Component>>;

/// From a table like that of gmm::centroids.
Mixtures read_centroids(const Model& model, const Table& centroids);

/// Fits a mixture for each column that has none, no relation, and cells besides its point masses.
void fit_mixtures(Context& context, const Model& model, const Numbers& numbers, Mixtures& mixtures);

/// Replaces all bins but the point masses and infinities. Each new one is a stretch where one component is
/// the likeliest, or a slice of that. Some may hold no cell.
void bin_by_mixture(ColumnCode& code, std::span<const Component> mixture, const BinLimits& limits);

}  // namespace lockstep::gan
