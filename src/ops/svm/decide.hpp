// From the decisions of pairs of classes to a row's outputs.
#pragma once

#include "ops/math.hpp"

namespace lockstep::ops {

/// One against one. A regression counts as two classes.
struct Pairing {
  int classes;
  const double* intercepts = nullptr;
  const double* sigmoids = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED int pairs() const { return classes * (classes - 1) / 2; }
  [[nodiscard]] LOCKSTEP_SHARED int outputs() const { return classes > 2 ? classes : 1; }
  [[nodiscard]] LOCKSTEP_SHARED int pair(int p, int q) const {
    const int lower = lesser(p, q);
    return lower * (2 * classes - lower - 3) / 2 + greater(p, q) - 1;
  }
  /// Where a vector of class `own` keeps its weight against `other`.
  [[nodiscard]] LOCKSTEP_SHARED static int column(int own, int other) {
    return other > own ? other - 1 : other;
  }

  /// A class's score is its wins, plus less than a third that grows with its summed decisions and so settles
  /// ties.
  LOCKSTEP_SHARED void vote(const double* decisions, double* out) const {
    if (classes == 2) {
      out[0] = decisions[0];
      return;
    }
    for (int own = 0; own < classes; ++own) {
      int wins = 0;
      double lead = 0;
      for (int other = 0; other < classes; ++other) {
        if (other == own) continue;
        const double decision = decisions[pair(own, other)];
        wins += (decision > 0) == (own > other) ? 1 : 0;
        lead += own > other ? decision : -decision;
      }
      out[own] = wins + lead / (3 * (std::abs(lead) + 1));
    }
  }

  /// With r_ij the chance of i against j, the probabilities minimise the sum of (r_ji p_i - r_ij p_j)^2 (Wu,
  /// Lin and Weng, 2004), here by Gauss-Seidel sweeps. The decisions are overwritten.
  LOCKSTEP_SHARED void couple(double* decisions, double* out) const {
    constexpr double least_chance = 1e-7;
    constexpr int most_sweeps = 500;
    for (int i = 0; i < pairs(); ++i)
      decisions[i] = sigmoid(sigmoids[2 * i] * decisions[i] + sigmoids[2 * i + 1]);
    if (classes == 2) {
      out[0] = decisions[0];
      return;
    }
    const auto chance = [&](int own, int other) {
      const double upper = clamped(decisions[pair(own, other)], least_chance, 1 - least_chance);
      return own > other ? upper : 1 - upper;
    };
    for (int k = 0; k < classes; ++k) out[k] = 1.0 / classes;
    double moved = 1;
    for (int sweep = 0; sweep < most_sweeps && moved > 1e-12; ++sweep) {
      double misfit = 0;
      for (int i = 0; i < classes; ++i) {
        for (int j = 0; j < i; ++j) {
          const double difference = out[i] - chance(i, j) * (out[i] + out[j]);
          misfit += difference * difference;
        }
      }
      double total = moved = 0;
      for (int i = 0; i < classes; ++i) {
        double pull = misfit;
        double weight = 0;
        for (int j = 0; j < classes; ++j) {
          if (j == i) continue;
          const double loses = chance(j, i);
          pull += loses * (1 - loses) * out[j];
          weight += loses * loses;
        }
        moved += std::abs(pull / weight - out[i]);
        total += out[i] = pull / weight;
      }
      for (int k = 0; k < classes; ++k) out[k] /= total;
    }
  }
};

struct DecideRows {
  static constexpr int cost = 200;
  Pairing pairing;
  Index rows;
  /// The weighted kernels of each class's vectors, as [row][class][other class]; or, for one pair, of them
  /// all.
  const double* sums;
  const double* kept;  ///< 0 for a row that is dropped; or null.
  bool probabilities;
  double* decisions;  ///< Workspace, [row][pair].
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const int classes = pairing.classes;
    double* own = decisions + row * pairing.pairs();
    double* outputs = out + row * pairing.outputs();
    const auto sum = [&](int p, int q) {
      return sums[(row * classes + p) * (classes - 1) + Pairing::column(p, q)];
    };
    for (int p = 0, pair = 0; p < classes; ++p) {
      for (int q = p + 1; q < classes; ++q, ++pair)
        own[pair] = pairing.intercepts[pair] + (classes == 2 ? sums[row] : sum(p, q) + sum(q, p));
    }
    probabilities ? pairing.couple(own, outputs) : pairing.vote(own, outputs);
    if (kept == nullptr || kept[row] != 0) return;
    for (int k = 0; k < pairing.outputs(); ++k) outputs[k] = not_a_number;
  }
};

}  // namespace lockstep::ops
