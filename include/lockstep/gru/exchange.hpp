// Moving weights to and from PyTorch, as a state_dict in a safetensors file.
#pragma once

#include <optional>

#include "lockstep/gru/model.hpp"

namespace lockstep::gru {

/// A network's weights. Whatever a file lacks is empty.
struct StateDict {
  Weights<float> weights;  ///< Its vectors have no row for the unknown token.
  bool bidirectional = false;
  std::vector<std::string> words{};  ///< One for each of the vectors.

  // Only a file from write_state_dict has these.
  std::vector<float> unknown_vector{};  ///< The unknown token's, which training may have moved.
  std::vector<std::string> classes{};
  std::optional<Options> options{};
};

/// Reads one nn.GRU under any prefix, with an nn.Embedding and an nn.Linear where the file has them.
LOCKSTEP_API StateDict read_state_dict(const std::filesystem::path& path);

/// Writes embedding.weight, gru.* and output.*, with the model's scaling folded in.
LOCKSTEP_API void write_state_dict(const Model& model, const std::filesystem::path& path);

/// A model that scores with these weights. They settle the sizes, and `options` gives the rest, such as the
/// pooling. The labels are in the order of the outputs. With none, here or in the state, it regresses.
LOCKSTEP_API Model make_model(StateDict state, const std::vector<std::string>& classes,
                              const Options& options);

}  // namespace lockstep::gru
