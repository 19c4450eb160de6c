// How a CP fit starts, what it reports as it goes, and what its model's file keeps.
#include "core/archive.hpp"
#include "support/cp_checks.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;

LOCKSTEP_DEVICE_SUITE(CpProgress);
LOCKSTEP_DEVICE_SUITE(CpStarts);

TEST_P(CpProgress, EachSweepIsReportedAndWatchingChangesNothing) {
  const Dense x = random_tensor({9, 8, 7});
  for (const auto& [loss, name] :
       {std::pair(cp::Loss::gaussian, "relative_error"), {cp::Loss::huber, "loss"}}) {
    const cp::Options options{.rank = 3, .loss = loss, .max_sweeps = 7, .tolerance = 0};
    std::vector<double> seen;
    const auto watch = [&](const Progress& progress) {
      if (progress.step == 0) return true;
      seen.push_back(progress.scores.empty() ? NAN : progress.scores[0].value);
      EXPECT_EQ(std::pair(progress.step, progress.steps), std::pair(Index{std::ssize(seen)}, Index{7}));
      return true;
    };
    const cp::Model model = cp::fit(context(), x, options, {.on_progress = watch});
    EXPECT_EQ(model.report.history.at(0).name, name);
    EXPECT_EQ(seen, history_of(model));
    EXPECT_EQ(std::pair(model.report.steps, model.report.rows), std::pair(Index{7}, size_of(x.shape)));
    EXPECT_EQ(model.report.stop_reason, StopReason::completed);
    EXPECT_TRUE(to_bytes(model) == to_bytes(cp::fit(context(), x, options)));
  }
}

TEST_P(CpProgress, CancellingGivesTheModelSoFar) {
  const Dense x = random_tensor({19, 18, 17});
  const cp::FitExtras cancel{.on_progress = [](const Progress& progress) { return progress.step < 3; }};
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::huber}) {
    const cp::Model model = cp::fit(context(), x, {.rank = 2, .loss = loss}, cancel);
    EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
    const auto kept = static_cast<int>(model.report.steps);
    EXPECT_GE(kept, 3);
    EXPECT_LE(kept, loss == cp::Loss::gaussian ? 3 + 48 : 3);
    EXPECT_LT(largest_difference(model, cp::fit(context(), x, {.rank = 2, .loss = loss, .max_sweeps = kept})),
              1e-12);
    const cp::Model restarted = cp::fit(context(), x, {.rank = 2, .loss = loss, .restarts = 50}, cancel);
    EXPECT_EQ(restarted.report.stop_reason, StopReason::cancelled);
    EXPECT_NEAR(restarted.relative_error, naive_error(restarted, observed(x)), 1e-10);
  }
}

TEST_P(CpProgress, AFitStopsAtTheFirstSweepThatGainsLessThanTheTolerance) {
  const Dense x = random_tensor({9, 8, 7});
  const cp::Model model = cp::fit(context(), x, {.rank = 3, .tolerance = 1e-4, .line_search = false});
  const std::vector<double>& errors = history_of(model);
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  ASSERT_EQ(std::ssize(errors), model.report.steps);
  EXPECT_EQ(
      std::ranges::adjacent_find(errors, [](double a, double b) { return a - b < 1e-4; }) - errors.begin(),
      std::ssize(errors) - 2);
  EXPECT_LT(largest_difference(model, cp::fit(context(), x, plain_als(3, static_cast<int>(errors.size())))),
            1e-12);
}

TEST_P(CpStarts, FixedModesKeepTheirColumnsThroughRestartsWhateverTheLoss) {
  const Drawn drawn({9, 8, 7}, cp::Loss::poisson);
  const cp::Model start = with_unit_columns(random_model(drawn.x.shape, 1, 1, 0, 1));
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::poisson, cp::Loss::huber}) {
    const cp::Model model =
        cp::fit(context(), Stored<double>(drawn.x, Layout::column_major),
                {.loss = loss, .max_sweeps = 5, .restarts = 3, .fixed_modes = {0}}, {.start = &start});
    EXPECT_LT(largest_difference(model.factors[0].values(), start.factors[0].values()), 1e-14);
    EXPECT_GT(largest_difference(model.factors[2].values(), start.factors[2].values()), 0.01);
  }
}

