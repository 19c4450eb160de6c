#pragma once

#include "gmm/ascent.hpp"

namespace lockstep::gmm {

/// Coordinate ascent empties a spare component only over thousands of iterations. So this merges the
/// components that overlap most, ascends again, and keeps what has the highest bound. One with a count under
/// its member's least is empty already.
void merge_components(Ascent& ascent, Rules rules, std::span<const double> least_counts, Watcher& watcher,
                      std::vector<Outcome>& best);

}  // namespace lockstep::gmm
