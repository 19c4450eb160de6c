// The model that a fit adds trees to.
#pragma once

#include "data/targets.hpp"
#include "lockstep/gbdt.hpp"

namespace lockstep::gbdt {

/// A copy of extras.start that knows the new data's categories, or else a model with only a schema and an
/// objective.
Model first_model(Runtime& runtime, Reader& x, const Values& y, const Options& options,
                  const FitExtras& extras);

/// The margins that fit the targets best without any tree.
std::vector<double> base_scores(Runtime& runtime, const Model& model, const TargetData& targets);

}  // namespace lockstep::gbdt
