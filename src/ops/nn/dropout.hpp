#pragma once

#include "ops/nn/product.hpp"
#include "ops/random.hpp"

namespace lockstep::ops {

/// Zeroes values at random, and scales the rest to keep the mean. The same key gives the backward pass the
/// same mask, so none is stored.
struct Dropout {
  RandomBits key{};
  std::uint32_t threshold = 0;
  double scale = 1;

  Dropout() = default;
  Dropout(double share, const RandomBits& drawn)
      : key(drawn), threshold(static_cast<std::uint32_t>(share * 0x1p32)), scale(1 / (1 - share)) {}

  template <class T>
  [[nodiscard]] LOCKSTEP_SHARED T of(T value, Index place) const {
    return keyed_bits(key, static_cast<std::uint32_t>(place)) < threshold ? 0 : value * static_cast<T>(scale);
  }
};

/// `out` may be the input's own rows.
template <class T>
struct DropRows {
  static constexpr int cost = 8;
  LayerRows<T> in;
  T* out;
  int rows;
  Dropout dropout;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return Index{rows} * (in.stride / width_step); }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const Index first = i * width_step;
    const T* source = in.chosen == nullptr ? in.data + first
                                           : in.row(static_cast<int>(first / in.stride)) + first % in.stride;
    std::array<T, width_step> values;
    for (int j = 0; j < width_step; ++j) values[j] = dropout.of(source[j], first + j);
    for (int j = 0; j < width_step; ++j) out[first + j] = values[j];
  }
};

}  // namespace lockstep::ops
