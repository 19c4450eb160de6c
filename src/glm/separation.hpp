#pragma once

#include "linear/loss.hpp"

namespace lockstep::glm {

/// Whether each free coefficient grows without bound; empty where none does. Those are the ones that the rows
/// no longer determine, once what is predicted perfectly at the loss's base is left out. `null_loss` is the
/// null model's mean deviance.
std::vector<bool> find_unbounded(const linear::Loss& loss, double null_loss);

}  // namespace lockstep::glm
