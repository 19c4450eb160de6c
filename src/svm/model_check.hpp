#pragma once

#include "linear/scoring.hpp"
#include "lockstep/svm/model.hpp"

namespace lockstep::svm {

inline linear::Fitted fitted(const Model& model) {
  return {model.schema, model.coefficients, model.term_means, model.options.missing};
}

inline bool classifies(Loss loss) { return loss == Loss::hinge || loss == Loss::squared_hinge; }

/// Throws unless the model's parts agree.
void check_model(const Model& model);

}  // namespace lockstep::svm
