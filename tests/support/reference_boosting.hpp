// Boosting around the reference tree. Of the library it takes only the cuts, the random draws and, when
// retracing, the rounded gradients.
#pragma once

#include "support/reference_tree.hpp"

namespace lockstep::test {

struct LabelledRows {
  const Matrix<float>& x;
  std::span<const double> y;       ///< Numbers, or classes from 0.
  std::span<const float> weights;  ///< Empty for all 1.

  [[nodiscard]] float weight(Index row) const { return weights.empty() ? 1 : weights[row]; }
};

/// What each of the model's trees should be, given the ones before it and the library's integer gradients.
std::vector<gbdt::Tree> retrace(const gbdt::Model& model, const LabelledRows& data);

/// A model with the same schema and options, fitted on gradients that are never rounded.
gbdt::Model refit_in_double(const gbdt::Model& model, const LabelledRows& data);

}  // namespace lockstep::test
