#pragma once

#include "gbdt/binning.hpp"
#include "lockstep/gbdt/model.hpp"

namespace lockstep::gbdt {

/// What a user should know of a finished fit's inputs and trees.
std::vector<std::string> find_warnings(const Model& model, const Binning& binning);

}  // namespace lockstep::gbdt
