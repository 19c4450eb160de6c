// What a fit learns of its data before any start: each column's place and scale, and the prior that they
// suggest.
#pragma once

#include "gmm/batch.hpp"
#include "gmm/cells.hpp"

namespace lockstep::gmm {

struct Overview {
  Frame frame;
  /// For each member, one Gaussian over all the rows, whose count is their weight. Only a prior needs
  /// correlations.
  std::vector<Component> wholes;
  /// [member][column]: the variances by which k-means measures.
  std::vector<double> units;
};

/// Throws for a column with no value.
Overview overview_of(Runtime& runtime, const Cells& cells, const Schema& schema, const Options& options);

ops::Prior make_prior(Arena& arena, const Overview& overview, const Options& options, int components);

}  // namespace lockstep::gmm
