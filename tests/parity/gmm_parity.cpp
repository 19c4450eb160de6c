// Mixtures repeat bit for bit on one backend, and agree across backends.
#include "support/gmm_checks.hpp"
#include "support/gmm_fits.hpp"
#include "support/process.hpp"
#include "support/reference_context.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(GmmParity);

template <class T>
void expect_agreement(Context& context) {
  static const std::vector<GmmFit> expected = [] {
    Context reference = reference_context();
    return gmm_fits<T>(reference);
  }();
  constexpr bool single = std::is_same_v<T, float>;
  const std::vector<GmmFit> found = gmm_fits<T>(context);
  for (std::size_t i = 0; i < found.size(); ++i) {
    SCOPED_TRACE(found[i].name);
    const gmm::Model& model = found[i].model;
    const double slack = single ? gmm_likelihood_tolerance_in_float : gmm_likelihood_tolerance_in_double;
    EXPECT_LT(largest_difference(model, expected[i].model),
              single ? gmm_model_tolerance_in_float : gmm_model_tolerance_in_double);
    EXPECT_NEAR(model.log_likelihood, expected[i].model.log_likelihood, slack);
    EXPECT_NEAR(history_of(model).back(), history_of(expected[i].model).back(), slack);
    EXPECT_EQ(model.collapsed, expected[i].model.collapsed);
  }
}

template <class T>
void expect_repeats(const std::string& device) {
  Context first({.device = device, .threads = 1});
  const std::vector<GmmFit> expected = gmm_fits<T>(first);
  for (const auto& [threads, replay] : {std::pair(2, false), {5, true}}) {
    Context varied({.device = device, .threads = threads, .replay = replay});
    const std::vector<GmmFit> found = gmm_fits<T>(varied);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_TRUE(to_bytes(found[i].model) == to_bytes(expected[i].model))
          << found[i].name << " differs by " << largest_difference(found[i].model, expected[i].model)
          << " at " << threads << " threads";
    }
  }
}

TEST_P(GmmParity, FitsInDoubleAgreeWithTheReferenceBackend) { expect_agreement<double>(context()); }

TEST_P(GmmParity, FitsInFloatAgreeWithTheReferenceBackend) { expect_agreement<float>(context()); }

using GmmParityOnCuda = OnCuda;

TEST_F(GmmParityOnCuda, FitsAgreeOnThePathsForOlderGpus) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  expect_agreement<double>(gpu);
}

TEST_P(GmmParity, FitsInDoubleRepeatAtAnyThreadCountAndWithoutReplay) { expect_repeats<double>(GetParam()); }

TEST_P(GmmParity, FitsInFloatRepeatAtAnyThreadCountAndWithoutReplay) { expect_repeats<float>(GetParam()); }

TEST_P(GmmParity, ScoresRepeatAtAnyThreadCount) {
  const gmm::Model model = overlapping_mixture(9, 5, gmm::Covariance::full);
  const Matrix<float> x = stored_as<float>(with_holes(draw_from(model, 20'011).rows, 0.05));
  const auto scores = [&](int threads) {
    Context own({.device = GetParam(), .threads = threads});
    return std::tuple(gmm::probabilities(own, model, x), gmm::log_density(own, model, x),
                      gmm::evaluate(own, model, x).at(0).value);
  };
  EXPECT_TRUE(scores(2) == scores(1));
  EXPECT_TRUE(scores(5) == scores(1));
}

TEST_P(GmmParity, SamplesAgreeWithTheReferenceBackend) {
  Context reference = reference_context();
  for (const gmm::Covariance type : covariance_types) {
    for (const Index columns : {1, 3, 8, 37}) {
      SCOPED_TRACE(testing::Message() << name_of(type) << ", " << columns << " columns");
      const gmm::Model model = overlapping_mixture(9, columns, type);
      const gmm::Sample found = gmm::sample(context(), model, 1021, 5, 77);
      const gmm::Sample expected = gmm::sample(reference, model, 1021, 5, 77);
      EXPECT_EQ(found.components, expected.components);
      EXPECT_LT(largest_difference(found.rows.values(), expected.rows.values()), 1e-12);
    }
  }
}

TEST_P(GmmParity, AFitDependsOnItsSeedAndNotOnWhatTheContextDidBefore) {
  const Matrix<double> x = draw_from(overlapping_mixture(4, 3, gmm::Covariance::full), 500).rows;
  const auto fit = [&](std::uint64_t seed) {
    return gmm::fit(context(), x, {.components = 5, .max_iterations = 3, .seed = seed});
  };
  const gmm::Model first = fit(1);
  gmm::fit(context(), with_holes(draw_from(separated_mixture(3, 4, gmm::Covariance::full, 1e9), 700).rows),
           {.components = 9, .max_iterations = 3});
  EXPECT_TRUE(to_bytes(fit(1)) == to_bytes(first));
  EXPECT_NE(fit(2).weights, first.weights);
  EXPECT_NE(fit(1 + (std::uint64_t{1} << 32)).weights, first.weights);
}

}  // namespace
}  // namespace lockstep::test
