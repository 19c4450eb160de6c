#pragma once

#include "lockstep/matrix.hpp"

namespace lockstep::svm {

/// The support vectors of a kernel model, and their weights. Terms are those of lockstep/terms.hpp.
///
/// Classes p < q make a pair, in the order (0, 1), (0, 2), ..., (1, 2), ... Its decision is its intercept
/// plus the weighted kernels of those two classes' vectors, and is positive for q. A regression has one pair,
/// and its vectors are one group.
struct Expansion {
  std::vector<Index> rows;                ///< Each vector's row in the training data.
  std::vector<Index> group_sizes;         ///< The vectors come class by class.
  std::vector<std::int32_t> dense_terms;  ///< Ascending.
  Matrix<double> dense;                   ///< [vector][place in dense_terms]
  CsrMatrix<double> sparse;               ///< [vector][term], for the other terms.
  Matrix<double> weights;                 ///< [vector][other class], with no column for the vector's own.
  std::vector<double> intercepts;         ///< Of each pair.
  /// [pair][a, b], where q's chance against p is 1 / (1 + exp(-a decision - b)). Empty without probabilities.
  Matrix<double> sigmoids;
};

}  // namespace lockstep::svm
