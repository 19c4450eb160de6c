#pragma once

#include <string>
#include <vector>

#include "layouts.hpp"
#include "lockstep/gbdt/options.hpp"
#include "workloads.hpp"

namespace lockstep::bench {

/// One fit to time. Where its options name metrics, it scores the validation rows after each round.
struct GbdtCase {
  std::string name;
  workloads::Recipe recipe;
  gbdt::Options options{};
  Arrangement layout = as_generated;
  bool weighted = false;
  bool times_prediction = false;  ///< Whether scoring with its model is timed too.
};

/// Cases that share a recipe are neighbours, so that each workload is generated once.
std::vector<GbdtCase> gbdt_cases();

}  // namespace lockstep::bench
