// Watching and stopping a fit: validation sets, early stopping, progress and warnings.
#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::HasSubstr;

gbdt::Model first_rounds(gbdt::Model model, Index rounds) {
  model.trees.resize(rounds * model.outputs());
  return model;
}

LOCKSTEP_DEVICE_SUITE(Training);

TEST_P(Training, HistoryHoldsWhatEvaluateGivesAfterEachRound) {
  const Sample sample(300);
  const Sample longer(1021, 2);
  const Sample shorter(33, 3);
  const auto weights = vector_of(33, [](Index i) { return i % 4; });
  const std::vector<Dataset> sets{{longer.x, longer.signs}, {shorter.x, shorter.signs, weights}};
  const std::vector<std::string> metrics{"auc", "rmse", "logloss", "accuracy"};
  for (const auto objective :
       {gbdt::Objective::squared_error, gbdt::Objective::binary, gbdt::Objective::multiclass}) {
    const gbdt::Model model = gbdt::fit(
        context(), sample.x, sample.signs,
        {.objective = objective, .rounds = 140, .max_leaves = 3, .metrics = metrics}, {.validation = sets});
    ASSERT_EQ(model.report.history.size(), 8U);
    for (const Index rounds : {1, 2, 128, 129, 140}) {
      auto curve = model.report.history.begin();
      for (std::size_t set = 0; set < sets.size(); ++set) {
        for (const auto& [name, value] :
             gbdt::evaluate(context(), first_rounds(model, rounds), sets[set], metrics)) {
          EXPECT_EQ(curve->name, (set == 0 ? "valid." : "valid2.") + name);
          EXPECT_EQ((curve++)->values.at(rounds - 1), value) << name << " after " << rounds;
        }
      }
    }
  }
}

TEST_P(Training, EarlyStoppingKeepsTheBestRoundAndWaitsExactlyAsAsked) {
  const Sample sample(200);
  const Sample held_out(500, 2);
  for (const std::string metric : {"logloss", "auc", "accuracy"}) {
    for (const int patience : {1, 7}) {
      gbdt::Options options{.rounds = 500,
                            .learning_rate = 0.4,
                            .min_leaf_rows = 3,
                            .metrics = {metric, "rmse"},
                            .early_stopping = patience};
      const gbdt::Model model =
          gbdt::fit(context(), sample.x, sample.signs, options,
                    {.validation = {{held_out.x, held_out.signs}, {sample.x, sample.signs}}});
      const std::vector<double>& curve = model.report.history.at(0).values;
      const auto best =
          metric == "logloss" ? std::ranges::min_element(curve) : std::ranges::max_element(curve);
      EXPECT_EQ(model.report.stop_reason, StopReason::early_stopping);
      EXPECT_EQ(model.rounds(), best - curve.begin() + 1) << metric;
      EXPECT_EQ(model.report.steps, model.rounds() + patience);
      EXPECT_EQ(model.report.steps, std::ssize(curve));
      options.rounds = static_cast<int>(model.rounds());
      options.early_stopping = 0;
      EXPECT_TRUE(model.trees == gbdt::fit(context(), sample.x, sample.signs, options).trees);
    }
  }
}

TEST_P(Training, OnAfterEarlyStoppingContinuesTheHistoryFromTheKeptRound) {
  const Sample sample(200);
  const Sample held_out(500, 2);
  const auto fit = [&](int rounds, int patience, const gbdt::Model* start) {
    return gbdt::fit(context(), sample.x, sample.y,
                     {.rounds = rounds, .learning_rate = 0.7, .min_leaf_rows = 3, .early_stopping = patience},
                     {.validation = {{held_out.x, held_out.y}}, .start = start});
  };
  const gbdt::Model stopped = fit(500, 5, nullptr);
  EXPECT_TRUE(same_bytes(fit(2, 0, &stopped), fit(static_cast<int>(stopped.rounds()) + 2, 0, nullptr)));
}

