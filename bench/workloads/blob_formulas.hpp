// The arrays behind generated clusters, as functions of the position, for the host and the device alike.
#pragma once

#include <cmath>
#include <limits>
#include <numbers>

#include "workloads/tabulate.hpp"

namespace lockstep::workloads {

/// Box-Muller.
struct NormalValues {
  Stream stream;
  double deviation;

  LOCKSTEP_SHARED float operator()(Index i) const {
    const float radius = std::sqrt(-2 * std::log(static_cast<float>(stream[2 * i])));
    const auto angle = static_cast<float>(2 * std::numbers::pi * stream[2 * i + 1]);
    return static_cast<float>(deviation) * radius * std::cos(angle);
  }
};

/// A row of component k is centres[k] + z (I + shears[k]), for its own standard normals z.
template <class T>
struct BlobCells {
  std::uint64_t seed;
  Index rows;
  int columns;
  int components;
  bool by_column;
  double missing_share;
  const float* centres;  ///< [components][columns]
  const float* shears;   ///< [components][columns][columns]
  const float* normals;  ///< [rows][columns]

  LOCKSTEP_SHARED T operator()(Index cell) const {
    const Index i = by_column ? cell % rows : cell / columns;
    const Index j = by_column ? cell / rows : cell % columns;
    if (missing_share > 0 && Stream(seed, Stream::gaps)[i * columns + j] < missing_share) {
      return std::numeric_limits<T>::quiet_NaN();
    }
    const auto k = static_cast<Index>(Stream(seed, Stream::components)[i] * components);
    const float* z = normals + i * columns;
    const float* shear = shears + k * columns * columns + j;
    T sum = static_cast<T>(centres[k * columns + j]) + z[j];
    for (Index l = 0; l < columns; ++l) sum += static_cast<T>(z[l]) * shear[l * columns];
    return sum;
  }
};

}  // namespace lockstep::workloads
