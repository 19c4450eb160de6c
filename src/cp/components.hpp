// Models on the host, with their factors stacked in storage order as operations take them.
#pragma once

#include "cp/operand.hpp"
#include "lockstep/cp/model.hpp"

namespace lockstep::cp {

/// [row of any mode][rank]. The weights are in the factors.
using Stack = Matrix<double>;

/// Throws unless the model's parts agree with each other and are finite.
void check_model(const Model& model);
/// The same, and unless it has this shape.
void check_model(const Model& model, const StoredShape& shape);

/// The weights go into the factor of the stored mode `weighted_mode`.
Stack stack_of(const Model& model, const StoredShape& shape, int weighted_mode = 0);

/// Scales each component's columns to one length in the free modes and to 1 in the others, and the model by
/// `factor`.
Stack balanced(Stack stack, const StoredShape& shape, ops::Modes free_modes, double factor = 1);

inline Stack unit_columns(Stack stack, const StoredShape& shape) {
  return balanced(std::move(stack), shape, 0);
}

/// The weights and factors of `stack` times `factor`, in the normal form that Model describes.
Model normal_form(const Stack& stack, const StoredShape& shape, ops::Modes free_modes, double factor = 1);

/// Entry (r, s) is the inner product of a's component r and b's component s, without their weights.
Matrix<double> component_products(const Model& a, const Model& b);

}  // namespace lockstep::cp
