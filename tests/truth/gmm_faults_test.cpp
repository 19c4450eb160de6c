// Small inputs on which other libraries' mixtures have failed.
#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

using enum gmm::Covariance;
using gmm::Method;
using testing::ElementsAre, testing::HasSubstr, testing::IsEmpty;

LOCKSTEP_DEVICE_SUITE(GmmFaults);
LOCKSTEP_DEVICE_SUITE(SlowGmmFaults);

Matrix<float> noise(Index rows, Index columns) {
  Random random;
  return matrix_of(rows, columns, [&](Index, Index) { return random.normal(); });
}

void expect_scored_as_reported(Context& context, const gmm::Model& model, const Features& x,
                               double tolerance) {
  EXPECT_TRUE(is_sound(model));
  EXPECT_NEAR(gmm::evaluate(context, model, x).at(0).value, model.log_likelihood,
              tolerance * std::max(1.0, std::abs(model.log_likelihood)));
}

// In scikit-learn a variance came out negative.
TEST_P(GmmFaults, TwoDistantFloatsEachHaveTheRidgeAsTheirVariance) {
  const Matrix<float> x = matrix_of(2, 1, [](Index i, Index) { return i == 0 ? 9999 : 0; });
  for (const double floor : {0.0, gmm::Options().variance_floor}) {
    const gmm::Model model = gmm::fit(
        context(), x, {.components = 2, .covariance = spherical, .variance_floor = floor, .ridge = 0.1});
    EXPECT_LT(largest_difference(model.means.values(), std::array{0.0, 9999.0}), 1e-6) << "floor " << floor;
    EXPECT_LT(largest_difference(model.covariances.values(), std::array{0.1, 0.1}), 1e-6)
        << "floor " << floor;
  }
}

// In pycave and gmm-torch the Cholesky factorisation failed.
TEST_P(GmmFaults, WithFewerRowsThanColumnsInAComponentTheFloorHoldsAndSaysSo) {
  const Matrix<float> x = noise(100, 99);
  const gmm::Model model = gmm::fit(context(), x, {.components = 2});
  expect_scored_as_reported(context(), model, x, 1e-5);
  EXPECT_THAT(model.collapsed, ElementsAre(0, 1));
  EXPECT_THAT(model.report.warnings, testing::Contains(HasSubstr("floor")));
}

// In pycave the model became NaN.
TEST_P(GmmFaults, HalfTheRowsIdenticalGiveAFiniteModelThatFlagsTheirComponent) {
  Matrix<float> x = noise(500, 3);
  for (Index i = 0; i < 500; i += 2) std::fill_n(&x(i), 3, 0.25F);
  for (const gmm::Options& options : every_kind({.components = 50, .max_iterations = 40})) {
    SCOPED_TRACE(name_of(options));
    const gmm::Model model = gmm::fit(context(), x, options);
    expect_scored_as_reported(context(), model, x, 1e-5);
    // A prior, or the other rows' share in a tied covariance, leaves the floor nothing to do.
    if (options.method == Method::variational || options.covariance == tied) continue;
    EXPECT_THAT(model.collapsed, testing::Contains(gmm::predict(context(), model, x)[0]));
    EXPECT_THAT(model.report.warnings, testing::Contains(HasSubstr("floor")));
  }
}

TEST_P(GmmFaults, AComponentThatEmptiesIsLeftOutWithANotice) {
  const gmm::Model start = separated_mixture(3, 2, full, 1000);
  gmm::Model planted = start;
  planted.weights[1] = 0;
  const Matrix<double> x = draw_from(planted, 200).rows;
  const gmm::Model model = gmm::fit(context(), x, {}, {.start = &start});
  expect_scored_as_reported(context(), model, x, 1e-9);
  EXPECT_EQ(model.components(), 2);
  EXPECT_THAT(model.report.warnings, ElementsAre(HasSubstr("emptied")));
}

TEST_P(GmmFaults, FewerDistinctValuesThanComponentsGiveOneComponentEachAndOneNotice) {
  for (const gmm::Options& options : every_kind({.components = 5})) {
    for (const std::vector<double>& values : {std::vector<double>{0, 1}, {7}, {0}}) {
      SCOPED_TRACE(name_of(options) + ", " + testing::PrintToString(values));
      const Matrix<float> x =
          matrix_of(300, 1, [&](Index i, Index) { return i % 3 == 0 ? values.front() : values.back(); });
      const gmm::Model model = gmm::fit(context(), x, options);
      expect_scored_as_reported(context(), model, x, 1e-5);
      EXPECT_LT(largest_difference(model.means.values(), values), 0.01);
      EXPECT_NEAR(model.weights[0], values.size() == 2 ? 1 / 3.0 : 1, 0.01);
      EXPECT_THAT(model.report.warnings, testing::SizeIs(1));
    }
  }
}

TEST_P(GmmFaults, AConstantOrRepeatedColumnLeavesTheClustersOfTheOthers) {
  const gmm::Sample drawn = draw_from(separated_mixture(2, 2, full), 400);
  const Matrix<double> x =
      matrix_of<double>(400, 4, [&](Index i, Index j) { return j == 2 ? 7 : drawn.rows(i, j % 3); });
  for (const gmm::Options& options : every_kind({.components = 2})) {
    SCOPED_TRACE(name_of(options));
    const gmm::Model model = gmm::fit(context(), x, options);
    expect_scored_as_reported(context(), model, x, 1e-6);
    EXPECT_TRUE(same_clusters(gmm::predict(context(), model, x), drawn.components));
  }
}

