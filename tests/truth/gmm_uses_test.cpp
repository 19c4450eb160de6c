// What is done with a mixture once it exists: sampling, conditioning, and scoring one row at a time.
#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

using enum gmm::Covariance;

LOCKSTEP_DEVICE_SUITE(GmmSamples);
LOCKSTEP_DEVICE_SUITE(GmmPredictor);

/// Each component's share, mean and covariance among the rows that came from it.
gmm::Model moments_of(const gmm::Sample& drawn, Index components) {
  const Matrix<double>& x = drawn.rows;
  const auto mean_of = [&](Index k, const auto& value) {
    double sum = 0;
    for (Index n = 0; n < x.rows(); ++n) sum += drawn.components[n] == k ? value(n) : 0;
    return sum / static_cast<double>(std::ranges::count(drawn.components, k));
  };
  gmm::Model model{
      .weights = vector_of(
          components,
          [&](Index k) { return std::ranges::count(drawn.components, k) / static_cast<double>(x.rows()); }),
      .means = matrix_of<double>(components, x.columns(), [&](Index k, Index j) {
        return mean_of(k, [&](Index n) { return x(n, j); });
      })};
  set_covariances(model, [&](Index k, Index i, Index j) {
    return mean_of(k, [&](Index n) { return (x(n, i) - model.means(k, i)) * (x(n, j) - model.means(k, j)); });
  });
  return model;
}

