// Weights as tensors under PyTorch's names, for the model file and for a state_dict.
#pragma once

#include "core/safetensors.hpp"
#include "core/text.hpp"
#include "lockstep/gru/model.hpp"

namespace lockstep::gru {

enum class Role { matrix, bias };

/// Calls visit(name, weight, role) for the weights of the cell that is `index` among all.
template <class AnyCell, class Visit>
void for_each_in_cell(AnyCell& cell, std::string_view prefix, Index index, int directions,
                      const Visit& visit) {
  const std::string suffix = concat("_l", index / directions, index % directions == 1 ? "_reverse" : "");
  visit(concat(prefix, "weight_ih", suffix), cell.input, Role::matrix);
  visit(concat(prefix, "weight_hh", suffix), cell.recurrent, Role::matrix);
  visit(concat(prefix, "bias_ih", suffix), cell.input_bias, Role::bias);
  visit(concat(prefix, "bias_hh", suffix), cell.recurrent_bias, Role::bias);
}

/// The same for all weights, as the modules `embedding`, `gru` and `output`.
template <class AnyWeights, class Visit>
void for_each_named(AnyWeights& weights, int directions, const Visit& visit) {
  visit("embedding.weight", weights.vectors, Role::matrix);
  for (Index index = 0; index < std::ssize(weights.cells); ++index)
    for_each_in_cell(weights.cells[index], "gru.", index, directions, visit);
  visit("output.weight", weights.output, Role::matrix);
  visit("output.bias", weights.output_bias, Role::bias);
}

/// In F32. A bias has one dimension.
StoredTensor tensor_of(const Matrix<float>& weight, Role role);

bool is_floating(const StoredTensor& tensor);

/// From any floating type. A bias becomes one column.
Matrix<float> weight_of(const std::string& name, const StoredTensor& tensor, Role role);

/// Throws for the first weight that is not.
void check_finite(const Weights<float>& weights, int directions);

}  // namespace lockstep::gru