TEST_P(GmmFaults, FewerRowsThanComponentsLowerTheVariationalCapAndStopEm) {
  for (const gmm::Options& options : every_kind({.components = 10})) {
    for (const Index rows : {1, 5}) {
      SCOPED_TRACE(testing::Message() << name_of(options) << ", " << rows << " rows");
      const Matrix<float> x = noise(rows, 2);
      if (options.method == Method::em) {
        EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"10 components", "has " + std::to_string(rows)},
                            [&] { gmm::fit(context(), x, options); }));
        continue;
      }
      const gmm::Model model = gmm::fit(context(), x, options);
      expect_scored_as_reported(context(), model, x, 1e-5);
      EXPECT_LE(model.components(), rows);
    }
  }
}

// In CTGAN a tolerance on the summed bound was never met.
TEST_P(SlowGmmFaults, ALongSkewedColumnConvergesWithoutAWarning) {
  Random random;
  const Matrix<float> x = matrix_of(100'000, 1, [&](Index, Index) { return std::exp(random.normal()); });
  const gmm::Model model =
      gmm::fit(context(), x, {.components = 10, .method = Method::variational, .concentration = 0.001});
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_THAT(model.report.warnings, IsEmpty());
  EXPECT_NEAR(model.log_likelihood, -1.4189, 0.03);  // the lognormal's own
}

TEST_P(GmmFaults, NeitherLabellingNorFittingHoldsAValueForEachRowAndComponent) {
  constexpr Index rows = 200'000;
  constexpr Index components = 128;
  const gmm::Model model = overlapping_mixture(components, 8, diagonal);
  const Matrix<float> x = noise(rows, 8);
  EXPECT_EQ(std::ssize(gmm::predict(context(), model, x)), rows);
  gmm::fit(context(), x, {.covariance = diagonal, .max_iterations = 1}, {.start = &model});
  EXPECT_GT(context().peak_memory(), 0);
  EXPECT_LT(context().peak_memory(), rows * components * Index{sizeof(float)} / 2);
}

TEST_P(GmmFaults, EverythingComesFromTheBestStart) {
  const Matrix<double> x = stored_as<double>(noise(1000, 5));
  for (const Method method : both_methods) {
    int not_last = 0;
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      gmm::Options options{.components = 5,
                           .method = method,
                           .max_iterations = 15,
                           .restarts = 5,
                           .merge = false,
                           .seed = seed};
      SCOPED_TRACE(testing::Message() << name_of(options) << ", seed " << seed);
      const gmm::Model model = gmm::fit(context(), x, options);
      ASSERT_EQ(model.restart_scores.size(), 5U);
      const auto best = std::ranges::max_element(model.restart_scores);
      EXPECT_EQ(history_of(model).back(), *best);
      EXPECT_LT(std::ranges::min(model.restart_scores), *best - 1e-4);
      EXPECT_NEAR(model.log_likelihood, naive_scores(model, x).log_likelihood, 1e-10);
      options.restarts = static_cast<int>(best - model.restart_scores.begin()) + 1;
      const gmm::Model stopped = gmm::fit(context(), x, options);
      EXPECT_EQ(largest_difference(model, stopped), 0);
      EXPECT_EQ(history_of(model), history_of(stopped));
      not_last += options.restarts < 5 ? 1 : 0;
    }
    EXPECT_GT(not_last, 0);
  }
}

// In scikit-learn, divergence left no model.
TEST_P(GmmFaults, OneEnormousRowGivesAFiniteModel) {
  Matrix<float> x = noise(500, 3);
  std::fill_n(&x(77), 3, 1e30F);
  for (const int components : {1, 3}) {
    for (const gmm::Options& options : every_kind({.components = components, .max_iterations = 20})) {
      SCOPED_TRACE(testing::Message() << name_of(options) << ", " << components << " components");
      expect_scored_as_reported(context(), gmm::fit(context(), x, options), x, 1e-4);
    }
  }
}

TEST_P(GmmFaults, TinyOrHugeUnitsGiveTheSameClusters) {
  const gmm::Sample drawn = draw_from(separated_mixture(3, 2, full), 500);
  for (const gmm::Options& options : every_kind({.components = 3})) {
    const double expected = gmm::fit(context(), drawn.rows, options).log_likelihood;
    for (const double unit : {1e-6, 1e-25, 1e25}) {
      SCOPED_TRACE(testing::Message() << name_of(options) << ", unit " << unit);
      const Matrix<float> x = matrix_of(500, 2, [&](Index i, Index j) { return unit * drawn.rows(i, j); });
      const gmm::Model model = gmm::fit(context(), x, options);
      EXPECT_TRUE(same_clusters(gmm::predict(context(), model, x), drawn.components));
      EXPECT_NEAR(model.log_likelihood + 2 * std::log(unit), expected, 1e-4);
      EXPECT_THAT(model.collapsed, IsEmpty());
    }
  }
}

}  // namespace
}  // namespace lockstep::test
