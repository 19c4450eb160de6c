#pragma once

#include <string>
#include <vector>

#include "lockstep/cp/options.hpp"
#include "tensors.hpp"

namespace lockstep::bench {

struct CpCase {
  std::string name;
  workloads::TensorRecipe recipe;
  cp::Options options;
};

/// Fits of a fixed number of sweeps, for the time of one.
std::vector<CpCase> cp_sweep_cases();

/// Whole fits of a tensor in host memory.
std::vector<CpCase> cp_fit_cases();

/// Default fits of planted tensors, to race against plain ALS.
std::vector<CpCase> cp_race_cases();

}  // namespace lockstep::bench
