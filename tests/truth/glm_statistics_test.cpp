// Fits without penalties, against a naive IRLS and against statsmodels 0.15.
#include "support/devices.hpp"
#include "support/linear_naive.hpp"

namespace lockstep::test {
namespace {

using enum glm::Family;
using glm::Link;
using glm::Weighting;

LOCKSTEP_DEVICE_SUITE(GlmStatistics);
LOCKSTEP_DEVICE_SUITE(SlowGlmStatistics);

/// Leaves out the rows of `references`, which must be references in the model.
void expect_matches(const glm::Model& model, const NaiveGlm& expected,
                    const std::vector<Index>& references = {}) {
  const glm::Statistics& found = statistics_of(model);
  std::vector<Index> terms = vector_of<Index>(model.coefficients.rows(), std::identity());
  for (const Index term : references) {
    EXPECT_EQ(model.coefficients(term), 0);
    EXPECT_TRUE(std::isnan(found.standard_errors(term)));
    std::erase(terms, term);
  }
  const Index count = std::ssize(terms);
  const auto estimated = [&](const Matrix<double>& all) {
    return matrix_of<double>(count, 1, [&](Index j, Index) { return all(terms[j]); });
  };
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LT(scaled_difference(estimated(model.coefficients), expected.coefficients), 1e-6);
  EXPECT_LT(scaled_difference(estimated(found.standard_errors), expected.standard_errors, 0), 1e-6);
  EXPECT_LT(scaled_difference(estimated(found.robust_errors), expected.robust_errors, 0), 1e-6);
  const auto covariance =
      matrix_of<double>(count, count, [&](Index j, Index k) { return found.covariance(terms[j], terms[k]); });
  EXPECT_LT(
      scaled_difference(covariance, expected.covariance, std::ranges::max(expected.covariance.values())),
      1e-6);
  EXPECT_LT(scaled_difference(model.deviance, expected.deviance), 1e-10);
  EXPECT_LT(scaled_difference(found.pearson, expected.pearson), 1e-6);
  EXPECT_LT(scaled_difference(found.dispersion, expected.dispersion, 0), 1e-6);
  EXPECT_EQ(found.parameters, count);
  EXPECT_EQ(found.separation, glm::Separation::none);
  EXPECT_THAT(found.aliased, testing::IsEmpty());
}

TEST_P(GlmStatistics, EveryFamilyAndLinkMatchesIrlsInEachFormOfInput) {
  const LinearSample sample(401, 3, {3, 4});
  const Table table = sample.table();
  for (glm::Options options : single_output_kinds()) {
    SCOPED_TRACE(name_of(options));
    LabelledRows data{sample.expanded(1), sample.labels(options)};
    options.weighting = Weighting::precision;
    expect_matches(data.fit_glm(context(), options), naive_irls(data, options));
    data.weights = sample.weights;
    data.offsets = sample.offsets;
    const NaiveGlm expected = naive_irls(data, options);
    expect_matches(data.fit_glm(context(), options, without_zeros(stored_as<float>(data.x))), expected);
    expect_matches(data.fit_glm(context(), options, table), expected, {1, 4});
    for (double& weight : data.weights) weight = std::ceil(weight);
    const glm::Model counted = data.fit_glm(
        context(),
        {.family = options.family, .link = options.link, .power = options.power, .theta = options.theta},
        stored_as<float>(data.x));
    options.weighting = Weighting::frequency;
    EXPECT_EQ(counted.options.weighting, options.weighting);
    expect_matches(counted, naive_irls(data, options));
  }
}

/// The first slope and its standard error, the deviance, null deviance, dispersion, log-likelihood and AIC.
using Summary = std::array<double, 7>;

void expect_summary(const glm::Model& model, const Summary& expected) {
  const glm::Statistics& found = statistics_of(model);
  const Summary own{model.coefficients(1), found.standard_errors(1), model.deviance, model.null_deviance,
                    found.dispersion,      found.log_likelihood,     found.aic};
  EXPECT_LT(scaled_difference(own, expected, 0.05), 1e-6)
      << name_of(model.options) << ": " << testing::PrintToString(own) << " and not "
      << testing::PrintToString(expected);
}

TEST_P(GlmStatistics, FrequenciesAndOffsetsGiveStatsmodelsSummary) {
  const std::vector<Summary> expected{
      {0.591366174, 0.141313237, 138.287602, 169.440273, 1.18194531, -178.783255, 363.566509},
      {0.204641224, 0.046474395, 136.778755, 169.968289, 1.16904919, -178.144069, 362.288139},
      {-0.0670865762, 0.0152980465, 136.48494, 169.940115, 1.16653795, -178.015045, 362.030089},
      {0.620104507, 0.283046927, 151.344229, 156.726615, 1, -75.6721145, 157.344229},
      {0.372963856, 0.171041372, 151.49992, 156.818022, 1, -75.7499602, 157.49992},
      {0.515902911, 0.227960471, 151.220412, 156.761205, 1, -75.6102059, 157.220412},
      {0.420054297, 0.179994398, 151.09927, 156.80882, 1, -75.5496349, 157.09927},
      {0.0462789336, 0.0686723418, 475.365101, 483.432297, 1, -376.213028, 758.426056},
      {0.115167571, 0.24425398, 475.630012, 482.913433, 1, -376.345483, 758.690966},
      {0.0370148472, 0.0649911402, 475.707095, 483.474779, 1, -376.384025, 758.76805},
      {0.183109957, 0.0453537974, 16.1423159, 19.3013603, 0.121747207, -176.781259, 359.562517},
      {-0.0613671621, 0.0149027421, 16.1402201, 19.291547, 0.121897643, -176.766442, 359.532884},
      {0.514292783, 0.137138261, 16.291708, 19.2462933, 0.122790106, -177.348711, 360.697422},
      {0.173463585, 0.0455574124, 6.19081789, 7.18130379, 0.0406126844, -182.288726, 370.577451},
      {-0.0387622678, 0.00993421723, 6.26400843, 7.24962951, 0.0420446022, -182.642394, 371.284787},
      {0.0377876758, 0.107325753, 237.898321, 241.068289, 1, -301.844769, 609.689539},
      {0.0300109697, 0.101139266, 238.019144, 241.085532, 1, -301.905181, 609.810362},
      {0.181296763, 0.0752983283, 178.557031, 184.094819, 0.552886927, -310.031741, 626.063482},
      {0.142788168, 0.062044988, 178.805025, 184.147317, 0.554102475, -310.01333, 626.02666},
      {0.178220328, 0.0454089659, 9.89788983, 11.6646527, 0.0701442594, NAN, NAN},
  };
  const std::vector<glm::Options> kinds = single_output_kinds();
  for (std::size_t i = 0; i < kinds.size(); ++i) {
    LabelledRows data = peer_rows(kinds[i]);
    data.offsets = vector_of(data.x.rows(), [](Index row) { return 0.02 * std::sin(row); });
    expect_summary(data.fit_glm(context(), kinds[i]), expected.at(i));
  }
}

TEST_P(GlmStatistics, PrecisionsAndTrialsGiveStatsmodelsSummary) {
  LabelledRows data = peer_rows({.family = gaussian});
  for (double& weight : data.weights) weight -= 0.5;
  const auto fit = [&](glm::Family family) { return data.fit_glm(context(), {.family = family}); };
  expect_summary(fit(gaussian),
                 {0.583744369, 0.203214412, 104.114455, 127.391296, 1.82656939, -95.3846133, 196.769227});
  expect_summary(fit(gamma),
                 {0.179415715, 0.0649300819, 12.02828, 14.3508296, 0.186474335, -93.881136, 193.762272});
  expect_summary(fit(inverse_gaussian),
                 {0.169732952, 0.0651696286, 4.58934399, 5.31294549, 0.0620580314, -95.7550023, 197.510005});
  for (Index i = 0; i < data.x.rows(); ++i) {
    const double trials = data.weights[i] = 2 + i % 5;
    data.y[i] = std::floor((trials + 1) *
                           std::pow((i * 37 % 61 + 0.5) / 61, std::exp(0.5 * data.x(i, 1) - data.x(i, 0)))) /
                trials;
  }
  expect_summary(fit(binomial),
                 {1.18725436, 0.217600646, 156.915939, 196.487808, 1, -102.603395, 211.206789});
}

TEST_P(GlmStatistics, WaldTestsAreStudentsOnlyWhereTheDispersionIsEstimated) {
  const auto expect_tests = [&](glm::Family family, const std::vector<double>& expected) {
    const LabelledRows data = peer_rows({.family = family});
    const glm::Model model = glm::fit(context(), table_of(data.x), data.y, {.family = family});
    const glm::Estimate last = glm::estimates(model).at(2);
    const std::vector<double> found{
        last.value,        last.standard_error, last.statistic,          last.p_value, last.low, last.high,
        last.robust_error, last.robust_p_value, statistics_of(model).bic};
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-6), expected));
    EXPECT_EQ(last.term, "x1");
    EXPECT_THAT(glm::summary(model),
                testing::AllOf(testing::HasSubstr("intercept"), testing::HasSubstr("x1")));
  };
  expect_tests(gaussian, {-0.40213321, 0.197606118, -2.03502409, 0.0465084513, -0.797832635, -0.006433785,
                          0.195062164, 0.0392492281, 190.1515062});
  expect_tests(poisson, {-0.144398504, 0.0964233838, -1.49754653, 0.134251108, -0.333384863, 0.0445878556,
                         0.183071419, 0.430255193, 384.0206422});
}

