// What every fitted CP model must satisfy.
#pragma once

#include "support/checks.hpp"
#include "support/cp_naive.hpp"

namespace lockstep::test {

inline const std::vector<double>& history_of(const cp::Model& model) {
  return model.report.history.at(0).values;
}

inline testing::AssertionResult never_rises(const std::vector<double>& values, double slack) {
  if (values.size() < 2) return testing::AssertionFailure() << "there are " << values.size() << " values";
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (values[i] <= values[i - 1] + slack) continue;
    return testing::AssertionFailure()
           << "value " << i << " is " << values[i] - values[i - 1] << " above " << values[i - 1];
  }
  return testing::AssertionSuccess();
}

/// The form that cp::Model describes. It implies that every number is finite.
inline testing::AssertionResult in_normal_form(const cp::Model& model) {
  std::vector<int> signed_modes = vector_of<int>(model.order(), std::identity());
  for (const int mode : model.options.fixed_modes) std::erase(signed_modes, mode);
  if (!signed_modes.empty()) signed_modes.pop_back();
  for (Index r = 0; r < model.rank(); ++r) {
    const double weight = model.weights[r];
    if (!std::isfinite(weight) || weight < 0 || (r > 0 && weight > model.weights[r - 1]))
      return testing::AssertionFailure() << "the weights are " << testing::PrintToString(model.weights);
    for (int mode = 0; mode < model.order(); ++mode) {
      const Matrix<double>& factor = model.factors[mode];
      const auto [low, high] =
          std::ranges::minmax(vector_of(factor.rows(), [&](Index i) { return factor(i, r); }));
      const double squares = column_dot(factor, r, factor, r);
      const bool unit = std::abs(squares - 1) < 1e-12;
      const bool positive = high >= -low || std::ranges::count(signed_modes, mode) == 0;
      if (unit && positive && (low >= 0 || !model.options.nonnegative)) continue;
      return testing::AssertionFailure() << "column " << r << " of mode " << mode << " runs from " << low
                                         << " to " << high << ", and its squares sum to " << squares;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace lockstep::test
