#pragma once

#include "glm/fitter.hpp"

namespace lockstep::glm {

/// Takes a fit without penalties to the limit of precision by exact Newton steps, and fills in the model's
/// statistics, whose aliased terms are already listed. Returns how the fit now stands.
StopReason find_statistics(const Problem& problem, Fitter& fitter, StopReason reason, Model& model);

}  // namespace lockstep::glm
