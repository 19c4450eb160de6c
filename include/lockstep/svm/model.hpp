#pragma once

#include "lockstep/matrix.hpp"
#include "lockstep/report.hpp"
#include "lockstep/svm/expansion.hpp"
#include "lockstep/svm/options.hpp"

namespace lockstep::svm {

struct Model {
  Options options;  ///< As used: the loss, gamma and the tolerance are settled.
  Schema schema;
  /// Of a linear model: a row for each term of lockstep/terms.hpp. With more than two classes there is a
  /// column for each, fitted against the rest.
  Matrix<double> coefficients;
  Expansion expansion;             ///< Of a kernel model.
  std::vector<double> term_means;  ///< In the training data.
  /// c times the weighted sum of the loss, plus half the squared norm; summed over the two-class problems.
  double objective = 0;
  double duality_gap = 0;  ///< No model has an objective that is lower by more than this.
  FitReport report;

  /// The number of classes if there are more than two, and otherwise 1.
  [[nodiscard]] Index outputs() const {
    return schema.target.levels.size() > 2 ? std::ssize(schema.target.levels) : 1;
  }
};

}  // namespace lockstep::svm
