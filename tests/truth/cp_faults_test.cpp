// Inputs on which other CP libraries have failed, and others with little in them to fit.
#include "support/cp_checks.hpp"

namespace lockstep::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

LOCKSTEP_DEVICE_SUITE(CpFaults);

std::vector<cp::Model> in_both_precisions(Context& context, const Dense& x, const cp::Options& options) {
  return {cp::fit(context, x, options), cp::fit(context, Stored<float>(x), options)};
}

TEST_P(CpFaults, ARankAboveTheTensorsFitsExactlyAndIsFlagged) {
  const Dense ones = tensor_of({2, 3, 4}, [](Index) { return 1; });
  for (const cp::Start start : {cp::Start::svd, cp::Start::random}) {
    for (const cp::Model& model : in_both_precisions(context(), ones, {.rank = 2, .start = start})) {
      EXPECT_TRUE(in_normal_form(model));
      EXPECT_LT(naive_error(model, observed(ones)), 1e-5);
      EXPECT_LT(model.relative_error, 1e-5);
      EXPECT_TRUE(model.rank_deficient) << describe(model);
    }
  }
}

TEST_P(CpFaults, AnSvdStartNeedsLittleMemoryAndPadsModesShorterThanTheRank) {
  const Stored<float> x(random_tensor({512, 3, 3, 512}));
  const cp::Model model = cp::fit(context(), x, {.rank = 4, .max_sweeps = 2, .start = cp::Start::svd});
  EXPECT_LT(context().peak_memory(), 2 * 4 * size_of(x.shape));
  EXPECT_LT(model.relative_error, 0.501);  // a constant leaves 0.5
  EXPECT_GT(model.weights.back(), 0);
  EXPECT_TRUE(in_normal_form(model));
}

TEST_P(CpFaults, ANonNegativeFitOfWideSlicesKeepsWithinAMemoryLimit) {
  const Tensor<float> x{{12, 1000, 1000}, vector_of<float>(12'000'000, [](Index n) { return n % 1000 + 1; })};
  const Index bytes = 4 * size_of(x.shape);
  Context limited({.device = GetParam(), .memory_limit = bytes / 4 + (GetParam() == "cuda" ? bytes : 0)});
  EXPECT_LT(cp::fit(limited, x, {.rank = 4, .max_sweeps = 3, .nonnegative = true}).relative_error, 0.05);
}

TEST_P(CpFaults, TheErrorOnObservedEntriesNeverRisesWithNineTenthsMissing) {
  Random random;
  const Dense x = with_share(tensor_of({50, 50, 50}, [&](Index) { return 1 + random.below(5); }), 0.9, NAN);
  for (const bool nonnegative : {false, true}) {
    const cp::Model model =
        cp::fit(context(), x, {.rank = 5, .max_sweeps = 25, .tolerance = 0, .nonnegative = nonnegative});
    EXPECT_TRUE(never_rises(history_of(model), 1e-12));
    EXPECT_NEAR(history_of(model).back(), naive_error(model, observed(x)), 1e-10);
    EXPECT_NEAR(model.relative_error, history_of(model).back(), 1e-10);
    EXPECT_EQ(model.report.rows, std::ssize(observed(x).values));
  }
}

TEST_P(CpFaults, WhatAMaskHidesMakesNoDifference) {
  const Dense x = with_share(Drawn({9, 12, 7}, cp::Loss::poisson).x, 0.3, NAN);
  const std::vector<std::uint8_t> mask = mask_of(x.values);
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::poisson}) {
    const cp::Options options{.rank = 2, .loss = loss, .max_sweeps = 8};
    const std::vector<std::byte> expected = to_bytes(cp::fit(context(), Stored<float>(x), options));
    for (const float hidden : {missing_value, 1e30F, -infinite_value}) {
      const auto values =
          vector_of<float>(std::ssize(mask), [&](Index n) { return mask[n] == 0 ? hidden : x.values[n]; });
      const TensorView<float> masked{.data = values.data(), .shape = x.shape, .mask = mask.data()};
      EXPECT_TRUE(to_bytes(cp::fit(context(), masked, options)) == expected) << hidden;
    }
  }
}

