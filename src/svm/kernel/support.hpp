#pragma once

#include "linear/design.hpp"
#include "svm/kernel/solver.hpp"

namespace lockstep::svm {

/// Fills in a model's expansion, which has its dense terms, from the solution and the training rows.
void keep_support(Runtime& runtime, const linear::Design& design, const Groups& groups,
                  const Solution& solution, Model& model);

}  // namespace lockstep::svm
