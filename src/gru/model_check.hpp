#pragma once

#include "lockstep/gru/exchange.hpp"

namespace lockstep::gru {

inline int directions_of(const Options& options) { return options.bidirectional ? 2 : 1; }

/// The rows of the model's vectors, but for the unknown token's.
inline Index known_vectors(const Model& model) {
  const Index rows = model.weights.vectors.rows();
  return rows > 0 && model.options.unknown != Unknown::skip ? rows - 1 : rows;
}

/// Throws unless the options are valid and every size agrees with them. It reads no weight.
void check_model(const Model& model);

/// Throws unless the parts that it has agree in size, and are finite.
void check_state(const StateDict& state);

/// Gives a model that has its other options the state's sizes, cells and output layer, after checking them.
/// Two softmax outputs become their difference. Vectors and words are left to the caller.
/// Cells or an output layer that the state lacks are left empty.
void adopt_cells(Model& model, const StateDict& state);

/// Gives a model that has its options the state's vectors and words, and the unknown token's row.
void adopt_vectors(Model& model, const StateDict& state);

/// Sets the vectors and the dimension, and appends the unknown token's row unless that is skipped.
void set_vectors(Model& model, Matrix<float> vectors);

/// The count of numbers that each step reads.
void set_dimension(Model& model, Index dimension);

}  // namespace lockstep::gru
