// Each family's kernels once, on data small enough for compute-sanitizer's racecheck.
#include "support/checks.hpp"
#include "support/gan_samples.hpp"
#include "support/gru_samples.hpp"
#include "support/linear_fits.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(Tour);

constexpr Index most_rows = 1500;

/// A test for each scenario, so that they can be checked side by side.
class BoostingTour : public testing::TestWithParam<std::tuple<std::size_t, std::string>> {
  void SetUp() override { require_device(std::get<1>(GetParam())); }
};

TEST_P(BoostingTour, GivesTheBaselinesBytes) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = std::get<1>(GetParam()), .replay = false});
  Scenario scenario = scenarios()[std::get<0>(GetParam())];
  scenario.rows = std::min(scenario.rows, most_rows);
  scenario.options.rounds = 1;
  scenario.options.max_leaves = 12;
  scenario.options.max_depth = 3;
  const gbdt::Model model = scenario.fit(unrecorded);
  EXPECT_FALSE(model.trees.back().splits.empty());
  EXPECT_TRUE(same_bytes(model, scenario.fit(cpu)));
}

INSTANTIATE_TEST_SUITE_P(, BoostingTour,
                         testing::Combine(testing::Range(std::size_t{0}, scenarios().size()),
                                          testing::Values("cpu", "cuda")),
                         [](const auto& test) {
                           return scenarios()[std::get<0>(test.param)].name + "_" + std::get<1>(test.param);
                         });

TEST_P(Tour, OfCp) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  const Dense whole = random_tensor({12, 16, 21});
  const auto compare = [&](const AnyTensor& x, cp::Options options) {
    options.max_sweeps = 3;
    options.line_search = false;
    EXPECT_NEAR(cp::fit(unrecorded, x, options).relative_error, cp::fit(cpu, x, options).relative_error, 1e-4)
        << "rank " << options.rank;
  };
  for (const int rank : {3, 20, 40}) compare(Stored<float>(whole), {.rank = rank});
  compare(Stored<double>(whole), {.rank = 20, .nonnegative = true});
  compare(Stored<double>(with_share(whole, 0.1, NAN)), {.rank = 3});
  compare(Stored<double>(whole), {.rank = 3, .loss = cp::Loss::gamma});
  compare(entries_of<float>(whole, [](double value) { return value > 0.8; }), {.rank = 3});
}

TEST_P(Tour, OfMixtures) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  Random random;
  using enum gmm::Covariance;
  // Each way of holding a tile and its sums on a GPU.
  for (const auto& [columns, components, type, gaps] : {std::tuple{3, 2, full, true},
                                                        {9, 20, tied, true},
                                                        {70, 9, diagonal, true},
                                                        {64, 60, spherical, true},
                                                        {230, 2, diagonal, true},
                                                        {61, 60, diagonal, false},
                                                        {5, 130, diagonal, false}}) {
    const bool has_gaps = gaps;
    const Matrix<double> x = matrix_of<double>(
        300, columns, [&](Index i, Index j) { return has_gaps && i % 50 == j ? NAN : random.normal(); });
    const gmm::Model start = overlapping_mixture(components, columns, type);
    const gmm::Options options{.components = components,
                               .covariance = type,
                               .method = gmm::Method::variational,
                               .max_iterations = 1,
                               .merge = false};
    const gmm::FitExtras extras{.start = components > 2 ? &start : nullptr};
    EXPECT_NEAR(gmm::fit(unrecorded, x, options, extras).log_likelihood,
                gmm::fit(cpu, x, options, extras).log_likelihood, 1e-8)
        << columns << " columns";
  }
}

