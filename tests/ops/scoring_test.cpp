// Predictions, leaves and metrics, against a naive walk of the model and the textbook formulas.
#include "data/metrics.hpp"
#include "gbdt/model_check.hpp"
#include "ops/gbdt.hpp"
#include "support/boosting_parts.hpp"
#include "support/devices.hpp"
#include "support/naive_model.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

using gbdt::Objective;

/// Grows lopsided as often as not. Returns the link to the subtree.
std::int32_t add_random_subtree(Random& random, const Schema& schema, int splits, gbdt::Tree& tree) {
  if (splits == 0) {
    tree.leaves.push_back({random.normal(), 1});
    return -static_cast<std::int32_t>(tree.leaves.size());
  }
  gbdt::Split split{.input = random.below(std::ssize(schema.inputs)),
                    .threshold = random.below(9) == 0 ? HUGE_VAL : random.below(7) - 3,
                    .missing_left = random.below(2) == 0};
  for (int level = 0; level < std::ssize(schema.inputs[split.input].levels); ++level) {
    if (random.below(3) == 0) split.categories.push_back(level);
  }
  const auto link = static_cast<std::int32_t>(tree.splits.size());
  tree.splits.emplace_back();
  const int on_left = random.below(2) == 0 ? 0 : random.below(splits);
  split.left = add_random_subtree(random, schema, on_left, tree);
  split.right = add_random_subtree(random, schema, splits - 1 - on_left, tree);
  tree.splits[link] = split;
  return link;
}

struct ForestShape {
  Objective objective;
  int rounds;
  int most_splits;
  int columns;
  int levels;  ///< Of every third column; 0 for none.
};

gbdt::Model random_model(Random& random, const ForestShape& shape) {
  gbdt::Model model;
  model.options.objective = shape.objective;
  model.schema.width = shape.columns;
  for (int j = 0; j < shape.columns; ++j) {
    const int levels = j % 3 == 1 ? shape.levels : 0;
    model.schema.inputs.push_back(
        {"", j, levels > 0, vector_of<std::string>(levels, [](Index i) { return number_text(i); })});
  }
  const int classes = shape.objective == Objective::multiclass ? 5
                      : shape.objective == Objective::binary   ? 2
                                                               : 0;
  model.schema.target = {"", -1, classes > 0,
                         vector_of<std::string>(classes, [](Index i) { return number_text(i); })};
  model.base_scores = vector_of(classes > 2 ? classes : 1, [&](Index) { return random.normal(); });
  model.trees.resize(shape.rounds * model.outputs());
  for (gbdt::Tree& tree : model.trees)
    add_random_subtree(random, model.schema, random.below(shape.most_splits + 1), tree);
  return model;
}

/// Values fall on the thresholds, just beside them, beyond them all, and outside the levels.
Matrix<float> random_rows(Random& random, Index rows, const ForestShape& shape) {
  return matrix_of(rows, shape.columns, [&](Index, Index j) {
    const auto whole = static_cast<float>(j % 3 == 1 && shape.levels > 0 ? random.below(shape.levels + 2) - 1
                                                                         : random.below(7) - 3);
    return std::array{whole, whole,         whole,          whole,          std::nextafter(whole, 1e9F),
                      -0.0F, missing_value, infinite_value, -infinite_value}[random.below(9)];
  });
}

LOCKSTEP_DEVICE_SUITE(Prediction);