TEST_P(GlmStatistics, AnEstimatedThetaMaximisesTheLikelihoodAndCountsInTheAic) {
  const LabelledRows data = peer_rows({.family = negative_binomial});
  const glm::Model model = glm::fit(context(), data.x, data.y, {.family = negative_binomial});
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LT(scaled_difference(model.coefficients.values(), std::array{1.2590835, 0.0575692862, -0.133121436}),
            1e-6);
  EXPECT_NEAR(model.options.theta, 0.88813116, 1e-6);
  EXPECT_NEAR(statistics_of(model).log_likelihood, -143.402229, 1e-6);
  EXPECT_NEAR(statistics_of(model).aic, 294.804457, 1e-6);
}

TEST_P(GlmStatistics, CountsWithNoExtraVarianceGivePoissonsCoefficients) {
  LabelledRows data = peer_rows({.family = gamma});
  for (double& label : data.y) label = std::round(label);
  EXPECT_LT(scaled_difference(data.fit_glm(context(), {.family = negative_binomial}).coefficients,
                              data.fit_glm(context(), {.family = poisson}).coefficients),
            1e-4);
}

TEST_P(GlmStatistics, AMultinomialFitGivesStatsmodelsEstimatesAgainstTheFirstClass) {
  const LabelledRows data = peer_rows({.family = multinomial});
  const auto expect_estimates = [&](const Features& x) {
    const glm::Model model = glm::fit(context(), x, data.y, {.family = multinomial});
    const glm::Statistics& found = statistics_of(model);
    EXPECT_THAT(column_of(model.coefficients, 0), testing::Each(0));
    EXPECT_LT(
        scaled_difference(model.coefficients.row(1), std::array{0.0, 1.87839923, 1.65639155, 2.15867536}),
        1e-6);
    EXPECT_LT(scaled_difference(found.standard_errors.row(1),
                                std::array<double, 4>{NAN, 0.694578357, 0.725544935, 0.683490702}),
              1e-6);
    EXPECT_LT(scaled_difference(found.robust_errors.row(1),
                                std::array<double, 4>{NAN, 0.646400316, 0.829883309, 0.707547887}),
              1e-6);
    EXPECT_LT(scaled_difference(std::array{found.log_likelihood, found.aic, model.null_deviance},
                                std::array{-71.7070549, 161.41411, 163.416619}),
              1e-8);
    EXPECT_EQ(glm::estimates(model).size(), 9U);
  };
  expect_estimates(data.x);
  expect_estimates(without_zeros(data.x));
}

