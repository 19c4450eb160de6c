#pragma once

#include "gmm/ascent.hpp"
#include "gmm/overview.hpp"

namespace lockstep::gmm {

/// What all the runs of one fit share.
struct Job {
  Runtime& runtime;
  const Cells& cells;
  const Overview& overview;
  const Options& options;
  const std::vector<Mixture>& given;  ///< Each member's first start, or none.
  Watcher& watcher;
};

/// Each member's best model over the restarts, with at most so many components and no schema yet.
std::vector<Model> best_of_restarts(const Job& job, int components);

}  // namespace lockstep::gmm
