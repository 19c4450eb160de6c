// Random choices that the host makes for a network, alike on every platform.
#pragma once

#include <span>

#include "lockstep/matrix.hpp"
#include "ops/random.hpp"

namespace lockstep::nn {

/// Uniform within `bound` of 0.
inline Matrix<float> uniform_weights(Index rows, Index columns, double bound, const ops::RandomBits& key) {
  Matrix<float> weights(rows, columns);
  for (Index i = 0; i < rows * columns; ++i) {
    const double unit = (ops::keyed_bits(key, static_cast<std::uint32_t>(i)) + 0.5) * 0x1p-31 - 1;
    weights.data()[i] = static_cast<float>(unit * bound);
  }
  return weights;
}

/// Fisher and Yates's, since std::shuffle differs between standard libraries.
template <class T>
void shuffle(std::span<T> items, const ops::RandomBits& key) {
  for (std::uint64_t i = 1; i < items.size(); ++i)
    std::swap(items[i], items[ops::keyed_bits(key, static_cast<std::uint32_t>(i)) * (i + 1) >> 32]);
}

}  // namespace lockstep::nn
