// EM and the variational fit take scikit-learn's steps, and climb a score that has every constant.
#include <numbers>

#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

using enum gmm::Covariance;
using gmm::Method, gmm::WeightPrior;

LOCKSTEP_DEVICE_SUITE(GmmIterates);

/// For each covariance type, the digest after 1 iteration and after 12.
using Digests = std::array<std::array<double, 4>, 4>;

// The values are scikit-learn 1.9.1's, with n_components=3, tol=0 and reg_covar=1e-3:
//   i, j = np.ogrid[:300, :3]
//   x = np.sin(i * i * (j + 1) + j) + np.cos(i * (j + 2)) + np.sin(7 * i * i) + 2 * ((i % 3 + j) % 3)
//   means = x[:3] / 2 + 1
// GaussianMixture starts from those means, equal weights and unit precisions. BayesianGaussianMixture has its
// _initialize_parameters call _initialize(x, softmax(-((x[:, None] - means) ** 2).sum(2) / 2, axis=1)).
//   p = np.concatenate([m.weights_, m.means_.ravel(), m.covariances_.ravel()])
//   digest = m.weights_[0], p @ np.cos(np.arange(len(p)))
void expect_digests(Context& context, gmm::Options options, const Digests& expected) {
  const Matrix<double> x = matrix_of<double>(300, 3, [](Index i, Index j) {
    return std::sin(i * i * (j + 1) + j) + std::cos(i * (j + 2)) + std::sin(7 * i * i) +
           2 * ((i % 3 + j) % 3);
  });
  const gmm::Model start{.weights = {1, 1, 1},
                         .means = matrix_of<double>(3, 3, [&](Index k, Index j) { return x(k, j) / 2 + 1; }),
                         .covariances = matrix_of<double>(3, 1, [](Index, Index) { return 1; }),
                         .options = {.covariance = spherical}};
  options.tolerance = 0;
  options.ridge = 1e-3;
  options.merge = false;
  for (const gmm::Covariance type : covariance_types) {
    options.covariance = type;
    std::vector<double> found;
    for (const int iterations : {1, 12}) {
      options.max_iterations = iterations;
      const gmm::Model model = gmm::fit(context, x, options, {.start = &start});
      double sum = 0;
      int place = 0;
      for (const std::span<const double> part :
           {std::span(model.weights), model.means.values(), model.covariances.values()}) {
        for (const double value : part) sum += value * std::cos(place++);
      }
      found.insert(found.end(), {model.weights[0], sum});
    }
    EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(1e-8), expected[static_cast<int>(type)]))
        << name_of(type);
  }
}

TEST_P(GmmIterates, OfEmAreScikitLearns) {
  expect_digests(context(), {},
                 {{{0.27813930853, 4.33516209502, 0.338697305823, 3.34340986037},
                   {0.27813930853, 2.98785066472, 0.334155212763, 3.20104721652},
                   {0.27813930853, 5.90831170124, 0.33773685072, 5.55194904668},
                   {0.27813930853, 5.63643786425, 0.334832956568, 4.84875551862}}});
}

TEST_P(GmmIterates, WithADirichletProcessAreScikitLearns) {
  expect_digests(context(), {.method = Method::variational},
                 {{{0.290203248951, 4.1914349986, 0.34126935359, 3.24316912092},
                   {0.306829722555, 3.14709747881, 0.336388501691, 3.09970951914},
                   {0.295533796414, 5.57653096193, 0.340760375856, 5.53494383128},
                   {0.302150717447, 5.20958741212, 0.337351437866, 4.85674337665}}});
}

TEST_P(GmmIterates, WithADirichletPriorAreScikitLearns) {
  expect_digests(context(), {.method = Method::variational, .weight_prior = WeightPrior::dirichlet},
                 {{{0.287435543738, 4.17977829884, 0.338789370366, 3.23481971271},
                   {0.304169058023, 3.14746245535, 0.334084629851, 3.09625251508},
                   {0.292788671295, 5.58757533731, 0.338169409688, 5.53405374403},
                   {0.29951148988, 5.20653515539, 0.334863743799, 4.8533307002}}});
}

