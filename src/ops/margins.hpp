#pragma once

#include "ops/math.hpp"

namespace lockstep::ops {

/// How margins become predictions.
enum class Link : std::int32_t { identity, sigmoid, softmax };

/// p_k = e^(margin_k - largest) / sum
struct Softmax {
  double largest;
  double sum;
};

/// A model's raw outputs for some rows.
struct Margins {
  double* values = nullptr;
  Index row_stride = 0;
  Index output_stride = 0;
  int outputs = 1;
  Link link = Link::identity;

  [[nodiscard]] LOCKSTEP_SHARED double& at(Index row, int output) const {
    return values[row * row_stride + output * output_stride];
  }

  /// The first of the outputs with the largest margin.
  [[nodiscard]] LOCKSTEP_SHARED int likeliest(Index row) const {
    int best = 0;
    for (int k = 1; k < outputs; ++k) best = at(row, k) > at(row, best) ? k : best;
    return best;
  }

  /// T is the precision of the exponentials.
  template <class T = double>
  [[nodiscard]] LOCKSTEP_SHARED Softmax softmax(Index row) const {
    Softmax terms{at(row, 0), 0};
    if (link != Link::softmax) return terms;
    for (int k = 1; k < outputs; ++k) terms.largest = greater(terms.largest, at(row, k));
    for (int k = 0; k < outputs; ++k) terms.sum += exp(static_cast<T>(at(row, k) - terms.largest));
    return terms;
  }

  [[nodiscard]] LOCKSTEP_SHARED double response(Index row, int output, const Softmax& terms) const {
    const double margin = at(row, output);
    if (link == Link::identity) return margin;
    return link == Link::sigmoid ? sigmoid(margin) : exp(margin - terms.largest) / terms.sum;
  }

  LOCKSTEP_SHARED void replace_by_responses(Index row) const {
    const Softmax terms = softmax(row);
    for (int k = 0; k < outputs; ++k) at(row, k) = response(row, k, terms);
  }
};

}  // namespace lockstep::ops