// The start model's thresholds are not among the cuts of the new rows.
TEST_P(Training, OnWithOtherRowsScoresWhatTheSavedModelPredicts) {
  const Sample first(300);
  const Sample second(300, 2);
  const gbdt::Model start = gbdt::fit(context(), first.x, first.y, {.rounds = 4});
  const gbdt::Model model = gbdt::fit(context(), second.x, second.y, {.rounds = 3, .max_bins = 7},
                                      {.validation = {{first.x, first.y}}, .start = &start});
  const std::vector<double>& curve = model.report.history.at(0).values;
  ASSERT_EQ(curve.size(), 7U);
  EXPECT_TRUE(std::isnan(curve[3]));
  EXPECT_EQ(curve[6], gbdt::evaluate(context(), model, {first.x, first.y})[0].value);
  EXPECT_TRUE(first_rounds(model, 4).trees == start.trees);
}

TEST_P(Training, ProgressTellsOfEveryRoundOnceOnTheCallersThread) {
  const Sample sample;
  std::vector<Index> steps;
  std::vector<double> scores;
  const auto note = [&, caller = pthread_self()](const Progress& progress) {
    EXPECT_EQ(pthread_self(), caller);
    EXPECT_EQ(progress.steps, 30);
    if (progress.step > 0) steps.push_back(progress.step);
    for (const Score& score : progress.scores) scores.push_back(score.value);
    return true;
  };
  const gbdt::Model model = gbdt::fit(context(), sample.x, sample.y, {.rounds = 30},
                                      {.validation = {{sample.x, sample.y}}, .on_progress = note});
  EXPECT_EQ(steps, vector_of<Index>(30, [](Index i) { return i + 1; }));
  EXPECT_EQ(scores, model.report.history.at(0).values);
  EXPECT_EQ(model.report.stop_reason, StopReason::completed);
}

TEST_P(Training, CancellingReturnsAUsableModelOfTheRoundsSoFar) {
  const Sample sample;
  const gbdt::Model whole = gbdt::fit(context(), sample.x, sample.y, {.rounds = 20});
  for (const Index last : {0, 1, 13}) {
    const auto cancelled = from_bytes<gbdt::Model>(
        to_bytes(gbdt::fit(context(), sample.x, sample.y, {.rounds = 1'000'000},
                           {.on_progress = [&](const Progress& progress) { return progress.step < last; }})));
    EXPECT_EQ(cancelled.report.stop_reason, StopReason::cancelled);
    EXPECT_EQ(cancelled.report.steps, last);
    EXPECT_TRUE(gbdt::predict(context(), cancelled, sample.x) ==
                gbdt::predict(context(), first_rounds(whole, last), sample.x));
    EXPECT_TRUE(same_bytes(gbdt::fit(context(), sample.x, sample.y, {.rounds = static_cast<int>(20 - last)},
                                     {.start = &cancelled}),
                           whole));
  }
}

TEST_P(Training, ACallbackMayThrowOrPredictWithTheSameContext) {
  const Sample sample;
  const gbdt::Model expected = gbdt::fit(context(), sample.x, sample.y, {.rounds = 6});
  const auto fit = [&](const ProgressCallback& callback) {
    return gbdt::fit(context(), sample.x, sample.y, {.rounds = 6}, {.on_progress = callback});
  };
  EXPECT_THROW(fit([](const Progress& progress) {
                 return progress.step < 3 ? true : throw std::domain_error("the caller's");
               }),
               std::domain_error);
  const Matrix<double> predicted = gbdt::predict(context(), expected, sample.x);
  EXPECT_TRUE(same_bytes(
      fit([&](const Progress&) { return gbdt::predict(context(), expected, sample.x) == predicted; }),
      expected));
}

TEST_P(Training, WarnsOfColumnsAndRowsThatTeachNothing) {
  const Sample sample;
  const auto warnings = [&](const Features& x, const Values& y) {
    return gbdt::fit(context(), x, y, {.rounds = 1}).report.warnings;
  };
  EXPECT_THAT(warnings(sample.x, sample.y), testing::IsEmpty());
  const Table table(
      {Column::numeric("same", std::vector(200, 1.0)),
       Column::text("id", vector_of<std::string>(200, [](Index i) { return concat("n", i); }))});
  EXPECT_THAT(warnings(table, sample.y), AllOf(Contains(HasSubstr("'same' has a single value")),
                                               Contains(HasSubstr("'id' has 200 categories"))));
  for (const Index rows : {1, 39}) {
    const Sample few(rows);
    EXPECT_THAT(warnings(few.x, few.y), Contains(HasSubstr(concat(rows, " rows cannot fill two leaves"))));
  }
}

}  // namespace
}  // namespace lockstep::test
