#pragma once

#include "gbdt/binning.hpp"
#include "lockstep/gbdt/model.hpp"
#include "ops/gbdt/leaves.hpp"

namespace lockstep::gbdt {

/// Turns a grown tree, whose numbering depends on the schedule, into a model's, whose numbering does not.
Tree read_tree(const Binning& binning, const ops::FittedNode* nodes, const std::uint32_t* sets);

}  // namespace lockstep::gbdt
