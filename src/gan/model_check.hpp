#pragma once

#include "lockstep/gan/model.hpp"

namespace lockstep::gan {

/// Throws unless the options are valid and every size agrees with them. It reads no weight.
void check_model(const Model& model);

}  // namespace lockstep::gan
