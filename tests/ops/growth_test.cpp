// The heavy kernels of a round, each checked against sums over rows every time a real fit runs it.
#include <numeric>

#include "support/samples.hpp"
#include "support/scene.hpp"
#include "support/watched_backend.hpp"

namespace lockstep::test {
namespace {

using ops::Sums;

bool same_sums(const ops::Growth& growth, const Sums& a, const Sums& b) {
  return a.gradient == b.gradient && a.hessian == b.hessian &&
         (growth.pool.counts == nullptr || a.rows == b.rows);
}

const std::vector<Scenario> shapes{
    {.name = "two rows", .rows = 2, .numeric_columns = 2, .classes = 0, .options = {.min_leaf_rows = 1}},
    {.name = "under a warp", .rows = 31, .numeric_columns = 33, .options = {.min_leaf_rows = 1}},
    {.name = "over a warp",
     .rows = 33,
     .numeric_columns = 9,
     .levels = {3},
     .classes = 3,
     .options = {.min_leaf_rows = 2}},
    {.name = "outliers",
     .rows = 4099,
     .numeric_columns = 5,
     .levels = {40, 900},
     .classes = 0,
     .weighted = true,
     .options = {.l1 = 2, .l2 = 3}},
    {.name = "sampled",
     .rows = 1021,
     .numeric_columns = 17,
     .classes = 4,
     .weighted = true,
     .options = {.max_bins = 31, .row_fraction = 0.6}},
    {.name = "sparse",
     .rows = 1021,
     .numeric_columns = 31,
     .levels = {900},
     .weighted = true,
     .sparse = true}};

/// Fits each shape, and calls `check` after each run of the Operation.
template <class Operation>
void watch(Runtime& runtime, void (*check)(const Scene&, const Operation&),
           const gbdt::Schedule& schedule = {}) {
  for (Scenario scenario : shapes) {
    SCOPED_TRACE(scenario.name);
    scenario.options.rounds = 2;
    scenario.options.max_leaves = 9;
    scenario.options.objective =
        scenario.classes == 0 ? gbdt::Objective::squared_error : gbdt::Objective::automatic;
    const Problem problem = scenario.generate();
    const FitPlan plan(runtime, scenario.view(problem), scenario.full_options());
    int runs = 0;
    Runtime watched(
        runtime.name(),
        std::make_unique<WatchedBackend<Operation>>(runtime,
                                                    [&](const Operation& op) {
                                                      ++runs;
                                                      if (!testing::Test::HasFailure())
                                                        check({runtime, scenario, problem, plan}, op);
                                                    }),
        {});
    EXPECT_FALSE(plan.boost(watched, scenario.view(problem), schedule).model.trees[0].splits.empty());
    EXPECT_GE(runs, 2);
  }
}

void check_gradients(const Scene& scene, const ops::ComputeGradients& op) {
  constexpr double step = 1e-3;
  const Index rows = scene.scenario.rows;
  const int outputs = op.margins.outputs;
  const auto margins = scene.runtime.download(op.margins.values, rows * outputs);
  const auto gradients = scene.runtime.download(op.growth.gradients, rows * op.growth.trees);
  const auto labels = scene.runtime.download(op.targets.labels, rows);
  for (Index at = 0; at < std::ssize(gradients); ++at) {
    const Index row = at % rows;
    const auto loss = [&](double shift) {
      auto moved = vector_of(outputs, [&](Index k) { return margins[k * rows + row]; });
      moved[op.growth.first_output + at / rows] += shift;
      return scene.weight(row) * naive_loss(scene.plan.model().options.objective, moved, labels[row]);
    };
    const double slope = (loss(step) - loss(-step)) / (2 * step);
    const double curvature = (loss(step) - 2 * loss(0) + loss(-step)) / (step * step);
    const double redundancy = outputs > 1 ? outputs / (outputs - 1.0) : 1;
    ASSERT_NEAR(gradients[at].gradient, slope, 1e-6 * (scene.weight(row) + std::abs(slope))) << "row " << row;
    ASSERT_NEAR(gradients[at].hessian, redundancy * curvature, 1e-6 * scene.weight(row) + 1e-8 * loss(0))
        << "row " << row;
  }
}

void check_rounding(const Scene& scene, const ops::RoundGradients& op) {
  constexpr double steps = 1 << ops::rounded_bits;
  const Index rows = scene.scenario.rows;
  for (int tree = 0; tree < op.growth.trees; ++tree) {
    const ops::TreeState state = scene.read(op.growth.states + tree);
    const auto gradients = scene.runtime.download(op.growth.gradients + tree * rows, rows);
    const auto remainders = scene.runtime.download(op.growth.remainders + tree * rows, rows);
    const auto taken = scene.rows(op.growth, tree, 0, {0, state.root.rows});
    Sums total;
    for (const auto& [row, sums] : taken) {
      ASSERT_GT(scene.weight(row), 0);
      ASSERT_NEAR(sums.gradient + remainders[row].gradient / steps,
                  gradients[row].gradient * state.rounding.scale.gradient, 1 / steps)
          << row;
      ASSERT_NEAR(sums.hessian + remainders[row].hessian / steps,
                  gradients[row].hessian * state.rounding.scale.hessian, 1 / steps)
          << row;
      total = total + sums;
    }
    EXPECT_EQ(total, state.root);
    const double share = scene.scenario.options.row_fraction;
    const auto eligible = static_cast<double>(
        rows - (scene.scenario.weighted ? std::ranges::count(scene.problem.weights, 0) : 0));
    EXPECT_NEAR(total.rows, share * eligible, 4 * std::sqrt(eligible * share * (1 - share)));
  }
}

void check_partition(const Scene& scene, const ops::Growth& growth, int tree, const ops::Task& task) {
  const ops::Branch branch = scene.read(growth.branches + growth.node_index(tree, task.node));
  const ops::Feature& feature = scene.plan.binning().features()[branch.feature];
  const auto members =
      feature.categorical()
          ? scene.runtime.download(growth.set(tree, task.node) + ops::CategorySet::header_words, branch.bin)
          : std::vector<std::uint32_t>{};
  std::array<std::map<Index, Sums>, 2> expected;
  for (const auto& row :
       scene.rows(growth, tree, task.depth - 1, {task.first_record, task.first_record + task.records})) {
    const int bin = scene.bin(feature, row.first);
    const bool left = feature.categorical() ? std::ranges::count(members, bin) > 0
                      : bin == 0            ? branch.missing_left
                                            : bin <= branch.bin;
    expected[left ? 0 : 1].insert(row);
  }
  for (int side = 0; side < 2; ++side) {
    EXPECT_FALSE(expected[side].empty());
    EXPECT_TRUE(scene.rows(growth, tree, task.depth, task.side_records(side)) == expected[side])
        << "side " << side;
  }
}

void check_children(const Scene& scene, const ops::BuildChildren& op) {
  const ops::Growth& growth = op.growth;
  for (int index = 0; const ops::Task& task : scene.runtime.download(growth.tasks, growth.all_tasks())) {
    const int tree = index++ / growth.task_capacity;
    if (!task.idle() && task.node != ops::none) check_partition(scene, growth, tree, task);
    for (int side = 0; side < 2; ++side) {
      if (!task.builds(side)) continue;
      const auto rows = scene.rows(growth, tree, task.depth, task.side_records(side));
      const ops::Histogram built = growth.histogram(tree, task.slot_of(side));
      auto bins = scene.runtime.download(built.bins, growth.data.bins);
      auto counts = scene.runtime.download(built.counts, built.counts != nullptr ? growth.data.bins : 0);
      const ops::Histogram found{bins.data(), counts.empty() ? nullptr : counts.data()};
      for (int f = 0; f < growth.data.feature_count; ++f) {
        const ops::Feature& feature = scene.plan.binning().features()[f];
        std::vector<Sums> expected = scene.histogram(feature, rows);
        if (growth.data.omits_zeros(f)) expected[feature.zero_bin] = {};
        for (int bin = 0; bin < feature.bins; ++bin) {
          ASSERT_TRUE(same_sums(growth, found.load(feature.first_bin + bin), expected[bin]))
              << "feature " << f << ", bin " << bin << ", depth " << task.depth;
        }
      }
    }
  }
}

double naive_gain(const ops::SplitRules& rules, const Sums& left, const Sums& total, double extra_l2 = 0) {
  const auto worth = [&](const Sums& side, double l2) {
    return std::pow(std::max(std::abs(static_cast<double>(side.gradient)) - rules.l1, 0.0), 2) /
           (side.hessian + l2);
  };
  for (const Sums& side : {left, total - left}) {
    if (side.hessian < rules.min_hessian || side.rows < rules.min_rows) return 0;
  }
  return worth(left, rules.l2 + extra_l2) + worth(total - left, rules.l2 + extra_l2) - worth(total, rules.l2);
}

/// Allows for the least gain that the library takes to be more than rounding.
double tolerance(const Sums& total, double gain) {
  return 1e-3 * (1 + std::pow(static_cast<double>(total.gradient) / total.hessian, 2)) + 1e-9 * gain;
}

/// The candidate is what it claims to be. Whether a set of categories is the best, the reference learner
/// judges.
void check_candidate(const ops::Growth& growth, const ops::SplitRules& rules, const std::vector<Sums>& bins,
                     const ops::Candidate& found, const std::vector<std::uint32_t>& members) {
  const Sums total = std::accumulate(bins.begin(), bins.end(), Sums{});
  Sums left;
  for (const std::uint32_t bin : members) left = left + bins.at(bin);
  if (found.kind == ops::SplitKind::threshold)
    left = std::accumulate(bins.begin() + (found.missing_left ? 0 : 1), bins.begin() + found.bin + 1, Sums{});
  EXPECT_TRUE(same_sums(growth, found.left, left));
  EXPECT_NEAR(
      found.gain,
      naive_gain(rules, left, total, found.kind == ops::SplitKind::category_set ? rules.category_l2 : 0),
      tolerance(total, found.gain));
}

void check_best_threshold(const ops::SplitRules& rules, const std::vector<Sums>& bins,
                          const ops::Candidate& found) {
  const Sums total = std::accumulate(bins.begin(), bins.end(), Sums{});
  double best = 0;
  Sums left;
  for (std::size_t bin = 1; bin < bins.size(); ++bin) {
    left = left + bins[bin];
    best = std::max({best, naive_gain(rules, left, total), naive_gain(rules, left + bins[0], total)});
  }
  EXPECT_NEAR(found.gain, best, tolerance(total, best));
}

void check_scores(const Scene& scene, const ops::ScoreFeatures& op) {
  const ops::Growth& growth = op.growth;
  const auto tasks = scene.runtime.download(growth.tasks, growth.all_tasks());
  for (int index = 0; index < growth.all_tasks(); ++index) {
    const int tree = index / growth.task_capacity;
    for (int side = 0; side < 2; ++side) {
      if (!tasks[index].open[side]) continue;
      const ops::SplitRules rules = scene.read(growth.states + tree).rules;
      const auto rows = scene.rows(growth, tree, tasks[index].depth, tasks[index].side_records(side));
      const auto candidates =
          scene.runtime.download(growth.side_candidates(index, side), growth.data.feature_count);
      for (int f = 0; const ops::Feature& feature : scene.plan.binning().features()) {
        const ops::Candidate& found = candidates[f++];
        const std::vector<Sums> bins = scene.histogram(feature, rows);
        if (!feature.categorical()) check_best_threshold(rules, bins, found);
        if (found.gain == 0) continue;
        check_candidate(growth, rules, bins, found,
                        feature.categorical()
                            ? scene.runtime.download(growth.proposal(index, side, feature), found.bin)
                            : std::vector<std::uint32_t>{});
      }
    }
  }
}

LOCKSTEP_DEVICE_SUITE(GrowthKernels);

TEST_P(GrowthKernels, GradientsAreTheFiniteDifferencesOfEachLoss) { watch(runtime(), check_gradients); }
TEST_P(GrowthKernels, RecordsAndRemaindersRestoreTheSampledGradients) { watch(runtime(), check_rounding); }
TEST_P(GrowthKernels, ChildrenHoldTheirRowsAndTheSumsOfThem) { watch(runtime(), check_children); }
TEST_P(GrowthKernels, ChildrenAreBothBuiltWhenHistogramsAreScarce) {
  watch(runtime(), check_children, {.histogram_slots = 2});
}
TEST_P(GrowthKernels, CandidatesAreTheBestSplitsOfTheirFeatures) { watch(runtime(), check_scores); }

}  // namespace
}  // namespace lockstep::test
