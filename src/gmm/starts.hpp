#pragma once

#include "gmm/overview.hpp"

namespace lockstep::gmm {

/// For each member, centres that k-means++ and then k-means find in a sample of the rows, as components of
/// equal weight and covariance. There are fewer than the shape's where the sample has too few distinct rows.
std::vector<Mixture> kmeans_start(Runtime& runtime, const Cells& cells, const ops::Lifting& shape,
                                  const Overview& overview, const Options& options, int restart);

}  // namespace lockstep::gmm
