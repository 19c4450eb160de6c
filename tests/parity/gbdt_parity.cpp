// The same rows and options give the same bytes, however and wherever the fit runs.
#include <cfenv>

#include "gbdt/fit.hpp"
#include "support/devices.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

/// The first place where two models differ, so that a failure says more than that the bytes do.
std::string difference(const gbdt::Model& found, const gbdt::Model& expected) {
  if (to_bytes(found) == to_bytes(expected)) return "";
  if (found.schema != expected.schema) return "the schema";
  if (found.base_scores != expected.base_scores) return "the base scores";
  for (std::size_t t = 0; t < std::min(found.trees.size(), expected.trees.size()); ++t) {
    const auto [a, b] = std::ranges::mismatch(found.trees[t].splits, expected.trees[t].splits);
    if (a != found.trees[t].splits.end() && b != expected.trees[t].splits.end()) {
      return concat("tree ", t, ", split ", a - found.trees[t].splits.begin(), ": input ", a->input, " at ",
                    a->threshold, " gains ", a->gain, ", but expected input ", b->input, " at ", b->threshold,
                    " gaining ", b->gain);
    }
    if (found.trees[t] != expected.trees[t]) return concat("the leaves of tree ", t);
  }
  return "the options or the report";
}

const Scenario& scenario_named(std::string_view name) {
  return *std::ranges::find(scenarios(), name, &Scenario::name);
}

/// From one CPU thread.
const gbdt::Model& expected_model(const Scenario& scenario) {
  static std::map<std::string, gbdt::Model> models;
  if (!models.contains(scenario.name)) {
    Context context({.device = "cpu", .threads = 1});
    models[scenario.name] = scenario.fit(context);
  }
  return models[scenario.name];
}

LOCKSTEP_DEVICE_SUITE(GbdtParity);

TEST_P(GbdtParity, ModelsAndPredictionsHaveTheSameBytes) {
  Context cpu("cpu");
  for (const Scenario& scenario : scenarios()) {
    const gbdt::Model model = scenario.fit(context());
    EXPECT_FALSE(model.trees.back().splits.empty()) << scenario.name;
    EXPECT_EQ(difference(model, expected_model(scenario)), "") << scenario.name;
    const Problem fresh = scenario.generate(3);
    const Features x = scenario.view(fresh).x;
    EXPECT_TRUE(gbdt::predict(context(), model, x) == gbdt::predict(cpu, model, x)) << scenario.name;
  }
}

TEST_P(GbdtParity, ThreadsAndReplayChangeNothing) {
  for (const int threads : {1, 2, 3, 5, 16}) {
    Context varied({.device = GetParam(), .threads = threads, .replay = threads % 2 == 0});
    for (const std::string_view name : {"everything", "classes", "long_segments"}) {
      const Scenario& scenario = scenario_named(name);
      EXPECT_EQ(difference(scenario.fit(varied), expected_model(scenario)), "") << name << " on " << threads;
    }
  }
}

TEST_P(GbdtParity, SchedulesChangeNothing) {
  for (const std::string_view name : {"everything", "classes", "sparse_without_counts"}) {
    const Scenario& scenario = scenario_named(name);
    const Problem problem = scenario.generate();
    const Dataset data = scenario.view(problem);
    const auto fit = [&](const gbdt::Schedule& schedule) {
      return gbdt::fit(context(), data.x, data.y, scenario.full_options(), {.weights = data.weights},
                       schedule);
    };
    const gbdt::Model expected = fit({});
    EXPECT_EQ(difference(fit({.trees_at_once = 1, .patience = 0}), expected), "") << name;
    EXPECT_EQ(difference(fit({.trees_at_once = 3, .patience = 1U << 30}), expected), "") << name;
    for (const int slots : {2, 3, 7}) {
      EXPECT_EQ(difference(fit({.histogram_slots = slots}), expected), "")
          << name << " with " << slots << " slots";
    }
  }
}

TEST_P(GbdtParity, DenseAndSparseRowsGiveTheSameModel) {
  for (const std::string_view name :
       {"everything", "sparse", "sparse_without_counts", "many_levels", "long_segments"}) {
    Scenario other_form = scenario_named(name);
    other_form.sparse = !other_form.sparse;
    gbdt::Model model = other_form.fit(context());
    const gbdt::Model& expected = expected_model(scenario_named(name));
    EXPECT_EQ(difference(model, expected), "") << name;
  }
}

TEST_P(GbdtParity, TrainingOnFromAnotherDeviceEqualsOneLongerFit) {
  Context cpu("cpu");
  for (const std::string_view name : {"everything", "classes"}) {
    const Scenario& scenario = scenario_named(name);
    const Problem problem = scenario.generate();
    const Dataset data = scenario.view(problem);
    const auto fit = [&](Context& where, int rounds, const gbdt::Model* start) {
      gbdt::Options options = scenario.full_options();
      options.rounds = rounds;
      return gbdt::fit(where, data.x, data.y, options,
                       {.weights = data.weights, .validation = {data}, .start = start});
    };
    const gbdt::Model whole = fit(cpu, 9, nullptr);
    const auto begun_on_cpu = from_bytes<gbdt::Model>(to_bytes(fit(cpu, 4, nullptr)));
    const auto begun_here = from_bytes<gbdt::Model>(to_bytes(fit(context(), 4, nullptr)));
    EXPECT_EQ(difference(fit(context(), 5, &begun_on_cpu), whole), "") << name;
    EXPECT_EQ(difference(fit(cpu, 5, &begun_here), whole), "") << name;
  }
}

TEST_P(GbdtParity, TheCallersRoundingModeChangesNothing) {
  const Scenario& scenario = scenario_named("everything");
  const Problem problem = scenario.generate();
  const auto fit = [&] { return gbdt::fit(context(), problem.x, problem.y, scenario.full_options()); };
  const gbdt::Model expected = fit();
  const StandardFloatingPoint restores;
  ASSERT_EQ(std::fesetround(FE_UPWARD), 0);
  EXPECT_EQ(difference(fit(), expected), "");
  EXPECT_EQ(std::fegetround(), FE_UPWARD);
}

}  // namespace
}  // namespace lockstep::test
