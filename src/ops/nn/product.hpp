// The three matrix products of a dense layer.
#pragma once

#include <array>

#include "ops/shared.hpp"

namespace lockstep::ops {

/// Networks pad each width with zeros to a multiple of this, and so every row is aligned.
inline constexpr int width_step = 8;

LOCKSTEP_SHARED constexpr int padded_width(Index width) {
  return static_cast<int>(divide_up(width, width_step)) * width_step;
}

/// The rows of a matrix, or a choice of them.
template <class T>
struct LayerRows {
  const T* data = nullptr;
  int stride = 0;
  const std::int32_t* chosen = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED const T* row(int i) const {
    return data + Index{chosen != nullptr ? chosen[i] : i} * stride;
  }
};

enum class Flow : std::int32_t {
  forward,   ///< c = a b' + bias: inputs by weights.
  backward,  ///< c = a b: slopes by weights.
  gradient,  ///< c = a' b: slopes by inputs, summed over their rows.
};

/// A leaky ReLU's slope below zero.
inline constexpr double leak = 0.2;

/// c is rows x columns, and each of its entries sums `terms` products. Any of those may be 0.
template <class T>
struct LayerProduct {
  LayerRows<T> a;  ///< Chosen only forward.
  LayerRows<T> b;  ///< Chosen only for a gradient.
  T* c;
  int stride;
  int rows;
  int columns;
  int terms;
  const T* bias = nullptr;  ///< Forward.
  bool adds = false;        ///< Backward: whether c is added to.
  T* sums = nullptr;        ///< Of a gradient: the sum of a's rows, which is the bias's gradient.
  /// Forward or backward: in the end each entry is multiplied by `leak` unless the same entry here is
  /// positive. Pointing it at c applies a leaky ReLU, and at a ReLU's earlier results passes slopes through
  /// that.
  const T* signs = nullptr;

  [[nodiscard]] LayerProduct leaking_by(const T* values) const {
    LayerProduct product = *this;
    product.signs = values;
    return product;
  }
};

/// Products that are independent of each other. Without `parts`, a row of a forward or backward product has
/// the same bits whatever the other rows are.
template <class T>
struct MultiplyLayers {
  static constexpr int most = 5;
  static constexpr Index gpu_workspace = Index{1} << 23;

  Flow flow;
  bool exact;          ///< Otherwise a GPU rounds floats to TF32.
  T* parts = nullptr;  ///< A GPU's workspace, with which it may split long sums.
  int count = 0;
  std::array<LayerProduct<T>, most> products{};

  void add(const LayerProduct<T>& product) { products.at(count++) = product; }
};

}  // namespace lockstep::ops
