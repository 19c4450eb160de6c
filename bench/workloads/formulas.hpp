// Each workload as a closed formula over one row's random draws, for the host and the device alike.
// draw_row fills x and returns the label.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>

#include "ops/shared.hpp"
#include "workloads.hpp"

namespace lockstep::workloads {

/// Distributions over `Bits`, which returns the next 32 random bits of one row's stream.
template <class Bits>
class Draws {
 public:
  LOCKSTEP_SHARED explicit Draws(Bits bits) : bits_(bits) {}

  /// Strictly between 0 and 1, so its logarithm is finite and negative.
  LOCKSTEP_SHARED float uniform() { return (static_cast<float>(bits_() >> 9) + 0.5F) * 0x1p-23F; }

  /// Box-Muller, which gives two at a time.
  LOCKSTEP_SHARED void normals(float* z, int count) {
    for (int j = 0; j < count; j += 2) {
      const float radius = std::sqrt(-2 * std::log(uniform()));
      const float angle = 2 * std::numbers::pi_v<float> * uniform();
      z[j] = radius * std::cos(angle);
      if (j + 1 < count) z[j + 1] = radius * std::sin(angle);
    }
  }

  LOCKSTEP_SHARED float bernoulli(float log_odds) {
    return uniform() * (1 + std::exp(-log_odds)) < 1 ? 1 : 0;
  }

  LOCKSTEP_SHARED float exponential() { return -std::log(uniform()); }

  /// The greatest of the logits plus Gumbel noise is a draw from their softmax.
  template <class LogitOf>
  LOCKSTEP_SHARED float category(int count, LogitOf logit_of) {
    int label = 0;
    float greatest = std::numeric_limits<float>::lowest();
    for (int k = 0; k < count; ++k) {
      const float perturbed = logit_of(k) - std::log(exponential());
      if (perturbed > greatest) {
        greatest = perturbed;
        label = k;
      }
    }
    return static_cast<float>(label);
  }

 private:
  Bits bits_;
};

/// Three-way interactions of falling weight over the first 28 columns at most.
LOCKSTEP_SHARED float interactions(const float* z, int columns, int shift = 0) {
  float sum = 0;
  for (int j = 0; j < std::min(columns, 28); ++j) {
    const float a = z[(j + shift) % columns];
    const float b = z[(3 * j + 1 + shift) % columns];
    const float c = z[(7 * j + 2 + shift) % columns];
    const float term = std::sin(1.5F * a + b) * std::tanh(c) + 0.5F * (std::abs(a) - 0.8F);
    sum += term / std::sqrt(static_cast<float>(1 + j));
  }
  return sum;
}

template <class Bits>
LOCKSTEP_SHARED float draw_row(Higgs /*formula*/, Draws<Bits> draws, float* x) {
  draws.normals(x, Higgs::columns);
  const float label = draws.bernoulli(2 * interactions(x, Higgs::columns));
  for (int j = 0; j < Higgs::columns; j += 2) x[j] = std::exp(0.5F * x[j]);
  for (int j = 9; j < 25; j += 4) x[j] = std::rint(std::fmin(std::fmax(x[j], -1.0F), 1.0F));
  return label;
}

template <class Bits>
LOCKSTEP_SHARED float draw_row(Airline formula, Draws<Bits> draws, float* x) {
  const auto levels = formula.levels();
  float log_odds = -2.4F;
  for (int j = 0; j < Airline::categorical_columns; ++j) {
    const auto count = static_cast<float>(levels[j]);
    const float u = draws.uniform();
    x[j] = std::min(j < 3 ? std::floor(count * u) : std::floor(std::pow(count + 1, u)) - 1, count - 1);
    log_odds += 0.25F * std::sin(12.9F * x[j] + 7.2F * static_cast<float>(j));
  }
  const float hour = draws.uniform();
  const float distance = draws.uniform();
  x[6] = std::rint(2400 * hour);
  x[7] = std::rint(std::exp(4.5F + 3.5F * distance));
  log_odds += 1.6F * hour + 0.2F * std::sin(9 * distance);
  log_odds += 0.6F * std::sin(5.3F * x[0] + 3.7F * x[1]);
  log_odds += 0.6F * std::sin(2.9F * x[3]) * std::sin(4.1F * x[4]);
  log_odds += 0.5F * std::sin(6.1F * x[5] + 4 * hour);
  return draws.bernoulli(log_odds);
}

template <class Bits>
LOCKSTEP_SHARED float draw_row(Wide formula, Draws<Bits> draws, float* x) {
  draws.normals(x, formula.columns);
  float log_odds = interactions(x, formula.columns);
  for (int j = 0; j < formula.columns; ++j) log_odds += x[j] / std::sqrt(static_cast<float>(10 + j));
  return draws.bernoulli(log_odds);
}

template <class Bits>
LOCKSTEP_SHARED float draw_row(Multiclass formula, Draws<Bits> draws, float* x) {
  const int continuous = std::max(10, formula.classes);
  draws.normals(x, Multiclass::columns);
  for (int j = continuous; j < Multiclass::columns; ++j) x[j] = x[j] > 1.5F ? 1 : 0;
  return draws.category(formula.classes,
                        [&](int k) { return 3 * interactions(x, continuous, k) + x[continuous + k]; });
}

}  // namespace lockstep::workloads
