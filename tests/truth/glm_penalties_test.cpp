// Penalised fits meet the conditions of optimality, and paths and folds are made of such fits.
#include "support/devices.hpp"
#include "support/linear_naive.hpp"

namespace lockstep::test {
namespace {

using enum glm::Family;

LOCKSTEP_DEVICE_SUITE(GlmPenalties);
LOCKSTEP_DEVICE_SUITE(SlowGlmPenalties);

/// The default tolerance, times a gradient that no typical row here exceeds.
constexpr double most_violation = 1e-7;

Index slopes_used(const glm::Model& model) {
  return std::ranges::count_if(model.coefficients.values().subspan(model.outputs()),
                               [](double value) { return value != 0; });
}

void expect_optimal(const LabelledRows& data, const glm::Model& model) {
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LT(optimality_violation(data, model), most_violation);
  EXPECT_LT(scaled_difference(model.deviance, naive_deviance(data, model)), 1e-10);
}

/// Ridge, lasso and elastic net, from a matrix, CSR and a table. The lasso must drop some terms and keep
/// some.
void expect_optimal_in_each_form(Context& context, const LinearSample& sample, glm::Options options,
                                 double l1) {
  LabelledRows data{sample.expanded(), sample.labels(options), sample.weights};
  if (options.family != multinomial) data.offsets = sample.offsets;
  const CsrMatrix<float> sparse = without_zeros(stored_as<float>(data.x));
  const Table table = sample.table();
  for (const auto& penalties : {std::pair(0.0, 0.05), {l1, 0}, {l1, 0.02}}) {
    std::tie(options.l1, options.l2) = penalties;
    for (const Features& x : {Features(data.x), Features(sparse), Features(table)}) {
      SCOPED_TRACE(testing::Message() << name_of(options) << ", l1 " << options.l1 << ", l2 " << options.l2
                                      << ", standardise " << options.standardise << ", intercept "
                                      << options.intercept << ", view " << x.view().index());
      const glm::Model model = data.fit_glm(context, options, x);
      expect_optimal(data, model);
      EXPECT_FALSE(model.statistics.has_value());
      if (options.l1 == 0) continue;
      EXPECT_THAT(slopes_used(model),
                  testing::AllOf(testing::Gt(0), testing::Lt(data.x.columns() * model.outputs())));
    }
  }
}

TEST_P(GlmPenalties, EveryFamilyAndLinkIsOptimal) {
  const LinearSample sample(300, 10, {4});
  for (glm::Options kind : single_output_kinds()) {
    if (kind.link == glm::Link::inverse)
      kind.tolerance /= 10;  // a typical row's gradient is ten times as large
    glm::Options first_step = kind;
    first_step.path = 1;
    const double zeroing = glm::fit(context(), sample.numbers, sample.labels(kind), first_step).path.at(0).l1;
    expect_optimal_in_each_form(context(), sample, kind, zeroing / 4);
  }
  expect_optimal_in_each_form(context(), sample, {.family = multinomial}, 0.005);
}

TEST_P(GlmPenalties, UnevenColumnsAreOptimalWhetherStandardisedOrThroughTheOrigin) {
  LinearSample sample(300, 10, {4});
  sample.numbers = matrix_of<double>(300, 10, [&](Index i, Index j) {
    return static_cast<float>((sample.numbers(i, j) + j % 3) * std::pow(4, j % 5 - 2));
  });
  for (const glm::Family family : {gaussian, binomial, poisson, multinomial}) {
    expect_optimal_in_each_form(context(), sample, {.family = family}, 0.02);
    expect_optimal_in_each_form(context(), sample, {.family = family, .standardise = true}, 0.02);
    expect_optimal_in_each_form(context(), sample, {.family = family, .intercept = false}, 0.02);
  }
}

TEST_P(GlmPenalties, MoreTermsThanRowsAreOptimal) {
  expect_optimal_in_each_form(context(), LinearSample(40, 100, {4}), {.family = gaussian}, 0.01);
  expect_optimal_in_each_form(context(), LinearSample(60, 4200, {4}, 0.05), {.family = binomial}, 0.005);
}

TEST_P(SlowGlmPenalties, ThousandsOfTermsAreOptimal) {
  const LinearSample sample(400, 5000, {100}, 0.02);
  expect_optimal_in_each_form(context(), sample, {.family = gaussian}, 0.003);
  expect_optimal_in_each_form(context(), sample, {.family = poisson, .standardise = true}, 0.2);
  expect_optimal_in_each_form(context(), sample, {.family = multinomial}, 0.002);
}

TEST_P(SlowGlmPenalties, ManyRowsWithARareColumnAreOptimal) {
  LinearSample sample(200'000, 6, {4});
  for (Index i = 0; i < sample.rows(); ++i) sample.numbers(i, 5) = i % 5003 == 77 ? 1 : 0;
  expect_optimal_in_each_form(context(), sample, {.family = binomial, .standardise = true}, 0.005);
  expect_optimal_in_each_form(context(), sample, {.family = multinomial}, 0.002);
}

TEST_P(GlmPenalties, TheObjectiveIsScikitLearns) {
  // ElasticNet(alpha=0.2, l1_ratio=0.75), and LogisticRegression with 1 / C at 0.05 times the sum of the
  // weights.
  const auto coefficients = [&](const glm::Options& options) {
    return column_of(peer_rows(options).fit_glm(context(), options).coefficients, 0);
  };
  EXPECT_LT(scaled_difference(coefficients({.family = gaussian, .l1 = 0.15, .l2 = 0.05}),
                              std::array{3.06971551, 0.24359919, -0.119757617}),
            1e-7);
  EXPECT_LT(scaled_difference(coefficients({.family = binomial, .l2 = 0.05}),
                              std::array{-0.610517124, 0.418426572, -0.132854815}),
            1e-7);
}

TEST_P(GlmPenalties, APathFallsEvenlyFromTheLeastPenaltyThatZeroesAllAndEachStepIsASingleFit) {
  const LinearSample sample(300, 8, {3});
  for (const glm::Options& options :
       {glm::Options{.family = gaussian, .path = 6, .l1_share = 0.9},
        {.family = binomial, .path = 6, .l1_share = 0.5, .path_ratio = 0.01},
        {.family = multinomial, .standardise = true, .path = 6, .l1_share = 0.7, .path_ratio = 0.01}}) {
    SCOPED_TRACE(name_of(options));
    const LabelledRows data{sample.expanded(), sample.labels(options), sample.weights};
    const glm::Model model = data.fit_glm(context(), options, sample.table());
    const auto single = [&](double l1, double l2) {
      return data.fit_glm(context(),
                          {.family = options.family, .l1 = l1, .l2 = l2, .standardise = options.standardise});
    };
    ASSERT_EQ(model.path.size(), 6U);
    const glm::PathStep& first = model.path[0];
    EXPECT_EQ(slopes_used(glm::at_step(model, 0)), 0);
    EXPECT_GT(slopes_used(single(0.99 * first.l1, first.l2)), 0);
    for (int i = 0; i < 6; ++i) {
      const glm::PathStep& step = model.path[i];
      const glm::Model there = glm::at_step(model, i);
      EXPECT_NEAR(step.l1 / first.l1, std::pow(options.path_ratio > 0 ? options.path_ratio : 1e-4, i / 5.0),
                  1e-12);
      EXPECT_NEAR(step.l1 / (step.l1 + step.l2), options.l1_share, 1e-12);
      EXPECT_EQ(std::tie(there.options.l1, there.options.l2, there.deviance),
                std::tie(step.l1, step.l2, step.deviance));
      expect_optimal(data, there);
      EXPECT_LT(scaled_difference(naive_means(data, there), naive_means(data, single(step.l1, step.l2))),
                1e-6)
          << i;
    }
    EXPECT_EQ(model.coefficients, glm::at_step(model, 5).coefficients);
  }
}

TEST_P(GlmPenalties, LassoAndRidgePathsOnFewRowsStopAtAHundredth) {
  const LinearSample sample(30, 80);
  const LabelledRows data{sample.numbers, sample.labels({.family = gaussian})};
  for (const double share : {1.0, 0.0}) {
    const glm::Model model = data.fit_glm(context(), {.path = 8, .l1_share = share});
    EXPECT_NEAR((model.options.l1 + model.options.l2) / (model.path.at(0).l1 + model.path.at(0).l2), 0.01,
                1e-12);
    for (int i = 0; i < 8; ++i) expect_optimal(data, glm::at_step(model, i));
  }
}

/// With a fold for each row, how rows are dealt to folds does not matter.
TEST_P(GlmPenalties, HeldOutDevianceIsThatOfFitsWhichLeaveOneRowOut) {
  constexpr int rows = 24;
  const LinearSample sample(rows, 3);
  for (const glm::Family family : {gaussian, poisson}) {
    const LabelledRows data{sample.numbers, sample.labels({.family = family}), {}, sample.offsets};
    const glm::Model model =
        data.fit_glm(context(), {.family = family, .path = 3, .path_ratio = 0.05, .folds = rows});
    ASSERT_EQ(model.path.size(), 3U);
    for (const glm::PathStep& step : model.path) {
      const std::vector<double> losses = vector_of(rows, [&](Index left_out) {
        LabelledRows part = data;
        part.weights = vector_of(rows, [&](Index i) { return i != left_out; });
        const glm::Model without = part.fit_glm(context(), {.family = family, .l1 = step.l1});
        return naive_deviance(data, without) - naive_deviance(part, without);
      });
      const double mean = std::reduce(losses.begin(), losses.end()) / rows;
      const double variance =
          std::inner_product(losses.begin(), losses.end(), losses.begin(), -rows * mean * mean) / (rows - 1);
      EXPECT_NEAR(step.held_out, mean, 1e-6) << name_of(model.options);
      EXPECT_NEAR(step.held_out_error, std::sqrt(variance / rows), 1e-6) << name_of(model.options);
    }
  }
}

TEST_P(GlmPenalties, FoldsKeepTheBestPenaltyOrTheLargestWithinOneErrorOfIt) {
  LinearSample sample(150, 40);
  sample.signal = vector_of(150, [&](Index i) { return 3 * (sample.numbers(i, 0) - sample.numbers(i, 1)); });
  const LabelledRows data{sample.numbers, sample.labels({.family = binomial})};
  glm::Options options{.path = 15, .path_ratio = 0.02, .folds = 5};
  const glm::Model best = data.fit_glm(context(), options);
  ASSERT_EQ(best.path.size(), 15U);
  const auto least = std::ranges::min_element(best.path, {}, &glm::PathStep::held_out);
  EXPECT_EQ(best.options.l1, least->l1);
  EXPECT_GT(best.path.back().held_out, 1.1 * least->held_out);
  expect_optimal(data, best);

  options.choose = glm::PathChoice::one_error;
  const glm::Model simpler = data.fit_glm(context(), options);
  EXPECT_EQ(simpler.options.l1, std::ranges::find_if(best.path, [&](const glm::PathStep& step) {
                                  return step.held_out <= least->held_out + least->held_out_error;
                                })->l1);
  EXPECT_TRUE(simpler.coefficients(1) > 0 && simpler.coefficients(2) < 0);
  expect_optimal(data, simpler);

  options.seed = 1;
  EXPECT_NE(data.fit_glm(context(), options).path.back().held_out, best.path.back().held_out);
}

TEST_P(GlmPenalties, AStartChangesTheStepsAndNotTheAnswer) {
  const LinearSample sample(300, 8);
  const LabelledRows data{sample.numbers, sample.labels({.family = poisson})};
  for (const glm::Options& options : {glm::Options{.family = poisson}, {.family = poisson, .l1 = 0.05}}) {
    const glm::Model cold = data.fit_glm(context(), options);
    const glm::Model warm = glm::fit(context(), data.x, data.y, options, {.start = &cold});
    expect_optimal(data, warm);
    EXPECT_LT(warm.report.steps, cold.report.steps);
    glm::Model far = cold;
    far.coefficients = matrix_of<double>(9, 1, [](Index j, Index) { return j % 2 == 0 ? 5 : -5; });
    expect_optimal(data, glm::fit(context(), data.x, data.y, options, {.start = &far}));
  }
}

}  // namespace
}  // namespace lockstep::test
