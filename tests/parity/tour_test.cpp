// Each family's kernels once, on data small enough for compute-sanitizer's racecheck.
#include "support/checks.hpp"
#include "support/gmm_samples.hpp"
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
  for (const auto& [columns, components, type] :
       {std::tuple{3, 2, full}, {9, 20, tied}, {70, 9, diagonal}, {64, 60, spherical}, {230, 2, diagonal}}) {
    const Matrix<double> x = matrix_of<double>(
        300, columns, [&](Index i, Index j) { return i % 50 == j ? NAN : random.normal(); });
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

}  // namespace
}  // namespace lockstep::test
