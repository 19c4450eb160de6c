// Each array of a generated tensor as a function of the position in it, for the host and the device alike.
#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "lockstep/cp/options.hpp"
#include "workloads/tabulate.hpp"

namespace lockstep::workloads {

template <class T>
struct UniformValues {
  std::uint64_t seed;
  double missing_share;

  LOCKSTEP_SHARED T operator()(Index i) const {
    if (missing_share > 0 && Stream(seed, Stream::gaps)[i] < missing_share) {
      return std::numeric_limits<T>::quiet_NaN();
    }
    return static_cast<T>(Stream(seed, Stream::values)[i]);
  }
};

template <class T>
struct CountValues {
  std::uint64_t seed;
  int least;

  LOCKSTEP_SHARED T operator()(Index i) const {
    return static_cast<T>(least + std::floor(-2 * std::log(Stream(seed, Stream::values)[i])));
  }
};

struct SkewedCoordinates {
  std::uint64_t seed;
  int order;
  std::array<Index, cp::most_order> shape;

  LOCKSTEP_SHARED std::int32_t operator()(Index i) const {
    const double u = Stream(seed, Stream::coordinates)[i];
    return static_cast<std::int32_t>(static_cast<double>(shape[i % order]) * u * u);
  }
};

/// [size][rank]. Column r is along sqrt(c) q_0 + sqrt(1 - c) q_(r + 1) for orthogonal q, so that any two
/// have the cosine c exactly. The q are the cosine transform's, with a random sign in each row.
struct CollinearFactor {
  static constexpr double cosine = 0.9;

  std::uint64_t seed;
  Index size;
  int rank;

  LOCKSTEP_SHARED double operator()(Index cell) const {
    const Index i = cell / rank;
    const Index r = cell % rank;
    const double angle = std::numbers::pi * (static_cast<double>(i) + 0.5) / static_cast<double>(size);
    const double own = std::sqrt(2 * (1 - cosine)) * std::cos(angle * static_cast<double>(r + 1));
    const double sign = Stream(seed, Stream::signs)[i] < 0.5 ? -1 : 1;
    const double length = 0.85 + 0.3 * Stream(seed, Stream::weights)[r];
    return sign * length * (std::sqrt(cosine) + own);
  }
};

/// A row-major three-way model, plus uniform noise.
template <class T>
struct PlantedValues {
  /// The collinear components add up to entries of about 0.87 each; noise of this width is 1% of that.
  static constexpr double noise_width = 0.03;

  std::uint64_t seed;
  std::array<Index, 3> shape;
  std::array<const double*, 3> factors;
  int rank;

  LOCKSTEP_SHARED T operator()(Index cell) const {
    const double* a = factors[0] + cell / shape[2] / shape[1] * rank;
    const double* b = factors[1] + cell / shape[2] % shape[1] * rank;
    const double* c = factors[2] + cell % shape[2] * rank;
    double sum = noise_width * rank * (Stream(seed, Stream::values)[cell] - 0.5);
    for (int r = 0; r < rank; ++r) sum += a[r] * b[r] * c[r];
    return static_cast<T>(sum);
  }
};

}  // namespace lockstep::workloads
