#pragma once

#include "core/model_parts.hpp"
#include "lockstep/gan/model.hpp"

namespace lockstep::gan {

/// Each column's type, tokens, relation and score, for `describe`.
Json columns_json(const Model& model);

}  // namespace lockstep::gan