TEST_P(Prediction, EqualsANaiveWalkOfRandomForests) {
  Random random;
  const std::vector<ForestShape> forests{
      {Objective::squared_error, 0, 0, 1, 0},   {Objective::binary, 3, 0, 2, 0},
      {Objective::squared_error, 33, 30, 3, 0}, {Objective::binary, 7, 600, 31, 33},
      {Objective::multiclass, 9, 12, 5, 700},   {Objective::squared_error, 11, 900, 1300, 0}};
  for (const ForestShape& shape : forests) {
    const gbdt::Model model = random_model(random, shape);
    const Predictor predictor(model);
    for (const Index rows : {0, 1, 31, 33, 521}) {
      SCOPED_TRACE(concat(rows, " rows of ", shape.columns, " columns"));
      const Matrix<float> x = random_rows(random, rows, shape);
      const Matrix<double> margins = naive_margins(model, x);
      ASSERT_TRUE(gbdt::predict(context(), model, x, gbdt::Output::margin) == margins);
      ASSERT_TRUE(gbdt::predict(context(), model, without_zeros(x), gbdt::Output::margin) == margins);
      const Matrix<double> responses = gbdt::predict(context(), model, x);
      std::vector<double> single(model.outputs());
      for (Index i = 0; i < rows; ++i) {
        predictor.predict(x.row(i), single);
        ASSERT_TRUE(std::ranges::equal(single, responses.row(i))) << "row " << i;
        for (Index k = 0; k < model.outputs(); ++k) {
          const double expected = naive_response(shape.objective, margins.row(i), k);
          ASSERT_NEAR(responses(i, k), expected, 1e-14 * std::abs(expected));
        }
      }
    }
  }
}

