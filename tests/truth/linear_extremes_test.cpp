// Inputs on which a small gradient is far from the optimum, or on which the proof of an optimum is delicate.
#include "support/devices.hpp"
#include "support/linear_naive.hpp"

namespace lockstep::test {
namespace {

using enum glm::Family;

LOCKSTEP_DEVICE_SUITE(LinearExtremes);

/// Far more columns than rows, of sizes from 1 to about 400.
LabelledRows wide_rows(const glm::Options& kind) {
  const LinearSample sample(24, 600, {}, 1);
  return {
      matrix_of<double>(
          24, 600, [&](Index i, Index j) { return sample.numbers(i, j) * std::exp(3 + 3 * std::sin(j)); }),
      sample.labels(kind)};
}

TEST_P(LinearExtremes, AWeakRidgeOnWideDataGivesTheOptimumInTheSpanOfTheRows) {
  const LabelledRows data = wide_rows({.family = gaussian});
  constexpr double l2 = 0.1;
  const glm::Model model = data.fit_glm(context(), {.l2 = l2});
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);

  // w = X' a, where (X X' + n l2) a + b = y and the a add up to 0. Gauss and Seidel solve for y and for ones.
  const auto product = [&](Index i, Index k) {
    return std::inner_product(&data.x(i), &data.x(i) + 600, &data.x(k), i == k ? 24 * l2 : 0);
  };
  const Matrix<double> products = matrix_of<double>(24, 24, product);
  const auto solve = [&](const std::vector<double>& side) {
    std::vector<double> a(24);
    for (Index step = 0; step < Index{24} * 500; ++step) {
      const Index i = step % 24;
      a[i] += (side[i] - std::inner_product(a.begin(), a.end(), &products(i), 0.0)) / products(i, i);
    }
    return a;
  };
  const std::vector<double> of_labels = solve(data.y);
  const std::vector<double> of_ones = solve(std::vector(24, 1.0));
  const double intercept =
      std::reduce(of_labels.begin(), of_labels.end()) / std::reduce(of_ones.begin(), of_ones.end());
  double error = 0;
  double size = 0;
  for (Index j = 0; j < 600; ++j) {
    double expected = 0;
    for (Index i = 0; i < 24; ++i) expected += (of_labels[i] - intercept * of_ones[i]) * data.x(i, j);
    error += std::pow(model.coefficients(j + 1) - expected, 2);
    size += expected * expected;
  }
  EXPECT_LT(error, 1e-8 * size);
}

TEST_P(LinearExtremes, ASentinelThatIsPredictedPerfectlyLeavesTheFitOfTheOtherRows) {
  const LinearSample sample(300, 2, {}, 1);
  LabelledRows data{sample.numbers, sample.labels({.family = binomial}), std::vector(300, 1.0)};
  for (const glm::Options& options : {glm::Options{}, {.l1 = 1e-3}, {.l2 = 1e-3}}) {
    data.x(5, 0) = 0;
    data.weights[5] = 0;
    const glm::Model others =
        data.fit_glm(context(), {.l1 = options.l1 * 300 / 299, .l2 = options.l2 * 300 / 299});
    ASSERT_GT(others.coefficients(1), 0.1);
    data.x(5, 0) = 999'999'999;
    data.y[5] = data.weights[5] = 1;
    const glm::Model model = data.fit_glm(context(), options);
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_LT(scaled_difference(model.coefficients, others.coefficients), 1e-4);
  }
}

TEST_P(LinearExtremes, SmallMeansAreRightBesideOnesABillionTimesLarger) {
  constexpr std::array means{2.0, 5.0, 1e9};
  const LabelledRows data{matrix_of<double>(60, 2, [](Index i, Index j) { return i % 3 == j + 1; }),
                          vector_of(60, [&](Index i) { return means.at(i % 3) + (i % 2 == 0 ? 1 : -1); })};
  for (const bool statistics : {false, true}) {
    const glm::Model model = data.fit_glm(context(), {.family = poisson, .statistics = statistics});
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_LT(
        scaled_difference(model.coefficients.values(), std::array{std::log(2), std::log(2.5), std::log(5e8)}),
        1e-3);
  }
}

TEST_P(LinearExtremes, SeparationIsFoundHoweverFarTheSolverHasGone) {
  const LinearSample sample(200, 30, {}, 1);
  const LabelledRows data{sample.numbers,
                          vector_of(200, [&](Index i) { return sample.signal[i] > 0 ? 1.0 : 0.0; })};
  for (const double tolerance : {1e-2, 1e-8, 1e-30}) {
    const glm::Model model = data.fit_glm(context(), {.tolerance = tolerance});
    EXPECT_EQ(statistics_of(model).separation, glm::Separation::complete) << tolerance;
    EXPECT_EQ(model.report.stop_reason, StopReason::stalled);
  }
}

TEST_P(LinearExtremes, AClassThatAFoldLacksCostsEveryPenaltyAboutTheSame) {
  const LinearSample sample(180, 3, {}, 1);
  LabelledRows data{sample.numbers,
                    vector_of(180, [&](Index i) { return sample.signal[i] > 0 ? 1.0 : 2.0; })};
  data.y[17] = 0;
  const glm::Model model =
      data.fit_glm(context(), {.family = multinomial, .path = 12, .path_ratio = 0.01, .folds = 5});
  for (const glm::PathStep& step : model.path) EXPECT_LT(step.held_out, 2);
  EXPECT_LT(model.deviance, model.null_deviance / 2);
}

TEST_P(LinearExtremes, ACsrColumnFarFromZeroFitsAsADenseOneDoes) {
  const LinearSample sample(300, 3);
  LabelledRows data{sample.numbers, sample.labels({.family = binomial})};
  for (Index i = 0; i < 300; ++i) data.x(i, 1) += 1e9;
  const CsrMatrix<double> sparse = without_zeros(data.x);
  EXPECT_LT(scaled_difference(data.fit_glm(context(), {}, sparse).coefficients,
                              data.fit_glm(context(), {}).coefficients),
            1e-7);
  const svm::Model machine = data.fit_svm(context(), {}, sparse);
  EXPECT_EQ(machine.report.stop_reason, StopReason::converged);
  EXPECT_LT(scaled_difference(machine.objective, data.fit_svm(context(), {}).objective), 1e-7);
}

TEST_P(LinearExtremes, AHardMarginIsProvedThoughItsObjectiveIsTinyBesideC) {
  const LinearSample sample(200, 5, {}, 1);
  const LabelledRows tall{sample.numbers,
                          vector_of(200, [&](Index i) { return sample.signal[i] > 0 ? 1.0 : 0.0; })};
  for (const LabelledRows& data : {tall, wide_rows({.family = binomial})}) {
    const svm::Model model = data.fit_svm(context(), {.c = 1e9});
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_LE(model.duality_gap, 1e-8 * model.objective);
    double least = HUGE_VAL;
    for (Index i = 0; i < data.x.rows(); ++i)
      least = std::min(least, (2 * data.y[i] - 1) * data.margin(i, model.coefficients));
    EXPECT_NEAR(least, 1, 1e-7);
  }
}

}  // namespace
}  // namespace lockstep::test