TEST_P(CpFaults, NonNegativeFitsOfARampAndOfMostlyZerosStayFinite) {
  const Dense ramp = tensor_of({30, 40, 20}, std::identity());
  for (const auto& [x, bound] :
       {std::pair(ramp, 0.01), {with_share(random_tensor({3, 4, 4}), 0.8, 0), 0.5}}) {
    const cp::Model model =
        cp::fit(context(), Stored<float>(x), {.rank = 10, .max_sweeps = 100, .nonnegative = true});
    EXPECT_TRUE(in_normal_form(model));
    EXPECT_LT(model.relative_error, bound);
    EXPECT_NEAR(naive_error(model, observed(x)), model.relative_error, 1e-5);
    EXPECT_NEAR(history_of(model).back(), model.relative_error, 1e-3);  // before and after normalising
  }
}

TEST_P(CpFaults, ANonNegativeFitOfNegativeDataHasZeroWeightsAndWarns) {
  for (const cp::Model& model :
       in_both_precisions(context(), random_tensor({5, 6, 7}, -2, -1), {.rank = 2, .nonnegative = true})) {
    EXPECT_THAT(model.weights, testing::ElementsAre(0, 0));
    EXPECT_NEAR(model.relative_error, 1, 1e-6);
    EXPECT_THAT(model.report.warnings, Contains(HasSubstr("zero")));
    EXPECT_TRUE(in_normal_form(model));
  }
}

TEST_P(CpFaults, LineSearchCrossesTheSwampOfCollinearFactors) {
  // Each column is sqrt(0.95) of a shared cosine wave and sqrt(0.05) of its own, and the waves are
  // orthogonal.
  const auto wave = [](Index i, Index k) { return std::cos(std::numbers::pi * (i + 0.5) * k / 20); };
  cp::Model planted{.weights = {1, 1, 1}};
  for (Index mode = 0; mode < 3; ++mode) {
    planted.factors.push_back(matrix_of<double>(20, 3, [&](Index i, Index r) {
      return std::sqrt(0.95) * wave(i, 1 + mode) + std::sqrt(0.05) * wave(i, 5 + mode + r);
    }));
  }
  const Dense x = naive_tensor(planted);
  cp::Options options{.rank = 3, .max_sweeps = 5000, .tolerance = 1e-10, .restarts = 3};
  const cp::Model searched = cp::fit(context(), x, options);
  EXPECT_LT(searched.relative_error, 1e-6);
  EXPECT_GT(cp::factor_match_score(searched, planted), 0.99);
  EXPECT_TRUE(never_rises(history_of(searched), 1e-7));
  options.line_search = false;
  options.max_sweeps = static_cast<int>(searched.report.steps);
  EXPECT_GT(cp::fit(context(), x, options).relative_error, 10 * searched.relative_error);
}

TEST_P(CpFaults, RestartsReachThePlantedFitWhereTheRankEqualsTheSides) {
  const cp::Model planted = random_model({8, 8, 8}, 8, 1);
  const cp::Model model = cp::fit(context(), naive_tensor(planted), {.rank = 8, .restarts = 5});
  EXPECT_LT(model.relative_error, 1e-6);
  EXPECT_GT(cp::factor_match_score(model, planted), 0.99);
}

TEST_P(CpFaults, ANonNegativeFitGoesOnImprovingWhileNoBoundIsActive) {
  const Dense x = naive_tensor(random_model({12, 13, 14}, 3, 1, 0.2, 1));
  const cp::Model model = cp::fit(context(), x, {.rank = 3, .max_sweeps = 5000, .nonnegative = true});
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LT(naive_error(model, observed(x)), 1e-5);
}

