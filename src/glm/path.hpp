#pragma once

#include "glm/fitter.hpp"

namespace lockstep::glm {

/// Fits the options' penalties in turn, and on each fold if they ask for that. Leaves the chosen step in the
/// model.
void fit_path(const Problem& problem, Model& model);

/// Makes one step of its path the model's own.
void take_step(Model& model, Index step);

}  // namespace lockstep::glm
