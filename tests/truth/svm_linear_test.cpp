// Linear SVMs reach the least objective, and their duality gap says how nearly.
#include "support/devices.hpp"
#include "support/linear_naive.hpp"

namespace lockstep::test {
namespace {

using enum svm::Loss;
using svm::Intercept;

LOCKSTEP_DEVICE_SUITE(LinearSvm);
LOCKSTEP_DEVICE_SUITE(SlowLinearSvm);

constexpr double rounding = 1e-12;

/// `reached` is an objective that some model has, and is within `slack` of the least.
void expect_optimal(const LabelledRows& data, const svm::Model& model, double reached, double slack = 1e-5) {
  SCOPED_TRACE(name_of(model.options));
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LT(scaled_difference(model.objective, naive_objective(data, model.options, model.coefficients), 0),
            100 * rounding);
  EXPECT_THAT(model.duality_gap / model.objective, testing::AllOf(testing::Ge(0), testing::Le(1e-8)));
  EXPECT_LE(model.objective - model.duality_gap, reached * (1 + rounding));
  EXPECT_LT(reached, model.objective * (1 + slack)) << "the oracle stopped too soon to judge";
}

TEST_P(LinearSvm, EveryLossAndInterceptIsOptimalInEachFormOfInput) {
  const LinearSample sample(200, 4, {3});
  for (const svm::Loss loss : svm_losses) {
    for (const Intercept intercept : svm_intercepts) {
      const svm::Options options{.c = 0.3, .loss = loss, .epsilon = 0.25, .intercept = intercept};
      const LabelledRows data{sample.expanded(), sample.labels(loss),
                              intercept == Intercept::penalised ? std::vector<double>() : sample.weights};
      const double reached = reached_objective(data, options, 3000);
      expect_optimal(data, data.fit_svm(context(), options), reached);
      expect_optimal(data, data.fit_svm(context(), options, without_zeros(stored_as<float>(data.x))),
                     reached);
      expect_optimal(data, data.fit_svm(context(), options, sample.table()), reached);
    }
  }
}

TEST_P(LinearSvm, TheGapBoundsTheDistanceToTheOptimumWhereverAFitStops) {
  const LinearSample sample(300, 6);
  for (const svm::Loss loss : svm_losses) {
    for (const Intercept intercept : svm_intercepts) {
      const LabelledRows data{sample.numbers, sample.labels(loss), sample.weights};
      svm::Options options{.c = 2, .loss = loss, .intercept = intercept};
      const double least = naive_objective(data, options, data.fit_svm(context(), options).coefficients);
      for (const auto& limits : {std::pair(1, 0.0), {3, 0}, {8, 0}, {0, 0.1}, {0, 1e-3}}) {
        std::tie(options.max_iterations, options.tolerance) = limits;
        SCOPED_TRACE(name_of(options) + ", " + testing::PrintToString(limits));
        const svm::Model model = data.fit_svm(context(), options);
        EXPECT_LT(scaled_difference(model.objective, naive_objective(data, options, model.coefficients)),
                  rounding);
        EXPECT_LE(model.objective - model.duality_gap, least * (1 + rounding));
        if (loss != hinge && loss != epsilon_insensitive) continue;
        EXPECT_EQ(model.report.stop_reason == StopReason::converged,
                  model.duality_gap <= model.options.tolerance * model.objective);
      }
    }
  }
}

TEST_P(LinearSvm, ObjectivesAreThoseThatLibsvmAndLiblinearReach) {
  const LabelledRows classes = peer_rows({.family = glm::Family::binomial}, 3);
  const LabelledRows numbers = peer_rows({.family = glm::Family::gaussian});
  expect_optimal(classes, classes.fit_svm(context(), {.c = 2}), 154.97302509475583);
  expect_optimal(numbers, numbers.fit_svm(context(), {.c = 2}), 202.8121744533471);
  expect_optimal(
      classes, classes.fit_svm(context(), {.c = 2, .loss = squared_hinge, .intercept = Intercept::penalised}),
      182.98925277452082);
  expect_optimal(
      numbers,
      numbers.fit_svm(context(),
                      {.c = 2, .loss = squared_epsilon_insensitive, .intercept = Intercept::penalised}),
      238.07638531381218);
}

TEST_P(LinearSvm, SeparableClassesGetTheWidestMarginAtAnyLargeC) {
  // The nearest rows of the two classes are at 3 and 5 in the first column, and face each other.
  const auto x = matrix_of<double>(40, 2, [](Index i, Index j) {
    return j == 1 ? i / 2 % 5 : i % 2 == 1 ? 5 + i / 10 : 3 - i / 10;
  });
  const LabelledRows data{x, vector_of(40, [](Index i) { return i % 2; })};
  for (const double c : {1.0, 1e3, 1e6}) {
    const svm::Model model = data.fit_svm(context(), {.c = c});
    EXPECT_EQ(model.report.stop_reason, StopReason::converged) << c;
    EXPECT_NEAR(model.objective, 0.5, 1e-8) << c;
    EXPECT_LT(scaled_difference(model.coefficients.values(), std::array{-4.0, 1.0, 0.0}), 1e-4) << c;
  }
}

TEST_P(LinearSvm, DegenerateOptimaAreFound) {
  // The larger class outweighs the signal, so all its rows lie on the margin.
  const LabelledRows faint = peer_rows({.family = glm::Family::binomial});
  expect_optimal(faint, faint.fit_svm(context(), {.c = 2}), 172);
  const LabelledRows numbers = peer_rows({.family = glm::Family::gaussian});
  const svm::Model inside_the_tube = numbers.fit_svm(context(), {.epsilon = 100});
  EXPECT_EQ(inside_the_tube.report.stop_reason, StopReason::converged);
  EXPECT_NEAR(inside_the_tube.objective, 0, 1e-12);
  const svm::Options no_tube{.loss = epsilon_insensitive, .epsilon = 0};
  expect_optimal(numbers, numbers.fit_svm(context(), no_tube), reached_objective(numbers, no_tube, 5000));
}

TEST_P(LinearSvm, EachOfSeveralClassesIsFittedAgainstTheRestWithItsRowsWeighted) {
  const LinearSample sample(300, 4);
  const LabelledRows data{sample.numbers, sample.labels({.family = glm::Family::multinomial}),
                          sample.weights};
  const std::vector<double> factors{0.5, 1, 4, 2};
  std::vector<double> totals(4);
  for (Index i = 0; i < 300; ++i) totals[static_cast<Index>(data.y[i])] += data.weights[i];
  const double even_share = std::reduce(totals.begin(), totals.end()) / 4;
  for (const bool balanced : {false, true}) {
    const svm::Options options{.loss = balanced ? squared_hinge : hinge,
                               .balanced = balanced,
                               .class_weights = balanced ? std::vector<double>() : factors};
    const svm::Model model = data.fit_svm(context(), options);
    ASSERT_EQ(model.coefficients.columns(), 4);
    double own = 0;
    double reached = 0;
    for (int k = 0; k < 4; ++k) {
      const LabelledRows against_rest{
          data.x, vector_of(300, [&](Index i) { return data.y[i] == k; }), vector_of(300, [&](Index i) {
            const auto label = static_cast<Index>(data.y[i]);
            return data.weights[i] * (balanced ? even_share / totals[label] : factors[label]);
          })};
      own +=
          naive_objective(against_rest, options,
                          matrix_of<double>(5, 1, [&](Index j, Index) { return model.coefficients(j, k); }));
      reached += reached_objective(against_rest, options, 3000);
    }
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_LT(scaled_difference(model.objective, own), rounding);
    EXPECT_THAT(reached / own, testing::AllOf(testing::Ge(1 - 1e-8), testing::Le(1 + 1e-5)));
  }
}

/// An SVM sees only the products of its rows, so the oracle can work on a narrow matrix.
TEST_P(LinearSvm, MoreTermsThanRowsAreOptimal) {
  for (const Index columns : {200, 4200}) {
    const LinearSample sample(50, columns, {}, 20.0 / columns);
    const Matrix<double> narrow = with_same_products(sample.numbers);
    for (int turn = 0; turn < 6; ++turn) {
      const svm::Options options{
          .c = 0.1, .loss = svm_losses[turn % 4], .intercept = svm_intercepts[turn / 2]};
      const LabelledRows data{sample.numbers, sample.labels(options.loss), sample.weights};
      const double reached = reached_objective({narrow, data.y, data.weights}, options, 1000);
      SCOPED_TRACE(columns);
      expect_optimal(data, data.fit_svm(context(), options), reached);
      expect_optimal(data, data.fit_svm(context(), options, without_zeros(data.x)), reached);
    }
  }
}

TEST_P(SlowLinearSvm, ManyRowsWithRareColumnsAreOptimalHoweverTheClassesOverlap) {
  LinearSample sample(200'000, 5, {3});
  for (Index i = 0; i < sample.rows(); ++i) {
    sample.numbers(i, 4) = i % 5003 == 77 ? 1 : 0;
    sample.signal[i] += 3 * sample.numbers(i, 4);
  }
  const auto check = [&](svm::Loss loss, int iterations, double stiffness) {
    const svm::Options options{.c = 0.1, .loss = loss};
    const LabelledRows data{sample.expanded(), sample.labels(loss), sample.weights};
    const double reached = reached_objective(data, options, iterations, stiffness);
    expect_optimal(data, data.fit_svm(context(), options), reached, 1e-4);
    expect_optimal(data, data.fit_svm(context(), options, sample.table()), reached, 1e-4);
  };
  for (const svm::Loss loss : {hinge, squared_hinge, epsilon_insensitive}) check(loss, 300, 3);
  for (double& signal : sample.signal) signal *= 10;
  check(hinge, 1000, 0.1);
}

}  // namespace
}  // namespace lockstep::test
