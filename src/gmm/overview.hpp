// What a fit learns of its data before any start: each column's place and scale, and the prior that they
// suggest.
#pragma once

#include "gmm/batch.hpp"
#include "gmm/glimpse.hpp"

namespace lockstep::gmm {

struct Overview {
  Frame frame;
  /// [member][column]: the squared spreads, by which floors and k-means measure.
  std::vector<double> units;
  /// For each member. A variational component that holds less is empty.
  std::vector<double> least_counts;
  /// Filling in a column of correlated data closes only the share of its error that is present, and gains so
  /// much less.
  double tolerance = 0;
  /// For a prior: one Gaussian over all of each member's rows, whose count is their weight.
  std::vector<Component> wholes;
};

Overview overview_of(Runtime& runtime, const Cells& cells, const std::vector<ops::Glimpse>& glimpses,
                     const Options& options);

ops::Prior make_prior(Arena& arena, const Overview& overview, const Options& options, int components);

}  // namespace lockstep::gmm