TEST_P(GlmStatistics, WithNoInterceptAColumnOfOnesOrEveryLevelTakesItsPlace) {
  const LinearSample sample(200, 2, {3});
  const std::vector<double> y = sample.labels({.family = poisson});
  const glm::Model usual = glm::fit(context(), sample.numbers, y, {.family = poisson});
  const auto with_ones =
      matrix_of<double>(200, 3, [&](Index i, Index j) { return j == 0 ? 1 : sample.numbers(i, j - 1); });
  const glm::Options through_origin{.family = poisson, .intercept = false};
  const glm::Model model = glm::fit(context(), with_ones, y, through_origin);
  EXPECT_EQ(model.coefficients(0), 0);
  EXPECT_LT(scaled_difference(model.coefficients.values().subspan(1), usual.coefficients.values()), 1e-7);
  EXPECT_LT(scaled_difference(statistics_of(model).standard_errors.values().subspan(1),
                              statistics_of(usual).standard_errors.values(), 0),
            1e-7);
  EXPECT_NEAR(glm::fit(context(), sample.table(), y, through_origin).deviance,
              glm::fit(context(), sample.table(), y, {.family = poisson}).deviance, 1e-8);
}

TEST_P(GlmStatistics, APolynomialOfHighDegreeKeepsItsDigits) {
  // Wampler's first problem: the powers of 0 to 20, each with a coefficient of 1.
  const auto x = matrix_of<double>(21, 5, [](Index i, Index j) { return std::pow(i, j + 1); });
  const auto y = vector_of(21, [&](Index i) { return 1 + std::reduce(x.row(i).begin(), x.row(i).end()); });
  const glm::Model model = glm::fit(context(), x, y);
  EXPECT_LT(scaled_difference(model.coefficients.values(), std::vector<double>(6, 1)), 1e-7);
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
}

TEST_P(SlowGlmStatistics, ColumnsThatASampleOfRowsMissesAreEstimatedExactly) {
  LinearSample sample(200'000, 6, {5});
  for (Index i = 0; i < sample.rows(); ++i) {
    sample.numbers(i, 4) = i % 5003 == 77 ? 1 : 0;
    sample.numbers(i, 5) = i >= 199'950 ? 1 + sample.numbers(i, 5) / 4 : 0;
  }
  for (const auto& [family, link] : {std::pair(gaussian, Link::identity),
                                     {binomial, Link::logit},
                                     {poisson, Link::log},
                                     {gamma, Link::inverse}}) {
    const glm::Options options{
        .family = family, .link = link, .weighting = Weighting::precision, .tolerance = 1e-10};
    SCOPED_TRACE(name_of(options));
    const LabelledRows data{sample.expanded(1), sample.labels(options), sample.weights, sample.offsets};
    const NaiveGlm expected = naive_irls(data, options);
    expect_matches(data.fit_glm(context(), options), expected);
    expect_matches(data.fit_glm(context(), options, sample.table()), expected, {1});
  }
}

}  // namespace
}  // namespace lockstep::test
