#pragma once

#include "lockstep/gbdt/model.hpp"
#include "ops/margins.hpp"

namespace lockstep::gbdt {

/// Throws unless the model is safe to walk. A Model is plain data, so it may come from anywhere.
void check_model(const Model& model);

inline ops::Link link_of(Objective objective) {
  return objective == Objective::binary       ? ops::Link::sigmoid
         : objective == Objective::multiclass ? ops::Link::softmax
                                              : ops::Link::identity;
}

}  // namespace lockstep::gbdt
