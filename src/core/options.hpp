#pragma once

#include "lockstep/options.hpp"

namespace lockstep {

/// Throws for the first option whose value is outside its range or choices.
void validate_options(std::span<const Option> fields);

}  // namespace lockstep