// There covariance_prior is a quarter of np.cov(x.T), of its diagonal, or of that diagonal's mean.
TEST_P(GmmIterates, WithOtherPriorsAreScikitLearns) {
  expect_digests(context(),
                 {.method = Method::variational,
                  .concentration = 2.5,
                  .mean_precision = 0.1,
                  .degrees_of_freedom = 6.5,
                  .prior_scale = 0.25},
                 {{{0.289690037293, 4.16737676744, 0.340850592918, 3.27229909432},
                   {0.307810326843, 3.19226744247, 0.336405770604, 3.13224269891},
                   {0.295077531932, 5.37655916362, 0.340041690506, 5.34177680258},
                   {0.302419035889, 5.0201126731, 0.337344891714, 4.69384291727}}});
}

// More iterations than the backend remembers scores for between two looks of the host.
TEST_P(GmmIterates, OfALongFitAreTheTextbooksWithMissingCellsAndWeights) {
  for (const gmm::Covariance type : covariance_types) {
    SCOPED_TRACE(name_of(type));
    const gmm::Model start = separated_mixture(2, 3, type, 2);
    const Matrix<double> x = with_holes(draw_from(start, 101).rows);
    const std::vector<double> weights = uneven_weights(x.rows());
    gmm::Model expected = start;
    std::vector<double> scores;
    for (int i = 0; i < 150; ++i) {
      expected = naive_em_step(expected, x, weights, 0);
      scores.push_back(naive_scores(expected, x, weights).log_likelihood);
    }
    const gmm::Model found =
        gmm::fit(context(), x, {.covariance = type, .max_iterations = 150, .tolerance = 0},
                 {.weights = weights, .start = &start});
    EXPECT_LT(largest_difference(found, expected), 1e-8);
    EXPECT_LT(largest_difference(history_of(found), scores), 1e-10);
  }
}

TEST_P(GmmIterates, NeverLowerTheLikelihoodOrTheBound) {
  const Matrix<double> complete = draw_from(separated_mixture(3, 3, full, 3), 600).rows;
  const std::vector<double> weights = uneven_weights(complete.rows());
  for (const double incomplete : {0.0, 0.3}) {
    const Matrix<double> x = with_holes(complete, incomplete);
    for (gmm::Options options : every_kind({.components = 6, .max_iterations = 40, .tolerance = 0})) {
      for (const auto& [prior, merge] : {std::pair(WeightPrior::dirichlet_process, false),
                                         {WeightPrior::dirichlet, false},
                                         {WeightPrior::dirichlet_process, true},
                                         {WeightPrior::dirichlet, true}}) {
        if (options.method == Method::em && merge) continue;
        SCOPED_TRACE(testing::Message() << name_of(options) << ", incomplete " << incomplete << ", prior "
                                        << static_cast<int>(prior) << ", merge " << merge);
        options.weight_prior = prior;
        options.merge = merge;
        const gmm::FitExtras extras{.weights = prior == WeightPrior::dirichlet ? Values(weights) : Values()};
        const std::vector<double> history = history_of(gmm::fit(context(), x, options, extras));
        ASSERT_GE(history.size(), 40U);
        EXPECT_TRUE(never_falls(history, 1e-12));
        EXPECT_GT(history.back(), history.front());
        EXPECT_TRUE(never_falls(history_of(gmm::fit(context(), stored_as<float>(x), options, extras)), 1e-5));
      }
    }
  }
}

/// The count, the mean and the scatter of the rows with one label, or of all.
struct Group {
  Group(const gmm::Sample& drawn, std::optional<int> label)
      : mean(drawn.rows.columns()), scatter(drawn.rows.columns(), drawn.rows.columns()) {
    for (Index n = 0; n < drawn.rows.rows(); ++n) {
      if (label && drawn.components[n] != *label) continue;
      const std::vector<double> step =
          vector_of(scatter.rows(), [&](Index j) { return drawn.rows(n, j) - mean[j]; });
      ++count;
      for (Index i = 0; i < scatter.rows(); ++i) {
        mean[i] += step[i] / count;
        for (Index j = 0; j < scatter.rows(); ++j) scatter(i, j) += step[i] * step[j] * (count - 1) / count;
      }
    }
  }

