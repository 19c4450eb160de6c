#include "support/scenarios.hpp"

#include <cmath>
#include <random>

namespace lockstep::test {
namespace {

constexpr float missing = std::numeric_limits<float>::quiet_NaN();

/// Fills row i, and returns the signal in it.
double draw_row(const Scenario& scenario, std::mt19937& random, Matrix<float>& x, Index i) {
  std::normal_distribution<float> normal;
  std::uniform_real_distribution<double> uniform;
  double signal = 0;
  for (int j = 0; j < scenario.numeric_columns; ++j) {
    float value = j == 5 ? x(i, 1) : normal(random);
    if (j % 4 == 2) value = uniform(random) < 0.9 ? 0 : value;
    if (j % 4 == 3) value = std::round(2 * value);
    if (j % 3 == 0 && uniform(random) < 0.1) value = missing;
    x(i, j) = value;
    signal +=
        (std::isnan(value) ? 0.7 : std::sin(value + (j > 0 && x(i, j - 1) > 0 ? 1.0 : 0.0))) / (1 + j % 7);
  }
  for (Index j = scenario.numeric_columns; const int levels : scenario.levels) {
    const double level = std::floor(levels * std::pow(uniform(random), 3));
    x(i, j++) = uniform(random) < 0.05 ? missing : static_cast<float>(level);
    signal += 0.5 * std::sin(3.7 * level);
  }
  return signal + 0.5 * normal(random);
}

}  // namespace

Problem Scenario::generate(unsigned seed) const {
  std::mt19937 random(seed);
  Problem problem{{rows, numeric_columns + std::ssize(levels)}, {}, {}, {}};
  problem.sparse.columns = problem.x.columns();
  for (Index i = 0; i < rows; ++i) {
    const double signal = draw_row(*this, random, problem.x, i);
    const double outlier = weighted && i % 997 == 0 ? 1e4 : 1;
    problem.y.push_back(classes == 0 ? signal * outlier
                                     : static_cast<double>(std::lround(signal + 100) % classes));
    problem.weights.push_back(i % 50 == 7    ? 0
                              : i % 499 == 3 ? 1000
                                             : 0.25F * static_cast<float>(1 + random() % 8));
    for (std::int32_t j = 0; j < problem.x.columns(); ++j) {
      if (problem.x(i, j) == 0) continue;
      problem.sparse.indices.push_back(j);
      problem.sparse.values.push_back(problem.x(i, j));
    }
    problem.sparse.offsets.push_back(std::ssize(problem.sparse.values));
  }
  return problem;
}

gbdt::Options Scenario::full_options() const {
  gbdt::Options full = options;
  if (classes > 2) full.objective = gbdt::Objective::multiclass;
  for (int j = 0; j < std::ssize(levels); ++j) full.categorical.emplace_back(numeric_columns + j);
  return full;
}

Dataset Scenario::view(const Problem& problem) const {
  return {sparse ? Features(problem.sparse) : Features(problem.x), problem.y,
          weighted ? Values(problem.weights) : Values()};
}

gbdt::Model Scenario::fit(Context& context) const {
  const Problem training = generate(1);
  Scenario fewer = *this;
  fewer.rows = rows / 3 + 1;
  const Problem validation = fewer.generate(2);
  gbdt::Options scored = full_options();
  scored.metrics = {"rmse"};
  if (classes > 0) scored.metrics = {"logloss", "auc", "accuracy", "rmse"};
  const Dataset data = view(training);
  return gbdt::fit(context, data.x, data.y, scored,
                   {.weights = data.weights, .validation = {view(validation)}});
}

const std::vector<Scenario>& scenarios() {
  static const std::vector<Scenario> all{
      {.name = "defaults", .options = {.rounds = 6}},
      {.name = "everything",
       .rows = 20'000,
       .numeric_columns = 25,
       .levels = {3, 40, 300},
       .weighted = true,
       .options = {.rounds = 5,
                   .max_leaves = 63,
                   .l1 = 0.5,
                   .l2 = 2,
                   .row_fraction = 0.7,
                   .column_fraction = 0.6,
                   .seed = 7}},
      {.name = "regression_by_depth",
       .numeric_columns = 7,
       .classes = 0,
       .weighted = true,
       .options = {.rounds = 4, .max_depth = 7, .min_leaf_rows = 1, .min_gain = 0.01}},
      {.name = "classes",
       .numeric_columns = 40,
       .levels = {9},
       .classes = 5,
       .weighted = true,
       .options = {.rounds = 3, .max_leaves = 20, .max_depth = 6, .row_fraction = 0.8}},
      {.name = "sparse",
       .numeric_columns = 90,
       .levels = {2, 600},
       .weighted = true,
       .sparse = true,
       .options = {.rounds = 4, .min_category_rows = 20}},
      {.name = "sparse_without_counts",
       .numeric_columns = 30,
       .classes = 0,
       .sparse = true,
       .options = {.rounds = 3, .min_leaf_rows = 1}},
      {.name = "many_levels",
       .rows = 30'000,
       .numeric_columns = 0,
       .levels = {257, 5000, 70'000},
       .options = {.rounds = 2, .category_smoothing = 2, .min_category_rows = 10}},
      {.name = "many_leaves",
       .rows = 9000,
       .numeric_columns = 4,
       .classes = 0,
       .options = {.rounds = 2, .max_leaves = 2500, .max_bins = 31, .min_leaf_rows = 1}},
      {.name = "long_segments",
       .rows = 150'000,
       .numeric_columns = 28,
       .options = {.rounds = 2, .max_leaves = 255, .min_leaf_rows = 1}},
      {.name = "tiny",
       .rows = 33,
       .numeric_columns = 1,
       .options = {.rounds = 3, .max_bins = 2, .min_leaf_rows = 2}},
  };
  return all;
}

}  // namespace lockstep::test