TEST_P(Prediction, OfAReloadedModelEqualsTheTrainingMarginsAndNoLeafIsEmpty) {
  for (const Scenario& scenario : scenarios()) {
    if (scenario.rows > 30'000) continue;
    SCOPED_TRACE(scenario.name);
    const Problem problem = scenario.generate();
    const Dataset data = scenario.view(problem);
    const auto [trained, margins] = FitPlan(runtime(), data, scenario.full_options()).boost(runtime(), data);
    const auto model = from_bytes<gbdt::Model>(to_bytes(trained));
    const Matrix<double> predicted = gbdt::predict(context(), model, data.x, gbdt::Output::margin);
    EXPECT_TRUE(predicted ==
                matrix_of<double>(scenario.rows, model.outputs(), [&, &margins = margins](Index i, Index k) {
                  return margins[k * scenario.rows + i];
                }));

    const gbdt::Tree& tree = model.trees.back();
    std::vector<Index> sizes(tree.leaves.size());
    for (Index i = 0; i < scenario.rows; ++i) {
      if (!scenario.weighted || problem.weights[i] > 0)
        ++sizes[naive_leaf(model.schema, tree, problem.x.row(i))];
    }
    EXPECT_GE(std::ranges::min(sizes), model.options.min_leaf_rows);
  }
}

struct ScoredRows {
  Objective objective;
  Matrix<double> margins;
  std::vector<double> labels;
  std::vector<float> weights;

  [[nodiscard]] double response(Index row, Index k) const {
    return naive_response(objective, margins.row(row), k);
  }

  template <class Value>
  [[nodiscard]] double mean(const Value& value) const {
    long double sum = 0;
    long double weight = 0;
    for (Index i = 0; i < margins.rows(); ++i) {
      sum += weights[i] * static_cast<long double>(value(i));
      weight += weights[i];
    }
    return static_cast<double>(sum / weight);
  }

  /// Over every pair of rows. With several classes, the mean of each against the rest.
  [[nodiscard]] double auc() const {
    double sum = 0;
    int defined = 0;
    for (Index k = 0; k < margins.columns(); ++k) {
      const double positive = margins.columns() > 1 ? static_cast<double>(k) : 1;
      const auto scores = vector_of(margins.rows(), [&](Index i) { return response(i, k); });
      double ordered = 0;
      double pairs = 0;
      for (Index i = 0; i < margins.rows(); ++i) {
        for (Index j = 0; labels[i] == positive && j < margins.rows(); ++j) {
          const double weight = labels[j] == positive ? 0 : double{weights[i]} * weights[j];
          ordered += weight * (scores[i] > scores[j] ? 1 : scores[i] == scores[j] ? 0.5 : 0);
          pairs += weight;
        }
      }
      sum += pairs > 0 ? ordered / pairs : 0;
      defined += pairs > 0 ? 1 : 0;
    }
    return sum / defined;
  }

  /// RMSE, log loss, accuracy and AUC.
  [[nodiscard]] std::array<double, 4> naive_scores() const {
    const bool several = margins.columns() > 1;
    const auto chance_of_label = [&](Index i) {
      return several          ? response(i, static_cast<Index>(labels[i]))
             : labels[i] == 1 ? response(i, 0)
                              : 1 - response(i, 0);
    };
    return {std::sqrt(mean([&](Index i) {
              double sum = std::pow(1 - chance_of_label(i), 2);
              for (int k = 0; several && k < margins.columns(); ++k)
                sum += k == labels[i] ? 0 : std::pow(response(i, k), 2);
              return sum;
            })),
            mean([&](Index i) { return -std::log(std::clamp(chance_of_label(i), 1e-15, 1.0)); }),
            mean([&](Index i) {
              const auto row = margins.row(i);
              return labels[i] == static_cast<double>(several ? std::ranges::max_element(row) - row.begin()
                                                      : response(i, 0) > 0.5 ? 1
                                                                             : 0);
            }),
            auc()};
  }
};

/// Rows repeat a few sets of margins, so that many tie, and one class never occurs.
ScoredRows draw_scored_rows(Random& random, Objective objective, Index rows, double weight_scale) {
  const int outputs = objective == Objective::multiclass ? 4 : 1;
  const auto kinds = matrix_of<double>(1 + rows / 5, outputs,
                                       [&](Index i, Index) { return i == 1 ? 0 : 2 * random.normal(); });
  const auto kind = vector_of<int>(rows, [&](Index) { return random.below(kinds.rows()); });
  return {objective, matrix_of<double>(rows, outputs, [&](Index i, Index k) { return kinds(kind[i], k); }),
          vector_of(rows, [&](Index) { return random.below(outputs > 1 ? 3 : 2); }),
          vector_of<float>(rows, [&](Index i) {
            return weight_scale == 0 ? 1 : i % 7 == 3 ? 0 : weight_scale * std::exp(random.normal());
          })};
}

LOCKSTEP_DEVICE_SUITE(Metric);

TEST_P(Metric, EqualsItsFormulaUnderEachObjectiveWithWeightsAndTies) {
  Random random;
  const std::vector<std::string> names{"rmse", "logloss", "accuracy", "auc"};
  for (const Objective objective : {Objective::squared_error, Objective::binary, Objective::multiclass}) {
    for (const Index rows : awkward_sizes) {
      for (const double weight_scale : {0.0, 1e-20, 1e12}) {
        if (rows > 2000 && weight_scale < 1) continue;
        const ScoredRows scored = draw_scored_rows(random, objective, rows, weight_scale);
        const auto outputs = static_cast<int>(scored.margins.columns());
        const TargetData targets(runtime(), {}, rows, scored.labels,
                                 weight_scale > 0 ? Values(scored.weights) : Values());
        const Array<double> margins = runtime().upload(scored.margins.data(), rows * outputs);
        Metrics metrics(runtime(), names, {margins.data(), outputs, 1, outputs, gbdt::link_of(objective)},
                        targets);
        metrics.run();
        metrics.fetch();
        const std::array<double, 4> expected = scored.naive_scores();
        for (std::size_t m = 0; m < names.size(); ++m) {
          EXPECT_THAT(metrics.scores()[m].value, testing::NanSensitiveDoubleNear(expected[m], 1e-10))
              << names[m] << " of " << rows << " rows by " << outputs;
        }
      }
    }
  }
}

TEST_P(Metric, LinksHaveTheBitsOfTheHostsFormulas) {
  Random random;
  for (const ops::Link link : {ops::Link::sigmoid, ops::Link::softmax}) {
    const int outputs = link == ops::Link::softmax ? 3 : 1;
    auto values = vector_of(Index{1021} * outputs,
                            [&](Index) { return random.normal() * std::pow(10, random.uniform(-3, 3)); });
    const Array<double> on_backend = runtime().upload(values);
    runtime().run(ops::ApplyLink{{on_backend.data(), outputs, 1, outputs, link}, 1021});
    for (Index row = 0; row < 1021; ++row)
      ops::Margins{values.data(), outputs, 1, outputs, link}.replace_by_responses(row);
    EXPECT_TRUE(on_backend.to_host() == values);
  }
}

}  // namespace
}  // namespace lockstep::test
