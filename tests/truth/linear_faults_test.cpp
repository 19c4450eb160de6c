// Inputs on which other libraries' GLMs and linear SVMs have gone wrong.
#include "support/devices.hpp"
#include "support/linear_fits.hpp"
#include "support/linear_naive.hpp"

namespace lockstep::test {
namespace {

using enum glm::Family;
using glm::Separation;
using testing::Contains, testing::ElementsAre, testing::HasSubstr, testing::IsEmpty;

LOCKSTEP_DEVICE_SUITE(LinearFaults);
LOCKSTEP_DEVICE_SUITE(SlowLinearFaults);

Matrix<double> one_column(const std::vector<double>& values) {
  return matrix_of<double>(std::ssize(values), 1, [&](Index i, Index) { return values[i]; });
}

TEST_P(LinearFaults, SeparationIsFlaggedAndRidgeIsSuggested) {
  for (const auto& [data, kind] :
       {std::pair(LabelledRows{one_column({1, 2, 3, 4}), {0, 0, 1, 1}}, Separation::complete),
        {LabelledRows{one_column({1, 2, 3, 3, 4}), {0, 0, 0, 1, 1}}, Separation::quasi}}) {
    for (const glm::Link link : {glm::Link::logit, glm::Link::probit, glm::Link::cloglog}) {
      SCOPED_TRACE(testing::Message() << name_of({.link = link}) << ", " << data.y.size() << " rows");
      const glm::Model model = data.fit_glm(context(), {.link = link});
      EXPECT_EQ(statistics_of(model).separation, kind);
      EXPECT_THAT(model.report.warnings, Contains(testing::AllOf(HasSubstr("separat"), HasSubstr("l2"))));
      EXPECT_THAT(model.coefficients(1), testing::AllOf(testing::Gt(1), testing::Lt(1e4)));
      EXPECT_TRUE(std::isnan(statistics_of(model).standard_errors(1)));
      EXPECT_NEAR(model.deviance, kind == Separation::quasi ? 4 * std::log(2) : 0, 1e-3);
      const glm::Model ridge = data.fit_glm(context(), {.link = link, .l2 = 0.01});
      EXPECT_THAT(ridge.report.warnings, IsEmpty());
      EXPECT_LT(optimality_violation(data, ridge), 1e-7);
    }
  }
}

TEST_P(LinearFaults, ALevelWithOnlyZerosSeparatesAndLeavesTheOtherEstimates) {
  const LinearSample sample(400, 2, {4});
  for (const glm::Family family : {binomial, poisson, multinomial}) {
    SCOPED_TRACE(name_of({.family = family}));
    LabelledRows data{sample.expanded(), sample.labels({.family = family})};
    for (Index i = 0; i < 400; ++i) data.y[i] *= 1 - data.x(i, 2);
    const glm::Model model = data.fit_glm(context(), {.family = family}, sample.table());
    data.weights = vector_of(400, [&](Index i) { return 1 - data.x(i, 2); });
    const glm::Model others = data.fit_glm(context(), {.family = family}, sample.table());
    EXPECT_EQ(statistics_of(model).separation, Separation::quasi);
    EXPECT_TRUE(std::isnan(statistics_of(model).standard_errors.row(3).back()));
    EXPECT_LT(scaled_difference(model.coefficients.row(5), others.coefficients.row(5)), 1e-5);
    EXPECT_LT(scaled_difference(statistics_of(model).standard_errors.row(5),
                                statistics_of(others).standard_errors.row(5)),
              1e-5);
  }
}

TEST_P(LinearFaults, PerfectOrExtremeFitsThatHaveAnOptimumAreNotSeparation) {
  const auto expect_ordinary = [&](const LabelledRows& data, glm::Family family) {
    glm::Model model = data.fit_glm(context(), {.family = family});
    EXPECT_EQ(statistics_of(model).separation, Separation::none);
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_THAT(model.report.warnings, testing::Each(testing::Not(HasSubstr("separat"))));
    return model;
  };
  const auto dummies = matrix_of<double>(3, 2, [](Index i, Index j) { return i == j + 1; });
  const glm::Model saturated = expect_ordinary({dummies, {2, 6, 30}}, poisson);
  EXPECT_LT(
      scaled_difference(saturated.coefficients.values(), std::array{std::log(2), std::log(3), std::log(15)}),
      1e-7);
  EXPECT_NEAR(statistics_of(saturated).standard_errors(1), std::sqrt(1 / 2.0 + 1 / 6.0), 1e-7);
  // Only the middle two rows are out of order, so the outer margins are in the hundreds.
  const auto steep = [](Index rows) {
    const std::vector<double> x = vector_of(rows, [&](Index i) { return i - rows / 2; });
    return LabelledRows{one_column(x), vector_of(rows, [&](Index i) { return x[i] == -1 || x[i] > 0; })};
  };
  EXPECT_LT(optimality_violation(steep(40), expect_ordinary(steep(400), binomial)), 1e-6);
}

TEST_P(LinearFaults, AnAliasedColumnIsNamedAndChangesNoPrediction) {
  const LinearSample sample(210, 1);
  const auto days = [](const char* name, int first, int last) {
    return Column::numeric(name, vector_of(210, [&](Index i) { return i % 7 >= first && i % 7 <= last; }));
  };
  const Table table = table_of(sample.numbers, {days("saturday", 5, 5), days("sunday", 6, 6),
                                                days("weekend", 5, 6), days("always", 0, 6)});
  for (const glm::Family family : {gaussian, binomial, multinomial}) {
    SCOPED_TRACE(name_of({.family = family}));
    const std::vector<double> y = sample.labels({.family = family});
    const glm::Model model = glm::fit(context(), table, y, {.family = family});
    const glm::Model lean =
        glm::fit(context(), table, y, {.family = family}, {.ignore = {"weekend", "always"}});
    EXPECT_THAT(statistics_of(model).aliased, ElementsAre(3, 4));
    EXPECT_THAT(model.report.warnings, Contains(HasSubstr("weekend")));
    EXPECT_THAT(model.coefficients.row(3), testing::Each(0));
    EXPECT_LT(scaled_difference(glm::predict(context(), model, table), glm::predict(context(), lean, table)),
              1e-7);
    EXPECT_LT(scaled_difference(statistics_of(model).standard_errors.row(5),
                                statistics_of(lean).standard_errors.row(3)),
              1e-7);
    EXPECT_NEAR(statistics_of(model).aic, statistics_of(lean).aic, 1e-6);
    EXPECT_NEAR(glm::fit(context(), table, y, {.family = family, .statistics = false}).deviance,
                lean.deviance, 1e-8);
  }
}

TEST_P(LinearFaults, ColumnsOfAnyScaleAndOffsetGiveTheSameFitInAboutAsManySteps) {
  const LinearSample sample(1000, 4);
  const auto scale = [](Index j) { return std::pow(1000, j - 1); };
  const auto wild =
      matrix_of<double>(1000, 4, [&](Index i, Index j) { return (sample.numbers(i, j) + 1e4) * scale(j); });
  for (const glm::Options& options : {glm::Options{.family = gaussian},
                                      {.family = binomial},
                                      {.family = gamma},
                                      {.family = multinomial},
                                      {.family = poisson, .l1 = 0.05, .l2 = 0.01, .standardise = true}}) {
    SCOPED_TRACE(name_of(options));
    const std::vector<double> y = sample.labels(options);
    const glm::Model tame = glm::fit(context(), sample.numbers, y, options);
    const glm::Model model = glm::fit(context(), wild, y, options);
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    EXPECT_LE(model.report.steps, tame.report.steps + 2);
    EXPECT_LT(scaled_difference(glm::predict(context(), model, wild),
                                glm::predict(context(), tame, sample.numbers)),
              1e-7);
    for (Index j = 0; options.l1 == 0 && j < 4; ++j)
      EXPECT_NEAR(statistics_of(model).robust_errors.row(j + 1).back() * scale(j) /
                      statistics_of(tame).robust_errors.row(j + 1).back(),
                  1, 1e-6);
  }
  for (const svm::Loss loss : svm_losses)
    EXPECT_EQ(svm::fit(context(), wild, sample.labels(loss), {.c = 100, .loss = loss}).report.stop_reason,
              StopReason::converged)
        << name_of({.loss = loss});
}

TEST_P(LinearFaults, LabelsOfAnyScaleGiveTheSameFit) {
  for (const glm::Family family : {gaussian, poisson, gamma, tweedie}) {
    const LabelledRows data = peer_rows({.family = family});
    const Matrix<double> expected = naive_means(data, data.fit_glm(context(), {.family = family}));
    for (const double scale : {1e-12, 1e12}) {
      const LabelledRows scaled{data.x, vector_of(60, [&](Index i) { return data.y[i] * scale; }),
                                data.weights};
      const glm::Model model = scaled.fit_glm(context(), {.family = family});
      const Matrix<double> means = naive_means(scaled, model);
      EXPECT_EQ(model.report.stop_reason, StopReason::converged) << name_of(model.options) << ", " << scale;
      EXPECT_LT(
          scaled_difference(vector_of(60, [&](Index i) { return means(i) / scale; }), expected.values()),
          1e-6)
          << name_of(model.options) << ", " << scale;
    }
  }
}

TEST_P(SlowLinearFaults, ANearlyConstantDummyInFloatKeepsItsMeanAndItsError) {
  constexpr Index rows = 1'200'000;
  const auto x = matrix_of<float>(rows, 1, [](Index i, Index) { return i % 300'000 >= 2; });
  const auto y = vector_of<float>(rows, [&](Index i) { return 2 * x(i) + i % 2; });
  const auto expect_exact = [&](const Features& form) {
    const glm::Model model = glm::fit(context(), form, y, {.family = gaussian});
    EXPECT_NEAR(model.term_means.at(1), 1 - 8.0 / rows, 1e-13);
    EXPECT_NEAR(model.coefficients(1), 2, 1e-7);
    EXPECT_NEAR(statistics_of(model).standard_errors(1),
                0.5 * std::sqrt((1 / 8.0 + 1.0 / (rows - 8)) * rows / (rows - 2)), 1e-8);
  };
  expect_exact(x);
  expect_exact(without_zeros(x));
}

TEST_P(LinearFaults, AColumnOfZerosGetsZeroInAFirstFitAndInOneThatStartsFromIt) {
  LinearSample sample(200, 3, {3});
  for (Index i = 0; i < 200; ++i) sample.numbers(i, 2) = 0;
  const std::vector<double> y = sample.labels({.family = poisson});
  for_each_form(sample, [&](const char* form, const Features& x) {
    for (const glm::Options& options : {glm::Options{.family = poisson},
                                        {.family = poisson, .l1 = 0.01, .standardise = true},
                                        {.family = poisson, .l2 = 0.1, .standardise = true}}) {
      const glm::Model first = glm::fit(context(), x, y, options);
      const glm::Model second = glm::fit(context(), x, y, options, {.start = &first});
      EXPECT_EQ(first.coefficients.values().back(), 0) << form;
      EXPECT_EQ(second.coefficients.values().back(), 0) << form;
      EXPECT_EQ(second.report.stop_reason, StopReason::converged) << form;
      EXPECT_NEAR(second.deviance, first.deviance, 1e-5) << form;
    }
    EXPECT_EQ(svm::fit(context(), x, y).coefficients.values().back(), 0) << form;
  });
}

TEST_P(LinearFaults, AMultinomialFitConvergesOnlyWhereItsGradientIsSmallEnough) {
  const LinearSample sample(1000, 6);
  const LabelledRows data{sample.numbers, sample.labels({.family = multinomial})};
  for (const double l2 : {0.0, 1e-3}) {
    const auto fit = [&](int steps, double tolerance) {
      return data.fit_glm(context(),
                          {.family = multinomial, .l2 = l2, .max_iterations = steps, .tolerance = tolerance});
    };
    for (const double tolerance : {1e-3, 1e-6, 1e-12}) {
      const glm::Model model = fit(1000, tolerance);
      EXPECT_EQ(model.report.stop_reason, StopReason::converged) << tolerance;
      // No row's slopes have sizes that add up to more than 2.
      EXPECT_LT(optimality_violation(data, model), 2 * tolerance);
      EXPECT_LE(model.report.history.at(0).values.back(), tolerance);
    }
    const glm::Model brief = fit(1, 1e-12);
    EXPECT_EQ(brief.report.stop_reason, StopReason::completed);
    EXPECT_THAT(brief.report.warnings, Contains(HasSubstr("max_iterations")));
    const glm::Model beyond_rounding = fit(1000, 1e-30);
    EXPECT_EQ(beyond_rounding.report.stop_reason, StopReason::stalled);
    EXPECT_THAT(beyond_rounding.report.warnings, testing::Not(IsEmpty()));
    EXPECT_LT(optimality_violation(data, beyond_rounding), 1e-12);
  }
}

TEST_P(LinearFaults, TheHingeMeetsATightToleranceOrSaysThatItStalled) {
  const LinearSample sample(1000, 6);
  const LabelledRows data{sample.numbers, sample.labels(svm::Loss::hinge)};
  for (const double tolerance : {1e-12, 1e-30}) {
    const svm::Model model = data.fit_svm(context(), {.c = 0.1, .tolerance = tolerance});
    EXPECT_EQ(model.report.stop_reason,
              model.duality_gap <= tolerance * model.objective ? StopReason::converged : StopReason::stalled)
        << tolerance;
    EXPECT_LT(model.duality_gap, 1e-10 * model.objective);
    EXPECT_LE(model.objective - model.duality_gap,
              reached_objective(data, model.options, 2000) * (1 + 1e-13));
  }
}

TEST_P(LinearFaults, WholeWeightsGiveTheModelOfRepeatedRows) {
  const LinearSample sample(150, 3);
  LabelledRows weighted{sample.numbers, sample.labels(svm::Loss::hinge),
                        vector_of(150, [](Index i) { return i % 4; })};
  std::vector<Index> rows;
  for (Index i = 0; i < 150; ++i) rows.insert(rows.end(), i % 4, i);
  for (Index i = 0; i < 150; i += 4) weighted.x(i, 1) = 1e30;
  const LabelledRows repeated{
      matrix_of<double>(std::ssize(rows), 3, [&](Index i, Index j) { return weighted.x(rows[i], j); }),
      vector_of(std::ssize(rows), [&](Index i) { return weighted.y[rows[i]]; })};
  for (const svm::Loss loss : {svm::Loss::hinge, svm::Loss::squared_hinge}) {
    const svm::Options options{.loss = loss, .balanced = true, .tolerance = 1e-11};
    const svm::Model model = weighted.fit_svm(context(), options);
    const svm::Model expected = repeated.fit_svm(context(), options);
    EXPECT_LT(scaled_difference(model.objective, expected.objective), 1e-10);
    EXPECT_LT(coefficient_difference(model, expected), 1e-5);
  }
  for (const glm::Options& options : {glm::Options{.family = binomial},
                                      {.family = gaussian},
                                      {.l1 = 0.02, .l2 = 0.02, .standardise = true}}) {
    const glm::Model model = weighted.fit_glm(context(), options);
    const glm::Model expected = repeated.fit_glm(context(), options);
    for (const auto& measure : glm_measures)
      EXPECT_LT(measure.difference(model, expected), 1e-6) << measure.name;
    if (options.l1 > 0) continue;
    EXPECT_NEAR(statistics_of(model).bic, statistics_of(expected).bic, 1e-6);
  }
}

TEST_P(LinearFaults, AFreeInterceptMakesShiftedColumnsPredictTheSame) {
  const LinearSample sample(300, 4);
  const auto shifted =
      matrix_of<double>(300, 4, [&](Index i, Index j) { return sample.numbers(i, j) + 1000; });
  const auto expect_same = [&](const Features& x) {
    for (const svm::Loss loss : svm_losses) {
      const auto decisions = [&](const Features& rows) {
        return svm::predict(context(),
                            svm::fit(context(), rows, sample.labels(loss), {.loss = loss, .tolerance = 1e-11},
                                     {.weights = sample.weights}),
                            rows);
      };
      EXPECT_LT(scaled_difference(decisions(x), decisions(sample.numbers)), 1e-4)
          << name_of({.loss = loss}) << ", view " << x.view().index();
    }
    const auto means = [&](const Features& rows) {
      return glm::predict(context(), glm::fit(context(), rows, sample.labels(svm::Loss::hinge), {.l2 = 0.1}),
                          rows);
    };
    EXPECT_LT(scaled_difference(means(x), means(sample.numbers)), 1e-7) << "view " << x.view().index();
  };
  expect_same(shifted);
  expect_same(without_zeros(shifted));
}

}  // namespace
}  // namespace lockstep::test
