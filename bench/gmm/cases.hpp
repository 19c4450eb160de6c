#pragma once

#include <string>
#include <vector>

#include "blobs.hpp"
#include "lockstep/gmm/options.hpp"

namespace lockstep::bench {

struct GmmCase {
  std::string name;
  workloads::BlobRecipe recipe;
  gmm::Options options;
  bool from_host = false;   ///< Whether the rows start in host memory, whatever the device.
  bool per_column = false;  ///< Whether a whole fit is gmm::fit_columns.
};

/// Fits of a fixed number of iterations, for the time of one.
std::vector<GmmCase> gmm_iteration_cases();

/// Whole fits, with default options but for the model's kind and size.
std::vector<GmmCase> gmm_fit_cases();

/// Models to score and to sample as many rows as the recipe has.
std::vector<GmmCase> gmm_scoring_cases();

}  // namespace lockstep::bench
