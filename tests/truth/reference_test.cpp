// The library's trees are those of a learner that grows one leaf at a time.
#include "support/devices.hpp"
#include "support/reference_boosting.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

std::string text_of(const gbdt::Split& split) {
  std::string text = concat("input ", split.input, " at ", split.threshold, " {");
  for (const int level : split.categories) text += concat(" ", level);
  return concat(text, " }, missing ", split.missing_left ? "left" : "right", ", to ", split.left, " and ",
                split.right);
}

/// The splits are equal. The leaves differ by the rounding of gradients to floats.
void expect_tree(const gbdt::Tree& found, const gbdt::Tree& expected) {
  for (std::size_t i = 0; i < std::min(found.splits.size(), expected.splits.size()); ++i) {
    ASSERT_EQ(text_of(found.splits[i]), text_of(expected.splits[i])) << "split " << i;
    ASSERT_NEAR(found.splits[i].gain, expected.splits[i].gain, 1e-7 * expected.splits[i].gain)
        << "split " << i;
  }
  ASSERT_EQ(found.leaves.size(), expected.leaves.size());
  for (std::size_t i = 0; i < found.leaves.size(); ++i) {
    const auto [value, hessian] = expected.leaves[i];
    ASSERT_NEAR(found.leaves[i].value, value, 1e-7 + 1e-5 * std::abs(value)) << "leaf " << i;
    ASSERT_NEAR(found.leaves[i].hessian, hessian, 1e-5 * hessian) << "leaf " << i;
  }
}

void expect_reference_trees(const gbdt::Model& model, const LabelledRows& data) {
  const std::vector<gbdt::Tree> expected = retrace(model, data);
  ASSERT_EQ(model.trees.size(), expected.size());
  ASSERT_FALSE(expected[0].splits.empty());
  for (std::size_t t = 0; t < expected.size(); ++t) {
    ASSERT_NO_FATAL_FAILURE(expect_tree(model.trees[t], expected[t])) << "tree " << t;
  }
}

void expect_reference_trees(Context& context, const std::vector<Scenario>& cases) {
  for (const Scenario& scenario : cases) {
    SCOPED_TRACE(scenario.name);
    const Problem problem = scenario.generate();
    const Dataset data = scenario.view(problem);
    expect_reference_trees(
        gbdt::fit(context, data.x, data.y, scenario.full_options(), {.weights = data.weights}),
        {problem.x, problem.y, scenario.weighted ? problem.weights : std::span<const float>()});
  }
}

/// Both ways of growing, for each of the options.
std::vector<Scenario> variations(Scenario scenario, const std::vector<gbdt::Options>& all_options) {
  std::vector<Scenario> cases;
  for (const gbdt::Options& options : all_options) {
    for (const bool by_depth : {false, true}) {
      scenario.name = concat("options ", cases.size() / 2, by_depth ? " by depth" : " best first");
      scenario.options = options;
      scenario.options.rounds = 2;
      (by_depth ? scenario.options.max_depth : scenario.options.max_leaves) = by_depth ? 5 : 19;
      cases.push_back(scenario);
    }
  }
  return cases;
}

LOCKSTEP_DEVICE_SUITE(ReferenceTrees);

TEST_P(ReferenceTrees, MatchOnTheSmallerScenarios) {
  std::vector<Scenario> smaller = scenarios();
  std::erase_if(smaller, [](const Scenario& scenario) { return scenario.rows > 20'000; });
  expect_reference_trees(context(), smaller);
}

TEST_P(ReferenceTrees, MatchUnderEachPenaltyAndLimit) {
  const std::vector<gbdt::Options> options{{.l1 = 4},
                                           {.l2 = 30},
                                           {.min_leaf_rows = 150},
                                           {.min_leaf_rows = 0, .min_leaf_hessian = 25},
                                           {.min_gain = 9},
                                           {.learning_rate = 1, .max_step = 0.3},
                                           {.max_bins = 3}};
  for (const int classes : {0, 2}) {
    expect_reference_trees(context(), variations({.name = "",
                                                  .rows = 1201,
                                                  .numeric_columns = 6,
                                                  .levels = {4, 12},
                                                  .classes = classes,
                                                  .weighted = true},
                                                 options));
  }
}

TEST_P(ReferenceTrees, MatchUnderEachRuleForCategories) {
  expect_reference_trees(
      context(),
      variations({.name = "", .rows = 3001, .numeric_columns = 0, .levels = {2, 4, 5, 70, 300}, .classes = 0},
                 {{},
                  {.min_leaf_rows = 1, .category_smoothing = 0, .category_l2 = 0, .min_category_rows = 0},
                  {.category_smoothing = 45.5, .min_category_rows = 1},
                  {.category_l2 = 300},
                  {.min_leaf_rows = 200, .min_category_rows = 30},
                  {.min_category_rows = 400}}));
}

TEST_P(ReferenceTrees, MatchWhenRowsAndColumnsAreSampled) {
  expect_reference_trees(context(),
                         variations({.name = "", .rows = 1201, .levels = {9}, .classes = 3, .weighted = true},
                                    {{.row_fraction = 0.4, .seed = 1},
                                     {.column_fraction = 0.3, .seed = 2},
                                     {.row_fraction = 0.9, .column_fraction = 0.01, .seed = ~0ULL}}));
}

// Every combination of seven bits, some of them twice over as columns, with labels that round exactly.
// Many features tie within a node, and many nodes tie for the last leaves.
TEST_P(ReferenceTrees, MatchOnDataFullOfTies) {
  const Matrix<float> x = matrix_of(512, 10, [](Index i, Index j) {
    const auto bit = static_cast<float>(i >> j % 7 & 1);
    return j == 8 && bit == 0 ? missing_value : bit;
  });
  const std::vector<double> count =
      vector_of(512, [](Index i) { return std::popcount(static_cast<unsigned>(i % 128)); });
  // Here a child gains more than its parent did.
  const std::vector<double> nested = vector_of(
      512, [&](Index i) { return count[i] + 4 * (i & 1) * ((i >> 1 & 1) * 2.0 - 1) * (i >> 2 & 1); });
  for (const std::vector<double>& y : {count, nested}) {
    for (const int leaves : {2, 3, 5, 6, 11, 24, 45, 100, 127, 200}) {
      SCOPED_TRACE(leaves);
      const gbdt::Options options{
          .rounds = 2, .learning_rate = 0.5, .max_leaves = leaves, .min_leaf_rows = 1, .categorical = {3, 9}};
      expect_reference_trees(gbdt::fit(context(), x, y, options), {x, y, {}});
    }
  }
}

LOCKSTEP_DEVICE_SUITE(SlowReferenceTrees);

TEST_P(SlowReferenceTrees, MatchOnEveryScenario) { expect_reference_trees(context(), scenarios()); }

}  // namespace
}  // namespace lockstep::test
