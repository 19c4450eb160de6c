#pragma once

#include "lockstep/cp/options.hpp"
#include "lockstep/matrix.hpp"
#include "lockstep/report.hpp"

namespace lockstep::cp {

/// Entry (i, j, ...) is the sum over r of weights[r] * factors[0](i, r) * factors[1](j, r) * ...
///
/// In a fitted model the weights descend and are not negative, and the columns have unit length. A column's
/// largest entry is positive, but for the fixed modes and the last of the others.
struct Model {
  std::vector<double> weights{};
  std::vector<Matrix<double>> factors{};  ///< For each mode, its size by the rank.

  Options options{};
  /// |X - mean| / |X| over the observed entries, where the mean is what the loss expects of an entry.
  double relative_error = 0;
  double loss = 0;                       ///< Summed over the observed entries, without the ridge.
  std::vector<double> restart_losses{};  ///< Each start's last value of report.history[0].
  bool rank_deficient = false;           ///< Some components could not be told apart from the others.
  FitReport report{};                    ///< Of the best start. `rows` counts the observed or stored entries.

  [[nodiscard]] Index rank() const { return std::ssize(weights); }
  [[nodiscard]] Index order() const { return std::ssize(factors); }
  [[nodiscard]] std::vector<Index> shape() const {
    std::vector<Index> sizes;
    sizes.reserve(factors.size());
    for (const Matrix<double>& factor : factors) sizes.push_back(factor.rows());
    return sizes;
  }
};

}  // namespace lockstep::cp
