#pragma once

#include "gmm/ascent.hpp"
#include "gmm/overview.hpp"
#include "ops/gmm/clustering.hpp"

namespace lockstep::gmm {

/// A mixture for each member, and the step that must come first.
struct Starts {
  std::vector<Mixture> mixtures;
  Opening opening;
};

/// k-means++ and then k-means on a sample of the rows. The backend works on it while the host goes on.
class KMeans {
 public:
  /// If `with_extremes`, half of the sample is the farthest rows of their stretches.
  KMeans(Runtime& runtime, const ops::Points& x, int components, const Overview& overview,
         const Options& options, int restart, bool with_extremes = false);

  /// Waits for the centres. A mixture has fewer components than the shape where there are too few distinct
  /// rows.
  Starts finish(const Cells& cells, const ops::Lifting& shape) &&;

 private:
  std::vector<Mixture> take_centres();

  Runtime& runtime_;
  const Overview& overview_;
  const Options& options_;
  int restart_;
  Arena arena_;
  ops::Clustering clustering_{};
};

/// Gives centres with diagonal covariances the shape's kind. Where correlated cells are missing, it first
/// fits each cluster's columns on their own, since filling in from a poor start takes long to forget it.
Starts widened(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Frame& frame,
               std::vector<Mixture> mixtures);

}  // namespace lockstep::gmm
