#pragma once

#include "lockstep/gru/model.hpp"
#include "nn/dense.hpp"

namespace lockstep::gru {

/// Where each weight lies in one padded vector. Padding has no slope, so it stays zero.
struct Layout {
  struct CellPlaces {
    nn::Dense input;  ///< Its gates are in the order of ops::Slot.
    nn::Dense recurrent;
  };

  explicit Layout(const Model& model);

  [[nodiscard]] const CellPlaces& cell(int layer, int direction) const {
    return cells[layer * directions + direction];
  }
  [[nodiscard]] int pooled_width() const { return directions * width; }

  template <class T>
  [[nodiscard]] std::vector<T> pack(const Weights<float>& weights) const;
  /// Sets all but the vectors.
  template <class T, class Stored>
  void unpack(const std::vector<T>& values, Weights<Stored>& weights) const;

  int inputs;
  int hidden;
  int width;  ///< Of one direction, padded.
  int layers;
  int directions;
  int outputs;
  std::vector<CellPlaces> cells;
  nn::Dense output;
  Index size = 0;
};

/// The length of a word's vector or of a step.
inline int input_size(const Model& model) {
  return static_cast<int>(model.input_scaling.empty() ? model.weights.vectors.columns()
                                                      : std::ssize(model.input_scaling));
}

}  // namespace lockstep::gru
