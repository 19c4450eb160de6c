// Boosting problems that between them take every path through the kernels.
#pragma once

#include <string>
#include <vector>

#include "lockstep/lockstep.hpp"

namespace lockstep::test {

/// Numbers with missing cells, a repeated column, mostly-zero columns, and categories in the last columns.
struct Problem {
  Matrix<float> x;
  CsrMatrix<float> sparse;  ///< The same rows.
  std::vector<double> y;
  std::vector<float> weights;
};

struct Scenario {
  std::string name;
  Index rows = 6000;
  int numeric_columns = 12;
  std::vector<int> levels{};  ///< Of each categorical column.
  int classes = 2;            ///< 0 for a regression.
  bool weighted = false;      ///< Some weights are 0, and a few are outliers.
  bool sparse = false;
  gbdt::Options options{};

  [[nodiscard]] Problem generate(unsigned seed = 1) const;
  /// The options, with the categorical columns named.
  [[nodiscard]] gbdt::Options full_options() const;
  [[nodiscard]] Dataset view(const Problem& problem) const;
  /// Scores every metric that applies on a second draw of the problem.
  [[nodiscard]] gbdt::Model fit(Context& context) const;
};

const std::vector<Scenario>& scenarios();

}  // namespace lockstep::test
