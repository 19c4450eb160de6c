// The same bytes on shapes and options that nobody chose, and from one run to the next.
#include <rapidcheck.h>

#include "support/checks.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

int between(int low, int high) { return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1)); }

template <class T>
T one_of(std::initializer_list<T> values) {
  return values.begin()[between(0, static_cast<int>(values.size()) - 1)];
}

Scenario any_scenario() {
  return {.name = "",
          .rows = between(20, one_of({70, 2500})),
          .numeric_columns = between(1, one_of({9, 70})),
          .levels = vector_of<int>(between(0, 3),
                                   [](Index) {
                                     return one_of({1, 2, 4, 5, 40, 2000});
                                   }),
          .classes = one_of({0, 2, 3}),
          .weighted = one_of({false, true}),
          .sparse = one_of({false, true}),
          .options = {.rounds = between(1, 3),
                      .learning_rate = one_of({0.1, 1.0}),
                      .max_leaves = one_of({0, 2, 3, 17, 200}),
                      .max_depth = one_of({0, 0, 1, 2, 7}),
                      .max_bins = between(2, 256),
                      .min_leaf_rows = one_of({0, 1, 2, 20}),
                      .min_leaf_hessian = one_of({0.0, 1e-3, 5.0}),
                      .min_gain = one_of({0.0, 1.0}),
                      .l1 = one_of({0.0, 1.0}),
                      .l2 = one_of({0.0, 10.0}),
                      .row_fraction = one_of({1.0, 0.5, 0.02}),
                      .column_fraction = one_of({1.0, 0.3}),
                      .category_smoothing = one_of({0.0, 10.0}),
                      .min_category_rows = one_of({0, 10}),
                      .seed = static_cast<std::uint64_t>(between(0, 1000))}};
}

/// Seeded, so that every run tries the same cases. A failure prints its shrunken choices.
template <class Property>
void expect_always(int cases, const Property& property) {
  rc::detail::TestParams parameters;
  parameters.seed = 1;
  parameters.maxSuccess = cases;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata{}, parameters);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.is<rc::detail::SuccessResult>()) << message.str();
}

LOCKSTEP_DEVICE_SUITE(AnyFit);

TEST_P(AnyFit, EqualsThatOfOneCpuThreadOnTheOtherFormOfTheRows) {
  Context cpu({.device = "cpu", .threads = 1});
  Context here({.device = GetParam(), .threads = 3});
  expect_always(40, [&] {
    Scenario scenario = any_scenario();
    const gbdt::Model model = scenario.fit(here);
    scenario.sparse = !scenario.sparse;
    gbdt::Model expected = scenario.fit(cpu);
    expected.report.warnings = model.report.warnings;  // only dense rows warn of a constant column
    RC_ASSERT(static_cast<bool>(same_bytes(model, expected)));
  });
}

TEST_P(AnyFit, CanBeStoppedSavedAndFinished) {
  expect_always(20, [&] {
    Scenario scenario = any_scenario();
    const Problem problem = scenario.generate();
    const Dataset data = scenario.view(problem);
    const auto fit = [&](const gbdt::Model* start) {
      return gbdt::fit(context(), data.x, data.y, scenario.full_options(),
                       {.weights = data.weights, .start = start});
    };
    const auto begun = from_bytes<gbdt::Model>(to_bytes(fit(nullptr)));
    const gbdt::Model finished = fit(&begun);
    scenario.options.rounds *= 2;
    RC_ASSERT(static_cast<bool>(same_bytes(finished, fit(nullptr))));
  });
}

TEST_P(AnyFit, RepeatsFiveTimesAndPrefersTheFirstOfDuplicatedColumns) {
  const Sample sample(200'000);
  const auto x = matrix_of(200'000, 9, [&](Index i, Index j) { return sample.x(i, j % 3); });
  const auto fit = [&] { return gbdt::fit(context(), x, sample.signs, {.rounds = 2}); };
  const gbdt::Model first = fit();
  for (const gbdt::Split& split : first.trees.back().splits) EXPECT_LT(split.input, 3);
  for (int repeat = 1; repeat < 5; ++repeat) EXPECT_TRUE(same_bytes(fit(), first));
}

}  // namespace
}  // namespace lockstep::test