TEST_P(CpStarts, ASeedGivesOneModelHoweverTheTensorIsStored) {
  const Dense x = Drawn({9, 14, 5, 6}, cp::Loss::poisson).x;
  for (const cp::Options& options :
       {cp::Options{.rank = 3, .max_sweeps = 4},
        {.rank = 3, .max_sweeps = 4, .start = cp::Start::random, .nonnegative = true},
        {.rank = 3, .loss = cp::Loss::poisson, .max_sweeps = 4}}) {
    const cp::Model expected = cp::fit(context(), x, options);
    EXPECT_LT(
        largest_difference(cp::fit(context(), Stored<double>(x, Layout::column_major), options), expected),
        1e-8);
    EXPECT_LT(largest_difference(cp::fit(context(), nonzeros(x), options), expected), 1e-8);
  }
}

TEST_P(CpStarts, ANonNegativeFitLeavesANegativeStartBehind) {
  const Dense x = random_tensor({9, 8, 7});
  for (unsigned seed = 0; seed < 4; ++seed) {
    const cp::Model start = random_model(x.shape, 2, seed);
    for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::huber}) {
      const cp::Model model = cp::fit(
          context(), x, {.rank = 2, .loss = loss, .max_sweeps = 50, .nonnegative = true}, {.start = &start});
      EXPECT_TRUE(in_normal_form(model));
      EXPECT_LT(model.relative_error, 0.52) << seed;  // a constant leaves 0.5
    }
  }
}

class CpModelFile : public testing::Test {
 protected:
  Shape shape{4, 5, 6};
  Context context{"cpu"};
  cp::Model start = random_model(shape, 2, 1, 0, 1);
  cp::Model model = cp::fit(context, random_tensor(shape),
                            {.rank = 2,
                             .loss = cp::Loss::huber,
                             .max_sweeps = 4,
                             .restarts = 2,
                             .fixed_modes = {1},
                             .huber_delta = 0.1,
                             .seed = ~0ULL},
                            {.start = &start});
  std::vector<std::byte> bytes = to_bytes(model);
};

TEST_F(CpModelFile, KeepsEveryPartOfTheModel) {
  const ScratchFolder folder;
  const std::filesystem::path path = folder.path() / "model.safetensors";
  model.rank_deficient = true;
  model.report.warnings = {"a warning"};
  save(model, path);
  const auto loaded = load<cp::Model>(path);
  const auto parts = [](const cp::Model& m) {
    return std::tie(m.weights, m.factors, m.relative_error, m.loss, m.restart_losses, m.rank_deficient,
                    m.options.loss, m.options.fixed_modes, m.options.huber_delta, m.options.seed,
                    m.report.steps, m.report.warnings, history_of(m));
  };
  EXPECT_TRUE(parts(loaded) == parts(model));
  EXPECT_EQ(model_family(path), "cp");
  EXPECT_THAT(describe(loaded), testing::AllOf(describe(model), testing::HasSubstr("\"relative_error\"")));
  EXPECT_TRUE(refuses(invalid_argument, {"cp", "gbdt"}, [&] { load<gbdt::Model>(path); }));
}

TEST_F(CpModelFile, IsRefusedOrUnchangedWhereverItIsCutOrAltered) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    ASSERT_TRUE(refuses(damaged_model, {}, [&] { from_bytes<cp::Model>(std::span(bytes).first(at)); }));
    std::vector<std::byte> changed = bytes;
    changed[at] ^= static_cast<std::byte>(1 << at % 8);
    try {
      ASSERT_TRUE(to_bytes(from_bytes<cp::Model>(changed)) == bytes) << "byte " << at;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), damaged_model) << "byte " << at << ": " << error.what();
    }
  }
}

TEST_F(CpModelFile, AModelThatMakesNoSenseIsNeitherLoadedUsedNorSaved) {
  for (const std::vector<double>& weights : {std::vector<double>{}, {1}, {3, 2, 1}, {1, NAN}}) {
    Archive archive(bytes);
    archive.put("weights", weights);
    EXPECT_TRUE(refuses(damaged_model, {"damaged"}, [&] { from_bytes<cp::Model>(archive.bytes()); }));
    model.weights = weights;
    EXPECT_TRUE(refuses(invalid_argument, {"model"}, [&] { cp::reconstruct(context, model); }));
    EXPECT_TRUE(refuses(invalid_argument, {"model"}, [&] { to_bytes(model); }));
  }
}

}  // namespace
}  // namespace lockstep::test
