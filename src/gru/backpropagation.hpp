#pragma once

#include "gru/labels.hpp"
#include "gru/network.hpp"

namespace lockstep::gru {

/// Finds a batch's losses and gradient.
template <class T>
class Backpropagation {
 public:
  /// It follows the options' dropout, seed and tune_vectors. The labels are in the network's units.
  Backpropagation(const Network<T>& network, const Options& options, const T* vectors, const Labels& labels);

  void reserve(const Room& room);
  /// The gradient is that of the batch's mean weighted loss.
  void run(const Batch& batch, Index step);

  /// In the order of the Layout, and then for each of the batch's distinct words if vectors are tuned.
  [[nodiscard]] const T* gradient() const { return gradient_; }
  /// The sum of every row's latest weighted loss. It waits for the backend.
  [[nodiscard]] double summed_loss() const;

 private:
  void forward(const Batch& batch, Index step);
  void backward(const Batch& batch, Index step, int layer);
  /// What `layer` reads, after dropout.
  [[nodiscard]] ops::LayerRows<T> inputs_of(int layer, const Batch& batch) const;
  /// Of what `layer` reads. The output layer is the one after the last.
  [[nodiscard]] ops::Dropout dropout_of(int layer, Index step) const;

  const Network<T>& network_;
  Runtime& runtime_;
  const Layout& layout_;
  const Options& options_;
  const T* vectors_;
  Array<double> labels_;
  Array<double> weights_;
  Array<double> losses_;

  Room room_;
  Arena arena_;
  std::vector<LayerArrays<T>> layers_;
  typename Network<T>::RowArrays rows_{};
  T* dropped_vectors_ = nullptr;
  T* margin_slopes_ = nullptr;
  T* pooled_slopes_ = nullptr;
  T* magnitudes_ = nullptr;
  T* token_slopes_ = nullptr;  ///< In one layer's states, and then in its inputs.
  T* gradient_ = nullptr;
};

}  // namespace lockstep::gru
