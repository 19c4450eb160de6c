// Fits find the mixtures that made their data, wherever those lie and however they are measured.
#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

using enum gmm::Covariance;
using gmm::Method;

LOCKSTEP_DEVICE_SUITE(GmmPlanted);

/// Priors that say next to nothing, since the usual ones widen a cluster by the spread of all the data.
gmm::Options vague(int components) {
  return {.components = components, .mean_precision = 1e-6, .prior_scale = 1e-4};
}

TEST_P(GmmPlanted, OverlappingClustersAreRecoveredWithAndWithoutMissingCells) {
  for (const gmm::Options& options : every_kind(vague(3))) {
    const gmm::Model planted = separated_mixture(3, 3, options.covariance, 4);
    const Matrix<double> complete = draw_from(planted, 10'000).rows;
    for (const double incomplete : {0.0, 0.3}) {
      SCOPED_TRACE(testing::Message() << name_of(options) << ", incomplete " << incomplete);
      const Matrix<double> x = with_holes(complete, incomplete);
      const gmm::Model found = gmm::fit(context(), x, options);
      EXPECT_LT(largest_difference(ascending(found), ascending(planted)), 0.12);  // about 4 standard errors
      EXPECT_GT(found.log_likelihood, naive_scores(planted, x).log_likelihood);
      EXPECT_NEAR(found.log_likelihood, naive_scores(found, x).log_likelihood, 1e-10);
      EXPECT_EQ(found.report.stop_reason, StopReason::converged);
      EXPECT_THAT(found.report.warnings, testing::IsEmpty());
    }
  }
}

TEST_P(GmmPlanted, TheVariationalFitFindsTheNumberOfClustersFromTen) {
  for (const gmm::Covariance type : covariance_types) {
    for (const Index clusters : {1, 2, 4}) {
      const gmm::Sample drawn = draw_from(separated_mixture(clusters, 3, type), 1500);
      for (const gmm::WeightPrior prior :
           {gmm::WeightPrior::dirichlet_process, gmm::WeightPrior::dirichlet}) {
        SCOPED_TRACE(testing::Message()
                     << name_of(type) << ", " << clusters << " clusters, prior " << static_cast<int>(prior));
        const gmm::Model found = gmm::fit(
            context(), drawn.rows,
            {.components = 10, .covariance = type, .method = Method::variational, .weight_prior = prior});
        EXPECT_EQ(found.components(), clusters) << testing::PrintToString(found.weights);
        EXPECT_TRUE(same_clusters(gmm::predict(context(), found, drawn.rows), drawn.components));
      }
    }
  }
}

TEST_P(GmmPlanted, ASweepPicksTheNumberOfClustersByBic) {
  for (const gmm::Covariance type : covariance_types) {
    SCOPED_TRACE(name_of(type));
    const Matrix<double> x = draw_from(separated_mixture(3, 3, type, 8), 1000).rows;
    gmm::Options options{.components = 6, .covariance = type, .max_iterations = 50, .min_components = 1};
    const gmm::Model found = gmm::fit(context(), x, options);
    EXPECT_EQ(found.components(), 3);
    ASSERT_EQ(found.sweep.size(), 6U);
    EXPECT_EQ(found.sweep[2], (gmm::Candidate{3, found.log_likelihood, found.bic(), found.aic()}));
    EXPECT_NEAR(found.bic(), gmm::evaluate(context(), found, x).at(1).value, 1e-7);
    options.criterion = gmm::Criterion::aic;
    EXPECT_EQ(gmm::fit(context(), x, options).aic(),
              std::ranges::min(found.sweep, {}, &gmm::Candidate::aic).aic);
  }
}

TEST_P(GmmPlanted, FloatsFarFromTheOriginGiveTheModelThatTheyGiveNearIt) {
  const Matrix<double> drawn = draw_from(separated_mixture(3, 3, full, 4), 3000).rows;
  const Matrix<float> far = matrix_of(3000, 3, [&](Index i, Index j) { return drawn(i, j) + 1e5; });
  const Matrix<double> near = matrix_of<double>(3000, 3, [&](Index i, Index j) { return far(i, j) - 1e5; });
  for (const gmm::Options& options :
       every_kind({.components = 3, .max_iterations = 20, .tolerance = 0, .merge = false})) {
    SCOPED_TRACE(name_of(options));
    const gmm::Model expected = gmm::fit(context(), near, options);
    gmm::Model found = gmm::fit(context(), far, options);
    EXPECT_NEAR(found.log_likelihood, expected.log_likelihood, 1e-5);
    EXPECT_LT(largest_difference(gmm::log_density(context(), found, far),
                                 naive_scores(found, stored_as<double>(far)).log_densities),
              1e-3);
    found.means =
        matrix_of<double>(found.components(), 3, [&](Index k, Index j) { return found.means(k, j) - 1e5; });
    EXPECT_LT(largest_difference(found, expected), 1e-4);
  }
}

TEST_P(GmmPlanted, TightClustersAMillionDeviationsApartKeepTheirVariances) {
  for (const gmm::Covariance type : covariance_types) {
    for (const Index columns : {1, 3}) {
      SCOPED_TRACE(testing::Message() << name_of(type) << ", " << columns << " columns");
      const gmm::Model planted = separated_mixture(3, columns, type, 1e6);
      const Matrix<float> floats = stored_as<float>(draw_from(planted, 1000).rows);
      const Matrix<double> x = stored_as<double>(floats);
      const gmm::Model expected = ascending(naive_em_step(planted, x, {}, 0));  // each cluster's own moments
      EXPECT_LT(largest_difference(ascending(gmm::fit(context(), x, {.components = 3, .covariance = type})),
                                   expected),
                1e-8);
      EXPECT_LT(largest_difference(
                    ascending(gmm::fit(context(), floats, {.components = 3, .covariance = type})), expected),
                1e-4);
    }
  }
}

TEST_P(GmmPlanted, ASentinelTakesOneComponentAndDoesNotBlurTheOthers) {
  for (const gmm::Covariance type : covariance_types) {
    for (const Index columns : {1, 2}) {
      for (const double sentinel : {99'999.0, 9'999'999.0, 1e12}) {
        SCOPED_TRACE(testing::Message() << name_of(type) << ", " << columns << " columns, " << sentinel);
        const gmm::Model planted = separated_mixture(2, columns, type);
        gmm::Sample drawn = draw_from(planted, 2000);
        for (Index i = 5; i < 2000; i += 200) {
          std::fill_n(&drawn.rows(i), columns, sentinel);
          drawn.components[i] = 2;
        }
        const Matrix<float> x = stored_as<float>(drawn.rows);
        const gmm::Model found = ascending(gmm::fit(context(), x, {.components = 3, .covariance = type}));
        EXPECT_EQ(found.components(), 3);
        if (found.components() != 3) continue;
        EXPECT_TRUE(same_clusters(gmm::predict(context(), found, x), drawn.components));
        for (const Index k : {0, 1})
          EXPECT_NEAR(found.covariance(k, 0, 0) / planted.covariance(k, 0, 0), 1, 0.2);
      }
    }
  }
}

TEST_P(GmmPlanted, AWeightOfTwoIsARepeatedRowAndAWeightOfZeroIsNoRow) {
  const gmm::Model start = separated_mixture(3, 3, full, 2);
  const std::vector<std::int32_t> counts = vector_of<std::int32_t>(600, [](Index i) { return (i + 1) % 3; });
  std::vector<Index> repeated;
  for (Index i = 0; i < 600; ++i) repeated.insert(repeated.end(), counts[i], i);
  for (const gmm::Options& options : every_kind({.max_iterations = 10, .tolerance = 0, .merge = false})) {
    SCOPED_TRACE(name_of(options));
    Matrix<double> x = with_holes(draw_from(start, 600).rows, options.method == Method::em ? 0.2 : 0);
    for (Index i = 2; i < 600; i += 3) x(i, 0) = 1e20;  // rows of no weight
    const gmm::Model weighted = gmm::fit(context(), x, options, {.weights = counts, .start = &start});
    const gmm::Model expected = gmm::fit(context(), table_of(x).take(repeated), options, {.start = &start});
    EXPECT_LT(largest_difference(weighted, expected), 1e-9);
    EXPECT_LT(largest_difference(history_of(weighted), history_of(expected)), 1e-10);
    EXPECT_NEAR(weighted.bic(), expected.bic(), 1e-7);
  }
}

TEST_P(GmmPlanted, AChangeOfUnitsInEachColumnChangesNoCluster) {
  const Matrix<double> x = with_holes(draw_from(separated_mixture(3, 3, full, 3), 1000).rows, 0.1);
  for (const gmm::Options& options : every_kind({.components = 4, .max_iterations = 20, .tolerance = 0})) {
    SCOPED_TRACE(name_of(options));
    // A sphere is one only while the columns share a unit.
    const std::array units =
        options.covariance == spherical ? std::array{3e-7, 3e-7, 3e-7} : std::array{3e-7, 1.0, 7e8};
    const Matrix<double> changed =
        matrix_of<double>(x.rows(), 3, [&](Index i, Index j) { return (x(i, j) + 32) * units[j]; });
    const Matrix<double> found =
        gmm::probabilities(context(), gmm::fit(context(), changed, options), changed);
    const Matrix<double> expected = gmm::probabilities(context(), gmm::fit(context(), x, options), x);
    EXPECT_LT(largest_difference(found.values(), expected.values()), 1e-7);
  }
}

TEST_P(GmmPlanted, FittingColumnsTogetherIsFittingEachAlone) {
  Matrix<double> x = with_holes(draw_from(separated_mixture(3, 5, diagonal, 5), 1500).rows);
  for (Index i = 0; i < x.rows(); ++i) {
    x(i, 1) = std::exp(x(i, 1) / 5);
    x(i, 2) = i % 2;
    x(i, 3) *= 1e7;
  }
  const std::vector<double> weights = uneven_weights(x.rows());
  for (const gmm::Options& options :
       {gmm::Options{.components = 3, .max_iterations = 60},
        {.components = 4, .max_iterations = 20, .min_components = 1},
        {.components = 6, .covariance = diagonal, .method = Method::variational, .max_iterations = 30}}) {
    const gmm::ColumnMixtures together = gmm::fit_columns(context(), x, options, {.weights = weights});
    ASSERT_EQ(std::ssize(together.columns), x.columns());
    for (Index j = 0; j < x.columns(); ++j) {
      SCOPED_TRACE(testing::Message()
                   << name_of(options) << ", " << options.components << " components, column " << j);
      const MatrixView<double> column(&x(0, j), x.rows(), 1, x.columns(), 1);
      const gmm::Model alone = gmm::fit(context(), column, options, {.weights = weights});
      const gmm::Model& own = together.columns[j];
      EXPECT_LT(largest_difference(own, alone), 1e-8);
      EXPECT_LT(largest_difference(history_of(own), history_of(alone)), 1e-8);
      EXPECT_TRUE(std::ranges::is_sorted(own.means.values()));
      EXPECT_EQ(gmm::log_density(context(), own, x).size(), 1500U);
      EXPECT_NEAR(gmm::evaluate(context(), own, x, weights).at(0).value, alone.log_likelihood, 1e-8);
    }
  }
}

TEST_P(GmmPlanted, LightComponentsAreDroppedOnRequestButNeverTheHeaviest) {
  gmm::Model planted = separated_mixture(3, 2, full);
  planted.weights = {0.6, 0.03, 0.37};
  const Matrix<double> x = draw_from(planted, 1000).rows;
  for (const auto& [least, left] : {std::pair(0.0, 3), {0.1, 2}, {1.0, 1}}) {
    const gmm::Model found = gmm::fit(context(), x, {.min_weight = least}, {.start = &planted});
    EXPECT_EQ(found.components(), left);
    EXPECT_TRUE(is_sound(found));
    EXPECT_NEAR(found.means(0, 0), planted.means(0, 0), 0.5);
    EXPECT_NEAR(found.log_likelihood, naive_scores(found, x).log_likelihood, 1e-9);
  }
}

}  // namespace
}  // namespace lockstep::test