TEST_P(CpFaults, NoSweepsGiveBackTheStart) {
  const Dense x = random_tensor({5, 6, 7});
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::huber, cp::Loss::poisson}) {
    const bool positive = loss == cp::Loss::poisson;
    cp::Model start = random_model(x.shape, 3, 1, positive ? 0 : -1);
    start.weights = {0.5, positive ? 3.0 : -3.0, 2};
    const cp::Model model =
        cp::fit(context(), x, {.rank = 3, .loss = loss, .max_sweeps = 0}, {.start = &start});
    EXPECT_LT(largest_difference(naive_tensor(model).values, naive_tensor(start).values), 1e-13);
    EXPECT_NEAR(model.relative_error, naive_error(start, observed(x)), 1e-12);
    EXPECT_EQ(model.report.steps, 0);
    EXPECT_TRUE(in_normal_form(model));
  }
}

TEST_P(CpFaults, DivergingComponentsAreWarnedOfAndARidgeBoundsThem) {
  const Dense x{{2, 2, 2}, {0, 1, 1, 0, 1, 0, 0, 0}};  // of rank 3, but a limit of tensors of rank 2
  cp::Options options{.rank = 2, .restarts = 3};
  const cp::Model unbounded = cp::fit(context(), x, options);
  EXPECT_THAT(unbounded.report.warnings, Contains(HasSubstr("diverg")));
  options.ridge = 0.05;
  const cp::Model bounded = cp::fit(context(), x, options);
  EXPECT_EQ(bounded.report.stop_reason, StopReason::converged);
  EXPECT_LT(bounded.weights[0], std::min(2.0, unbounded.weights[0]));
  EXPECT_LT(bounded.relative_error, 0.5);
}

TEST_P(CpFaults, ValuesWhoseSquaresLeaveTheRangeAreFittedOrRefusedForThatReason) {
  const Dense x = random_tensor({5, 6, 7});
  const double expected = cp::fit(context(), x, {}).relative_error;
  const auto check = [&](const AnyTensor& extreme, double scale) {
    try {
      EXPECT_NEAR(cp::fit(context(), extreme, {}).relative_error, expected, 1e-4) << scale;
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), testing::ContainsRegex("within|small|underflow")) << scale;
    }
  };
  for (const double scale : {1e-200, 1e200}) check(scaled(x, scale), scale);
  for (const double scale : {1e-40, 3e38}) check(Stored<float>(scaled(x, scale)), scale);
}

TEST_P(CpFaults, ARankFarAboveTheSidesFitsExactly) {
  const Dense x = random_tensor({5, 6, 7});
  for (const cp::Model& model : in_both_precisions(context(), x, {.rank = 200, .max_sweeps = 3})) {
    EXPECT_LT(naive_error(model, observed(x)), 1e-4);
    EXPECT_TRUE(model.rank_deficient);
    EXPECT_TRUE(in_normal_form(model));
  }
}

TEST_P(CpFaults, SlicesWithOneObservedEntryOrNoneLeaveTheRestFitted) {
  Dense x = naive_tensor(random_model({8, 9, 10}, 2, 1));
  std::fill_n(x.values.begin(), 2 * 90 - 1, NAN);
  for (const cp::Model& model : in_both_precisions(context(), x, {.rank = 2, .restarts = 3})) {
    EXPECT_LT(naive_error(model, observed(x)), 1e-5);
    EXPECT_TRUE(in_normal_form(model));
  }
}

TEST_P(CpFaults, SidesOfOneAndTheHighestOrderAreFittedExactly) {
  for (const Shape& shape :
       {Shape{1, 1}, Shape{1, 1, 1}, Shape{1, 7, 1}, Shape{5, 1, 1, 4}, Shape(cp::most_order, 2)}) {
    const Dense x = naive_tensor(random_model(shape, 1, 1));
    for (const cp::Model& model : in_both_precisions(context(), x, {.max_sweeps = 5})) {
      EXPECT_LT(naive_error(model, observed(x)), 1e-5) << testing::PrintToString(shape);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
