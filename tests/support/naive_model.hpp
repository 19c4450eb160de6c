// What a model means, as its header states it and with the standard library's arithmetic.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "lockstep/lockstep.hpp"

namespace lockstep::test {

/// The level that a category code stands for, or -1.
inline int naive_level(const Field& field, double code) {
  const auto at = std::ranges::partition_point(
      field.levels, [&](const std::string& level) { return std::stod(level) < code; });
  return at != field.levels.end() && std::stod(*at) == code ? static_cast<int>(at - field.levels.begin())
                                                            : -1;
}

inline bool goes_left(const Schema& schema, const gbdt::Split& split, std::span<const float> row) {
  const Field& field = schema.inputs[split.input];
  const double value = row[field.position];
  if (!field.categorical) return std::isnan(value) ? split.missing_left : value <= split.threshold;
  const int level = naive_level(field, value);
  return level < 0 ? split.missing_left : std::ranges::count(split.categories, level) > 0;
}

inline int naive_leaf(const Schema& schema, const gbdt::Tree& tree, std::span<const float> row) {
  int node = tree.splits.empty() ? ~0 : 0;
  while (node >= 0) {
    const gbdt::Split& split = tree.splits[node];
    node = goes_left(schema, split, row) ? split.left : split.right;
  }
  return ~node;
}

inline void add_tree(const Schema& schema, const gbdt::Tree& tree, const Matrix<float>& x, Index output,
                     Matrix<double>& margins) {
  for (Index i = 0; i < x.rows(); ++i)
    margins(i, output) += tree.leaves[naive_leaf(schema, tree, x.row(i))].value;
}

inline Matrix<double> naive_margins(const gbdt::Model& model, const Matrix<float>& x) {
  Matrix<double> margins(x.rows(), model.outputs());
  for (Index i = 0; i < x.rows(); ++i) std::ranges::copy(model.base_scores, &margins(i, 0));
  for (Index t = 0; t < std::ssize(model.trees); ++t)
    add_tree(model.schema, model.trees[t], x, t % model.outputs(), margins);
  return margins;
}

inline double naive_response(gbdt::Objective objective, std::span<const double> margins, Index output) {
  if (objective == gbdt::Objective::squared_error) return margins[0];
  if (objective == gbdt::Objective::binary) return 1 / (1 + std::exp(-margins[0]));
  double sum = 0;
  for (const double margin : margins) sum += std::exp(margin - margins[output]);
  return 1 / sum;
}

/// What the objective minimises for one row.
inline double naive_loss(gbdt::Objective objective, std::span<const double> margins, double label) {
  if (objective == gbdt::Objective::squared_error) return (margins[0] - label) * (margins[0] - label) / 2;
  if (objective == gbdt::Objective::binary)
    return std::log1p(std::exp(label == 1 ? -margins[0] : margins[0]));
  return -std::log(naive_response(objective, margins, static_cast<Index>(label)));
}

}  // namespace lockstep::test