TEST_P(GmmSamples, HaveTheModelsMoments) {
  for (const gmm::Covariance type : covariance_types) {
    for (const Index columns : {1, 3, 9}) {
      const gmm::Model model = overlapping_mixture(3, columns, type);
      EXPECT_LT(largest_difference(moments_of(gmm::sample(context(), model, 60'000), 3), model),
                0.06)  // about 4 standard errors
          << name_of(type) << ", " << columns << " columns";
    }
  }
}

TEST_P(GmmSamples, AreNormalAndNeverComeFromAComponentOfNoWeight) {
  gmm::Model model = overlapping_mixture(3, 2, diagonal);
  model.weights = {0, 5, 0};
  constexpr Index rows = 100'000;
  const gmm::Sample drawn = gmm::sample(context(), model, rows);
  EXPECT_EQ(std::ranges::count(drawn.components, 1), rows);
  for (const Index j : {0, 1}) {
    std::vector<double> values = column_of(drawn.rows, j);
    std::ranges::sort(values);
    const std::vector<double> quantiles = vector_of(rows, [&](Index i) {
      return std::erfc((model.means(1, j) - values[i]) / std::sqrt(2 * model.covariance(1, j, j))) / 2;
    });
    // Kolmogorov's bound at one chance in a thousand.
    EXPECT_LT(largest_difference(quantiles, vector_of(rows, [](Index i) { return (i + 0.5) / rows; })),
              1.95 / std::sqrt(rows));
  }
}

TEST_P(GmmSamples, ComeInPiecesAndDependOnTheSeed) {
  const gmm::Model model = overlapping_mixture(4, 7, full);
  const gmm::Sample whole = gmm::sample(context(), model, 80'021, 9);
  for (const auto& [first, count] : {std::pair(0, 1), {1, 32}, {33, 0}, {1021, 257}, {70'001, 10'020}}) {
    const gmm::Sample piece = gmm::sample(context(), model, count, 9, first);
    EXPECT_TRUE(std::ranges::equal(piece.rows.values(), whole.rows.values().subspan(first * 7, count * 7)))
        << first;
    EXPECT_TRUE(std::ranges::equal(piece.components, std::span(whole.components).subspan(first, count)))
        << first;
  }
  const double first_cell = whole.rows(0, 0);
  EXPECT_NE(gmm::sample(context(), model, 1, 10).rows(0, 0), first_cell);
  EXPECT_NE(gmm::sample(context(), model, 1, 9 + (std::uint64_t{1} << 32)).rows(0, 0), first_cell);
  EXPECT_NE(gmm::sample(context(), model, 1, 9, Index{1} << 32).rows(0, 0), first_cell);
}

TEST(GmmConditional, IsTheJointDensityOverThatOfTheGivenValues) {
  for (const gmm::Covariance type : covariance_types) {
    SCOPED_TRACE(name_of(type));
    const gmm::Model model = overlapping_mixture(4, 5, type);
    const std::array<double, 5> values{2.5, NAN, NAN, -1, NAN};
    const std::array free{1, 2, 4};
    const Matrix<double> drawn = draw_from(model, 20).rows;
    const Matrix<double> joint = matrix_of<double>(
        20, 5, [&](Index i, Index j) { return std::isnan(values[j]) ? drawn(i, j) : values[j]; });
    const NaiveScores given =
        naive_scores(model, matrix_of<double>(1, 5, [&](Index, Index j) { return values[j]; }));
    std::vector<double> expected = naive_scores(model, joint).log_densities;
    for (double& value : expected) value -= given.log_densities[0];

    const gmm::Model rest = gmm::conditional(model, values);
    ASSERT_EQ(rest.columns(), 3);
    EXPECT_LT(largest_difference(rest.weights, given.probabilities.values()), 1e-13);
    EXPECT_LT(
        largest_difference(
            naive_scores(rest, matrix_of<double>(20, 3, [&](Index i, Index j) { return joint(i, free[j]); }))
                .log_densities,
            expected),
        1e-12);
    // It finds its own columns in rows like the model's.
    Context context("cpu");
    EXPECT_LT(largest_difference(gmm::log_density(context, rest, joint), expected), 1e-11);
    EXPECT_LT(largest_difference(gmm::conditional(model, std::vector<double>(5, NAN)), model), 1e-14);
  }
}

TEST(GmmConditional, GivesAllTheWeightToTheNearestComponentFarFromEveryOne) {
  const gmm::Model rest = gmm::conditional(separated_mixture(3, 2, tied), std::array<double, 2>{1e4, NAN});
  EXPECT_THAT(rest.weights, testing::ElementsAre(0, 0, 1));
}

// Over 32 missing cells, the Predictor's work no longer fits on its stack.
TEST_P(GmmPredictor, AgreesWithTheBatchCallsMissingCellsIncluded) {
  for (const gmm::Covariance type : covariance_types) {
    for (const auto& [columns, components] : {std::pair(1, 1), {3, 9}, {17, 4}, {90, 2}}) {
      SCOPED_TRACE(testing::Message()
                   << name_of(type) << ", " << columns << " columns, " << components << " components");
      const gmm::Model model = overlapping_mixture(components, columns, type);
      const Matrix<float> floats = stored_as<float>(with_holes(draw_from(model, 40).rows, 0.5));
      const Matrix<double> x = stored_as<double>(floats);
      const Matrix<double> probabilities = gmm::probabilities(context(), model, x);
      const std::vector<double> log_densities = gmm::log_density(context(), model, x);
      const Predictor predictor(model);
      ASSERT_EQ(std::pair(predictor.inputs(), predictor.outputs()),
                (std::pair<Index, Index>(columns, components + 1)));
      for (Index i = 0; i < x.rows(); ++i) {
        const std::vector<double> expected = vector_of(components + 1, [&](Index k) {
          return k < model.components() ? probabilities(i, k) : log_densities[i];
        });
        const auto scored = [&](auto row) {
          std::vector<double> out(expected.size());
          predictor.predict(row, out);
          return out;
        };
        const std::vector<Cell> cells(x.row(i).begin(), x.row(i).end());
        ASSERT_LT(largest_difference(scored(x.row(i)), expected), 1e-10) << "row " << i;
        ASSERT_EQ(scored(floats.row(i)), scored(x.row(i))) << "row " << i;
        ASSERT_EQ(scored(std::span(cells)), scored(x.row(i))) << "row " << i;
      }
    }
  }
}

}  // namespace
}  // namespace lockstep::test
