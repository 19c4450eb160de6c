#pragma once

#include "ops/nn/product.hpp"

namespace lockstep::nn {

/// y = W x + b, as places in a network's one vector of parameters, or in its gradient. Sizes are padded.
struct Dense {
  int inputs = 0;
  int outputs = 0;
  Index weights = 0;  ///< [output][input]
  Index bias = 0;

  /// Takes its places from `size`, the parameters so far.
  static Dense append(Index& size, int inputs, int outputs) {
    const Dense layer{inputs, outputs, size, size + Index{inputs} * outputs};
    size = layer.bias + outputs;
    return layer;
  }

  template <class T>
  ops::LayerProduct<T> forward(const T* parameters, const ops::LayerRows<T>& x, int rows, T* y,
                               int stride) const {
    return {x, {parameters + weights, inputs}, y, stride, rows, outputs, inputs, parameters + bias};
  }

  /// From the slopes in y to those in x, whose rows are contiguous.
  template <class T>
  ops::LayerProduct<T> backward(const T* parameters, const ops::LayerRows<T>& slopes, int rows, T* x_slopes,
                                bool adds) const {
    return {slopes, {parameters + weights, inputs}, x_slopes, inputs, rows, inputs, outputs, nullptr, adds};
  }

  template <class T>
  ops::LayerProduct<T> gradient(const ops::LayerRows<T>& slopes, const ops::LayerRows<T>& x, int rows,
                                T* gradients) const {
    return {slopes, x, gradients + weights, inputs, outputs, inputs, rows, nullptr, false, gradients + bias};
  }
};

}  // namespace lockstep::nn
