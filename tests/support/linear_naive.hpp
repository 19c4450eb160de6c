// GLMs and linear SVMs as textbooks write them. Term 0 is the intercept, and term j + 1 is column j.
#pragma once

#include <optional>

#include "support/linear_samples.hpp"

namespace lockstep::test {

struct LabelledRows {
  Matrix<double> x;
  std::vector<double> y;
  std::vector<double> weights{};  ///< Empty for all 1.
  std::vector<double> offsets{};  ///< Empty for none.

  [[nodiscard]] double term(Index row, Index j) const { return j == 0 ? 1 : x(row, j - 1); }
  [[nodiscard]] double weight(Index row) const { return weights.empty() ? 1 : weights[row]; }
  [[nodiscard]] double margin(Index row, const Matrix<double>& coefficients, Index output = 0) const;

  /// The library's fits, from this x or from the same rows in another form.
  glm::Model fit_glm(Context& context, const glm::Options& options, std::optional<Features> form = {}) const;
  svm::Model fit_svm(Context& context, const svm::Options& options, std::optional<Features> form = {}) const;
};

/// Sixty rows made by formulas, on which the peers were run. The weights are 1, 2 and 3 in turn.
LabelledRows peer_rows(const glm::Options& kind, double strength = 1);

struct NaiveGlm {
  Matrix<double> coefficients;
  Matrix<double> covariance;
  Matrix<double> standard_errors;
  Matrix<double> robust_errors;
  double deviance = 0;
  double pearson = 0;
  double dispersion = 1;
};

/// Fisher scoring for one output, and the sandwich. The options name their family, link and weighting.
NaiveGlm naive_irls(const LabelledRows& data, const glm::Options& options);

/// Each row's mean, or its probability for each class.
Matrix<double> naive_means(const LabelledRows& data, const glm::Model& model);
double naive_deviance(const LabelledRows& data, const glm::Model& model);

/// The largest distance of a term's subgradient from 0, with the term centred and of unit variance.
double optimality_violation(const LabelledRows& data, const glm::Model& model);

/// Labels are 0 and 1 where the loss classifies.
double naive_objective(const LabelledRows& data, const svm::Options& options,
                       const Matrix<double>& coefficients);

/// The objective that the alternating direction method of multipliers reaches, which is never below the
/// least.
/// A spring joins each margin to the copy that the loss sees. Soft ones suit classes that barely overlap.
double reached_objective(const LabelledRows& data, const svm::Options& options, int iterations,
                         double stiffness = 3);

/// A square matrix whose rows have the same products with each other as those of x.
Matrix<double> with_same_products(const Matrix<double>& x);

}  // namespace lockstep::test
