#pragma once

#include "gmm/ascent.hpp"
#include "gmm/overview.hpp"

namespace lockstep::gmm {

/// A mixture for each member, and the step that must come first.
struct Starts {
  std::vector<Mixture> mixtures;
  Opening opening;
};

/// From centres that k-means++ and then k-means find in a sample of the rows. A mixture has fewer components
/// than the shape where there are too few distinct rows.
Starts kmeans_start(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Overview& overview,
                    const Options& options, int restart);

/// Gives centres with diagonal covariances the shape's kind. Where correlated cells are missing, it first
/// fits each cluster's columns on their own, since filling in from a poor start takes long to forget it.
Starts widened(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Frame& frame,
               std::vector<Mixture> mixtures);

}  // namespace lockstep::gmm
