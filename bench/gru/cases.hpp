#pragma once

#include <string>
#include <vector>

#include "lockstep/gru/options.hpp"

namespace lockstep::bench {

/// Batches of token ids. The options give the size of a batch and the length of the vectors.
struct GruCase {
  std::string name;
  gru::Options options;
  /// Those of one batch after another, the longest first in each. An epoch repeats them.
  std::vector<Index> lengths;
};

/// One layer, frozen vectors, the last state and plain Adam, unless the name says otherwise.
std::vector<GruCase> gru_step_cases();

/// Those of them that score differently, and whose batches are all alike.
std::vector<GruCase> gru_scoring_cases();

/// SAS's review example: 50 units, batches of one, and ten epochs of Adam.
gru::Options review_options();

}  // namespace lockstep::bench
