// Data whose information is spread unevenly over its rows or columns.
#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(GmmUneven);

TEST_P(GmmUneven, AColumnThatIsMostlyMissingHasTheMomentsOfItsCells) {
  Random random;
  const Matrix<double> x = matrix_of<double>(20'000, 2, [&](Index i, Index j) {
    return j == 0 ? random.normal() : i % 100 == 0 ? std::exp(1.5 * random.normal()) : NAN;
  });
  const std::vector<double> cells = vector_of(200, [&](Index i) { return x(100 * i, 1); });
  const double mean = std::reduce(cells.begin(), cells.end()) / 200;
  const double variance =
      std::transform_reduce(cells.begin(), cells.end(), cells.begin(), 0.0) / 200 - mean * mean;
  for (const gmm::Options& options : every_kind({})) {
    if (options.covariance == gmm::Covariance::spherical) continue;
    const gmm::Model model = gmm::fit(context(), x, options);
    EXPECT_NEAR(model.means(0, 1), mean, 0.02 * mean) << name_of(options);
    EXPECT_NEAR(model.covariance(0, 1, 1), variance, 0.02 * variance) << name_of(options);
  }
}

TEST_P(GmmUneven, ASparseColumnChangesNoOtherColumnsMixture) {
  Random random;
  const Matrix<double> x = matrix_of<double>(2000, 2, [&](Index i, Index j) {
    return j == 0 ? 20.0 * (i % 3) + random.normal() : i < 10 ? random.normal() : NAN;
  });
  const gmm::Options options{.components = 10, .method = gmm::Method::variational, .concentration = 1};
  EXPECT_EQ(gmm::fit_columns(context(), x, options).columns.at(0).components(), 3);
}

TEST_P(GmmUneven, AFewHeavyRowsAreSeededAsTheirRepeatsWouldBe) {
  Random random;
  const auto is_heavy = [](Index i) { return i % 10'000 == 77; };
  const Matrix<double> x = matrix_of<double>(60'000, 1, [&](Index i, Index) {
    const Index heavy_value = 100 * (1 + i / 20'000) + i / 10'000 % 2;
    return is_heavy(i) ? static_cast<double>(heavy_value) : random.normal();
  });
  const std::vector<double> weights = vector_of(x.rows(), [&](Index i) { return is_heavy(i) ? 3e4 : 1; });
  const gmm::Model model = gmm::fit(context(), x, {.components = 4}, {.weights = weights});
  EXPECT_LT(largest_difference(model.means.values(), std::array{0.0, 100.5, 200.5, 300.5}), 0.05);
}

TEST_P(GmmUneven, RareValuesGetTheirComponentsWhateverTheSeedAndBesideAnOutlier) {
  const Matrix<double> x = matrix_of<double>(100'000, 1, [](Index i, Index) {
    return i == 5 ? 1e9 : i % 20'000 == 11 ? 10 : i % 20'000 == 7001 ? 50 : 0;
  });
  for (const std::uint64_t seed : {0, 1, 2}) {
    const gmm::Model model = gmm::fit(context(), x, {.components = 4, .seed = seed});
    EXPECT_LT(largest_difference(model.means.values(), std::array{0.0, 10.0, 50.0, 1e9}), 1e-6)
        << "seed " << seed;
  }
}

TEST_P(GmmUneven, AConstantIsSampledAsItself) {
  Random random;
  const Matrix<float> x = matrix_of(200, 2, [&](Index, Index j) { return j == 0 ? 2020 : random.normal(); });
  const Matrix<double> drawn = gmm::sample(context(), gmm::fit(context(), x, {}), 100).rows;
  for (Index i = 0; i < drawn.rows(); ++i) EXPECT_NEAR(drawn(i, 0), 2020, 0.02);
}

TEST_P(GmmUneven, ColumnsWithFewerComponentsTrainOnWithoutANotice) {
  Random random;
  const Matrix<double> x =
      matrix_of<double>(600, 2, [&](Index i, Index j) { return 30.0 * (i % (2 + 2 * j)) + random.normal(); });
  const gmm::ColumnMixtures first = gmm::fit_columns(context(), x, {.components = 4, .min_components = 1});
  ASSERT_EQ(first.columns.at(0).components(), 2);
  EXPECT_THAT(gmm::fit_columns(context(), x, {}, {.start = &first}).report.warnings, testing::IsEmpty());
}

TEST_P(GmmUneven, WeightsTooSmallToSumAreRefused) {
  const std::vector<double> weights(200, 1e-300);
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"largest weight"},
                      [&] { gmm::fit(context(), Sample().x, {}, {.weights = weights}); }));
}

}  // namespace
}  // namespace lockstep::test
