#pragma once

#include "linear/basis.hpp"
#include "lockstep/glm/options.hpp"

namespace lockstep::glm {

/// Holds at 0 what only a penalty could decide: the first class, and the first level of each categorical
/// input that the intercept or an earlier one makes redundant. Returns the columns of those levels.
std::vector<Index> hold_references(const linear::Training& training, const Options& options,
                                   linear::Basis& basis);

/// Holds at 0 each term that the earlier ones determine, to within the precision of the data.
void hold_aliases(const linear::Training& training, linear::Basis& basis);

}  // namespace lockstep::glm
