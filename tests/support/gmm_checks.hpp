// What every fitted mixture must satisfy.
#pragma once

#include <map>

#include "support/checks.hpp"
#include "support/gmm_naive.hpp"

namespace lockstep::test {

inline const std::vector<double>& history_of(const gmm::Model& model) {
  return model.report.history.at(0).values;
}

inline testing::AssertionResult never_falls(const std::vector<double>& values, double slack) {
  for (std::size_t i = 1; i < values.size(); ++i) {
    if (!(values[i] >= values[i - 1] - slack))
      return testing::AssertionFailure()
             << "value " << i << " of " << values.size() << " falls by " << values[i - 1] - values[i];
  }
  return testing::AssertionSuccess();
}

/// Finite, with positive weights that sum to 1 and positive definite covariances.
inline testing::AssertionResult is_sound(const gmm::Model& model) {
  const auto finite = [](double value) { return std::isfinite(value); };
  if (!finite(model.log_likelihood) || !std::ranges::all_of(model.means.values(), finite) ||
      !std::ranges::all_of(history_of(model), finite))
    return testing::AssertionFailure() << "a score or a mean is not finite";
  if (!(std::abs(std::reduce(model.weights.begin(), model.weights.end()) - 1) < 1e-12 &&
        std::ranges::min(model.weights) > 0))
    return testing::AssertionFailure() << "the weights are " << testing::PrintToString(model.weights);
  for (Index k = 0; k < model.components(); ++k) {
    const Matrix<double> root = root_of(model, k);
    for (Index j = 0; j < model.columns(); ++j) {
      if (!std::isnormal(root(j, j)))
        return testing::AssertionFailure() << "covariance " << k << " is not positive definite";
    }
  }
  return testing::AssertionSuccess();
}

/// The components in the order of their first column's mean.
inline gmm::Model ascending(const gmm::Model& model) {
  std::vector<Index> order = vector_of<Index>(model.components(), std::identity());
  std::ranges::sort(order, {}, [&](Index k) { return model.means(k, 0); });
  gmm::Model sorted = model;
  sorted.weights = vector_of(model.components(), [&](Index k) { return model.weights[order[k]]; });
  sorted.means = matrix_of<double>(model.components(), model.columns(),
                                   [&](Index k, Index j) { return model.means(order[k], j); });
  set_covariances(sorted, [&](Index k, Index i, Index j) { return model.covariance(order[k], i, j); });
  return sorted;
}

/// Whether two labellings make the same groups, whatever they number them.
inline testing::AssertionResult same_clusters(const std::vector<std::int32_t>& a,
                                              const std::vector<std::int32_t>& b) {
  if (a.size() != b.size()) return testing::AssertionFailure() << "their lengths differ";
  std::map<int, int> forth;
  std::map<int, int> back;
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (forth.emplace(a[i], b[i]).first->second != b[i] || back.emplace(b[i], a[i]).first->second != a[i])
      return testing::AssertionFailure() << "they part at row " << i;
  }
  return testing::AssertionSuccess();
}

}  // namespace lockstep::test
