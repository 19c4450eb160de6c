// The log-density of the cells that a row has, for four components at once.
#pragma once

#include "ops/gmm/mixtures.hpp"
#include "ops/math.hpp"

namespace lockstep::ops {

struct Marginal {
  int dims;
  Strip constant;
  const Strip* means;
  const Strip* precisions;

  LOCKSTEP_SHARED Marginal(const Lifting& shape, const Densities& densities, int first_component)
      : dims(shape.dims),
        constant(Strip::at(densities.constants + first_component)),
        means(&Strip::at(densities.means + Index{first_component} * dims)),
        precisions(&Strip::at(densities.precisions +
                              Index{first_component} * Densities::precision_entries(shape))) {}

  /// Each column counts on its own. cell(j) is NaN where it is missing.
  template <class Cell>
  [[nodiscard]] LOCKSTEP_SHARED Strip independent(const Cell& cell) const {
    Strip sum{};
    for (int j = 0; j < dims; ++j) {
      const double value = cell(j);
      const Strip deviation = Strip::all(value) - means[j];
      sum += std::isnan(value) ? precisions[dims + j] - Strip::all(log_two_pi)
                               : precisions[j] * deviation * deviation;
    }
    return constant - Strip::all(0.5) * sum;
  }

  LOCKSTEP_SHARED static constexpr int packed(int a, int b) {
    return greater(a, b) * (greater(a, b) + 1) / 2 + lesser(a, b);
  }
  LOCKSTEP_SHARED static constexpr int work_size(int dims, int missing) {
    return dims + packed(missing, 0) + missing;
  }

  /// With precision P, the missing cells M have covariance C = inverse(P_MM) and mean deviation -C (P d)_M
  /// given the rest. The marginal is the joint density there, times (2 pi)^(|M| / 2) sqrt(det C). Leaves the
  /// completed deviation in `work`, and after it C, packed.
  template <class Cell>
  LOCKSTEP_SHARED Strip correlated(const Cell& cell, const int* missing, int count, Strip* work) const {
    Strip* deviation = work;
    for (int j = 0; j < dims; ++j) {
      const double value = cell(j);
      deviation[j] = std::isnan(value) ? Strip{} : Strip::all(value) - means[j];
    }
    Strip* covariance = deviation + dims;
    Strip* spare = covariance + packed(count, 0);
    Strip sum = invert(missing, count, covariance, spare) - Strip::all(count * log_two_pi);
    for (int a = 0; a < count; ++a) spare[a] = dot(precisions + missing[a] * dims, deviation, dims);
    for (int a = 0; a < count; ++a) {
      Strip mean{};
      for (int b = 0; b < count; ++b) mean += covariance[packed(a, b)] * spare[b];
      deviation[missing[a]] = Strip{} - mean;
    }
    for (int i = 0; i < dims; ++i) {
      const Strip* row = precisions + i * dims;
      sum += deviation[i] * (row[i] * deviation[i] + Strip::all(2) * dot(row, deviation, i));
    }
    return constant - Strip::all(0.5) * sum;
  }

 private:
  LOCKSTEP_SHARED static Strip dot(const Strip* a, const Strip* b, int size) {
    Strip even = size % 2 == 1 ? a[size - 1] * b[size - 1] : Strip{};
    Strip odd{};
    for (int j = 0; j + 1 < size; j += 2) {
      even += a[j] * b[j];
      odd += a[j + 1] * b[j + 1];
    }
    return even + odd;
  }

  /// Inverts P_MM by bordering: each further cell is one rank-one update. Returns its log-determinant.
  LOCKSTEP_SHARED Strip invert(const int* missing, int count, Strip* inverse, Strip* spare) const {
    Strip log_determinant{};
    for (int n = 0; n < count; ++n) {
      const Strip* row = precisions + missing[n] * dims;
      Strip pivot = row[missing[n]];
      for (int a = 0; a < n; ++a) {
        Strip sum{};
        for (int b = 0; b < n; ++b) sum += inverse[packed(a, b)] * row[missing[b]];
        spare[a] = sum;
        pivot = pivot - sum * row[missing[a]];
      }
      // Rounding may not take a pivot below what a double can tell from zero.
      pivot = Strip::of([&](int l) { return greater(pivot.values[l], 1e-16 * row[missing[n]].values[l]); });
      log_determinant += Strip::of([&](int l) { return log(pivot.values[l]); });
      const Strip reciprocal = Strip::of([&](int l) { return 1 / pivot.values[l]; });
      for (int a = 0; a < n; ++a) {
        const Strip scaled = spare[a] * reciprocal;
        for (int b = 0; b <= a; ++b) inverse[packed(a, b)] += scaled * spare[b];
        inverse[packed(n, a)] = Strip{} - scaled;
      }
      inverse[packed(n, n)] = reciprocal;
    }
    return log_determinant;
  }
};

struct Posterior {
  int likeliest;
  double log_density;
};

/// Turns the components' log-densities into their probabilities.
LOCKSTEP_SHARED Posterior normalise(double* values, int components, bool hard) {
  int likeliest = 0;
  for (int k = 1; k < components; ++k) likeliest = values[k] > values[likeliest] ? k : likeliest;
  const double top = values[likeliest];
  for (int k = 0; k < components; ++k) {
    // Anything smaller would make products subnormal, and slow.
    const double soft = values[k] - top > -300 ? exp(values[k] - top) : 0;
    values[k] = !hard ? soft : k == likeliest ? 1 : 0;
  }
  double sum = 0;
  for (int k = 0; k < components; ++k) sum += values[k];
  const double share = 1 / sum;
  for (int k = 0; k < components; ++k) values[k] *= share;
  return {likeliest, top + std::log(sum)};
}

}  // namespace lockstep::ops