TEST_P(Tour, OfGlms) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  const auto compare = [&](const LinearSample& sample, const Features& x, const glm::Options& options) {
    const std::vector<double> y = sample.labels(options);
    const auto deviance = [&](Context& where) {
      const glm::Model model = glm::fit(where, x, y, options, {.weights = sample.weights});
      return glm::evaluate(where, model, {x, y}).at(0).value;
    };
    EXPECT_LT(scaled_difference(deviance(unrecorded), deviance(cpu)), 1e-6)
        << name_of(options) << ", " << sample.numbers.columns() << " columns";
  };
  using enum glm::Family;
  LinearSample narrow(300, 5, {3, 4});
  for_each_form(narrow, [&](const char*, const Features& x) {
    compare(narrow, x, {.family = binomial});
    compare(narrow, x, {.family = multinomial});
  });
  compare(narrow, narrow.table(), {.family = negative_binomial, .link = glm::Link::sqrt});
  compare(narrow, narrow.table(), {.family = poisson, .path = 2, .path_ratio = 0.1, .folds = 2});
  compare(narrow, column_major(narrow.numbers.data(), 300, 5), {.family = tweedie});
  narrow.numbers(7, 2) = NAN;
  for_each_form(narrow, [&](const char*, const Features& x) {
    compare(narrow, x, {.family = gaussian, .missing = Missing::fill});
  });
  // Each number of columns that a GPU's thread may own, and then panels.
  for (const Index columns : {257, 2100, 4200}) {
    const LinearSample wide(24, columns);
    compare(wide, wide.numbers, {.family = gaussian, .l2 = 10});
    compare(wide, stored_as<float>(wide.numbers), {.family = gaussian, .l1 = 0.1});
  }
}

TEST_P(Tour, OfLinearSvms) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  const auto compare = [&](const LinearSample& sample, const Features& x, svm::Loss loss) {
    const std::vector<double> y = sample.labels(loss);
    const svm::Options options{.c = 0.1, .loss = loss, .balanced = classifies(loss), .tolerance = 1e-5};
    const svm::Model model = svm::fit(unrecorded, x, y, options);
    EXPECT_LT(scaled_difference(model.objective, svm::fit(cpu, x, y, options).objective), 1e-5)
        << name_of(options);
    EXPECT_LT(scaled_difference(svm::predict(unrecorded, model, x), svm::predict(cpu, model, x)), 1e-12);
  };
  const LinearSample narrow(300, 5, {3});
  for (const svm::Loss loss : svm_losses) compare(narrow, narrow.table(), loss);
  const LinearSample wide(40, 4200, {}, 0.01);
  compare(wide, without_zeros(wide.numbers), svm::Loss::hinge);
}

TEST_P(Tour, OfGrus) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  const auto compare = [&](gru::Options options, int batch, const GruSample& sample,
                           bool reads_series = false) {
    options.epochs = 1;
    options.batch = batch;
    options.clip_norm = 0.5;
    const gru::Inputs x = reads_series ? sample.series() : sample.tokens();
    const GruFit expected(cpu, sample, options, reads_series);
    const Matrix<double> predicted = gru::predict(cpu, expected.model, x);
    for (const GruTolerance& tolerance : gru_tolerances(unrecorded)) {
      if (tolerance.precision == Precision::float64) continue;
      options.precision = tolerance.precision;
      const GruFit found(unrecorded, sample, options, reads_series);
      SCOPED_TRACE(found.name + " in " + tolerance.name);
      EXPECT_LT(error_in_norm(found.change, expected.change), tolerance.of_fit);
      EXPECT_LT(error_in_norm(gru::predict(unrecorded, found.model, x).values(), predicted.values()),
                tolerance.of_fit);
    }
  };
  const GruSample sample({3, 0, 4}, 2);
  // Each way of holding the recurrent weights on a GPU.
  for (const int hidden : {20, 50, 100, 200, 300}) compare(plain_gru(hidden), 3, sample);
  compare(plain_gru(50), 1, sample);
  compare(plain_gru(20, 1, false, gru::Pooling::max), 2, {{2, 1, 0}, 0}, true);
  gru::Options busy = plain_gru(20, 2, true, gru::Pooling::mean);
  busy.tune_vectors = true;
  busy.dropout = busy.input_dropout = 0.2;
  compare(busy, 9, {mixed_lengths(11, 4), 3});
}

TEST_P(Tour, OfGans) {
  Context cpu("cpu:baseline");
  Context unrecorded({.device = GetParam(), .replay = false});
  const Table table = linked_table(100);
  const gan::Options options = small_gan(Precision::float32, 2);
  const gan::Model model = gan::fit(unrecorded, table, options);
  EXPECT_LT(error_in_norm(flat(model), flat(gan::fit(cpu, table, options))), gan_tolerance_in_float);
  const gan::Request request{.where = {{"job", "c"}}};
  const auto ages = [&](Context& context) { return gan::sample(context, model, 5, request)["age"]; };
  EXPECT_TRUE(std::ranges::equal(ages(unrecorded).numbers(), ages(cpu).numbers()));
}

}  // namespace
}  // namespace lockstep::test