  double count = 0;
  std::vector<double> mean;
  Matrix<double> scatter;
};

/// Of the constant in a Wishart density with this inverse scale, but for the terms that cancel in a ratio.
template <class Entry>
double log_wishart_integral(Index columns, double degrees, const Entry& scatter) {
  gmm::Model holder{.weights = {1}, .means = {1, columns}};
  set_covariances(holder, [&](Index, Index i, Index j) { return scatter(i, j); });
  const Matrix<double> root = root_of(holder, 0);
  double sum = 0;
  for (Index j = 0; j < columns; ++j) sum += std::lgamma((degrees - j) / 2) - degrees * std::log(root(j, j));
  return sum;
}

/// Murphy, "Conjugate Bayesian analysis of the Gaussian distribution" (2007), for the Normal-Wishart prior.
double log_evidence(const Group& own, const Group& all, const gmm::Options& options) {
  const Index d = all.scatter.rows();
  const double kept = options.mean_precision / (options.mean_precision + own.count);
  const auto prior = [&](Index i, Index j) {
    return options.prior_scale * all.scatter(i, j) / (all.count - 1);
  };
  const auto posterior = [&](Index i, Index j) {
    return prior(i, j) + own.scatter(i, j) +
           kept * own.count * (own.mean[i] - all.mean[i]) * (own.mean[j] - all.mean[j]);
  };
  return log_wishart_integral(d, options.degrees_of_freedom + own.count, posterior) -
         log_wishart_integral(d, options.degrees_of_freedom, prior) +
         d * (std::log(kept) - own.count * std::log(std::numbers::pi)) / 2;
}

TEST_P(GmmIterates, TheBoundOfOneComponentIsTheEvidence) {
  for (const Index columns : {1, 2, 9}) {
    const gmm::Sample drawn = draw_from(overlapping_mixture(2, columns, full), 50);
    const Group all(drawn, {});
    for (const auto& [precision, degrees, scale] : {std::tuple(1.0, 0.0, 1.0), {0.03, 2.5, 7.0}}) {
      const gmm::Options options{.method = Method::variational,
                                 .weight_prior = WeightPrior::dirichlet,
                                 .mean_precision = precision,
                                 .degrees_of_freedom = columns + degrees,
                                 .prior_scale = scale};
      EXPECT_NEAR(history_of(gmm::fit(context(), drawn.rows, options)).back(),
                  log_evidence(all, all, options) / all.count, 1e-11)
          << columns << " columns";
    }
  }
}

// With no doubt about any label, the bound is the exact joint probability of the rows and their labels.
TEST_P(GmmIterates, TheBoundOfDistantClustersAddsTheirEvidenceToThatOfTheLabels) {
  const gmm::Model planted = separated_mixture(3, 2, full, 50);
  const gmm::Sample drawn = draw_from(planted, 200);
  const Group all(drawn, {});
  const double alpha = 0.7;
  gmm::Options options{.method = Method::variational,
                       .concentration = alpha,
                       .mean_precision = 1e-3,
                       .degrees_of_freedom = 3,
                       .prior_scale = 1e-3,
                       .merge = false};
  double rows = 0;
  double by_sticks = 0;
  double by_dirichlet = std::lgamma(3 * alpha) - std::lgamma(3 * alpha + all.count);
  double later = all.count;
  for (int k = 0; k < 3; ++k) {
    const Group own(drawn, k);
    later -= own.count;
    rows += log_evidence(own, all, options);
    by_sticks += std::log(alpha) + std::lgamma(1 + own.count) + std::lgamma(alpha + later) -
                 std::lgamma(1 + own.count + alpha + later);
    by_dirichlet += std::lgamma(alpha + own.count) - std::lgamma(alpha);
  }
  for (const auto& [prior, labels] :
       {std::pair(WeightPrior::dirichlet_process, by_sticks), {WeightPrior::dirichlet, by_dirichlet}}) {
    options.weight_prior = prior;
    EXPECT_NEAR(history_of(gmm::fit(context(), drawn.rows, options, {.start = &planted})).back(),
                (rows + labels) / all.count, 1e-10);
  }
}

}  // namespace
}  // namespace lockstep::test
