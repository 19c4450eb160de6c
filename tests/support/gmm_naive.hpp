// The textbook's mixture formulas, a row and a component at a time, in long double.
#pragma once

#include "support/gmm_samples.hpp"

namespace lockstep::test {

struct NaiveScores {
  Matrix<double> probabilities;
  std::vector<double> log_densities;  ///< Of the cells that each row has.
  double total_weight = 0;            ///< Of the rows that have any.
  double log_likelihood = 0;          ///< Their weighted mean.
};

/// With no weights, each row counts once.
NaiveScores naive_scores(const gmm::Model& model, const Matrix<double>& x,
                         std::span<const double> weights = {});

/// One step of EM, in which missing cells of correlated columns have their moments given the rest of their
/// row.
gmm::Model naive_em_step(const gmm::Model& model, const Matrix<double>& x, std::span<const double> weights,
                         double ridge);

}  // namespace lockstep::test
