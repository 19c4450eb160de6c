// Plans the MTTKRPs of a dense tensor as a multi-sweep dimension tree.
//
// A pass over the tensor sums out some modes and keeps the others. Its result serves every update until one
// of the summed modes is due, so a pass may run on into the next sweep: three passes make two sweeps of three
// modes.
#pragma once

#include <span>
#include <variant>
#include <vector>

#include "ops/cp/contraction.hpp"

namespace lockstep::cp {

// Places in the workspace count its elements.

struct PassStep {
  ops::Modes summed;
  ops::Blocking blocking;
  int parts;
  Index packed;
  Index out;
};

struct FoldStep {
  int mode;  ///< -1 to add up the parts of the step before.
  Index left;
  ops::SumParts sum;
  Index right;
  Index in;
  Index out;
};

/// The mode's MTTKRP is ready, and later steps will see its factor as it is after this.
struct UseStep {
  int mode;
  Index product;
};

struct Plan {
  std::vector<std::variant<PassStep, FoldStep, UseStep>> steps;
  int sweeps = 1;
  Index workspace = 0;
  double cost = 0;  ///< In elements moved.
};

/// The cheapest plan for up to `most_sweeps` sweeps over `modes`, which run round in one direction. It keeps
/// the workspace within a quarter of a large tensor's size where that can be done.
Plan plan_sweeps(const ops::TensorShape& shape, std::span<const int> modes, int most_sweeps, int width,
                 bool for_gpu);

}  // namespace lockstep::cp
