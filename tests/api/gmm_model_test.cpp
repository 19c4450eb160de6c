// How a mixture's fit starts, what it reports as it goes, and what its file and its tables hold.
#include "core/archive.hpp"
#include "support/gmm_checks.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using enum gmm::Covariance;
using gmm::Method;
using testing::ElementsAre, testing::ElementsAreArray, testing::HasSubstr;

LOCKSTEP_DEVICE_SUITE(GmmProgress);
LOCKSTEP_DEVICE_SUITE(GmmStarts);

Matrix<double> some_rows() { return draw_from(separated_mixture(3, 2, full, 2), 400).rows; }

TEST_P(GmmProgress, ReportsFollowTheHistoryAndWatchingChangesNothing) {
  const Matrix<double> x = some_rows();
  for (const auto& [method, name] :
       {std::pair(Method::em, "log_likelihood"), {Method::variational, "bound"}}) {
    const gmm::Options options{
        .components = 3, .method = method, .max_iterations = 70, .tolerance = 0, .merge = false};
    std::vector<std::tuple<Index, std::string, double>> seen;
    const auto watch = [&](const Progress& progress) {
      EXPECT_EQ(progress.steps, 70);
      for (const Score& score : progress.scores) seen.emplace_back(progress.step, score.name, score.value);
      return true;
    };
    const gmm::Model model = gmm::fit(context(), x, options, {.on_progress = watch});
    Index last = 0;
    for (const auto& [step, score_name, value] : seen) {
      ASSERT_GT(step, std::exchange(last, step));
      EXPECT_EQ(score_name, name);
      EXPECT_EQ(value, history_of(model).at(step - 1));
    }
    EXPECT_EQ(last, 70);
    EXPECT_EQ(model.report.history.at(0).name, name);
    EXPECT_EQ(std::pair(model.report.steps, model.report.rows), (std::pair<Index, Index>(70, 400)));
    EXPECT_EQ(model.report.stop_reason, StopReason::completed);
    EXPECT_TRUE(to_bytes(model) == to_bytes(gmm::fit(context(), x, options)));
  }
}

TEST_P(GmmProgress, CancellingGivesTheModelSoFar) {
  const Matrix<double> x = some_rows();
  const ProgressCallback cancel = [](const Progress& progress) { return progress.step < 3; };
  for (const Method method : both_methods) {
    gmm::Options options{
        .components = 4, .method = method, .max_iterations = 100'000, .tolerance = 0, .restarts = 50};
    SCOPED_TRACE(name_of(options));
    const gmm::Model model = gmm::fit(context(), x, options, {.on_progress = cancel});
    EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
    EXPECT_THAT(model.report.steps, testing::AllOf(testing::Ge(3), testing::Lt(100)));
    EXPECT_EQ(model.restart_scores.size(), 1U);
    EXPECT_TRUE(is_sound(model));
    EXPECT_NEAR(model.log_likelihood, naive_scores(model, x).log_likelihood, 1e-10);
    EXPECT_GE(method == Method::em ? model.log_likelihood : history_of(model).back(),
              history_of(model).at(2));
    EXPECT_EQ(gmm::fit_columns(context(), x, options, {.on_progress = cancel}).report.stop_reason,
              StopReason::cancelled);
    options.min_components = 2;
    const gmm::Model swept = gmm::fit(context(), x, options, {.on_progress = cancel});
    EXPECT_EQ(swept.report.stop_reason, StopReason::cancelled);
    EXPECT_EQ(swept.sweep.size(), 1U);
  }
}

TEST_P(GmmProgress, CancellingAtTheFirstReportStillGivesAModel) {
  const gmm::Model model = gmm::fit(context(), some_rows(), {.components = 3},
                                    {.on_progress = [](const Progress&) { return false; }});
  EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
  EXPECT_TRUE(is_sound(model));
}

TEST_P(GmmProgress, AFitStopsAtTheFirstIterationThatGainsLessThanTheToleranceOrWarns) {
  const Matrix<double> x = some_rows();
  for (const Method method : both_methods) {
    gmm::Options options{.components = 3, .method = method, .tolerance = 1e-4, .merge = false};
    const gmm::Model model = gmm::fit(context(), x, options);
    const std::vector<double>& scores = history_of(model);
    EXPECT_EQ(model.report.stop_reason, StopReason::converged);
    ASSERT_EQ(std::ssize(scores), model.report.steps);
    EXPECT_EQ(
        std::ranges::adjacent_find(scores, [](double a, double b) { return b - a < 1e-4; }) - scores.begin(),
        std::ssize(scores) - 2);
    options.max_iterations = 2;
    const gmm::Model stopped = gmm::fit(context(), x, options);
    EXPECT_EQ(stopped.report.stop_reason, StopReason::completed);
    EXPECT_THAT(stopped.report.warnings, ElementsAre(HasSubstr("max_iterations")));
    options.max_iterations = static_cast<int>(scores.size());
    options.tolerance = 0;
    EXPECT_EQ(largest_difference(model, gmm::fit(context(), x, options)), 0);
  }
}

TEST_P(GmmStarts, NoIterationsLeaveTheStartAndTwoShortFitsMakeALongOne) {
  const Matrix<double> x = some_rows();
  for (const gmm::Covariance type : covariance_types) {
    SCOPED_TRACE(name_of(type));
    const auto fit = [&](const gmm::Model& start, int iterations) {
      return gmm::fit(context(), x, {.covariance = type, .max_iterations = iterations, .tolerance = 0},
                      {.start = &start});
    };
    const gmm::Model start = separated_mixture(3, 2, type, 1);
    EXPECT_LT(largest_difference(fit(start, 0), start), 1e-14);
    EXPECT_NEAR(fit(start, 0).log_likelihood, naive_scores(start, x).log_likelihood, 1e-11);
    EXPECT_LT(largest_difference(fit(fit(start, 4), 5), fit(start, 9)), 1e-11);
  }
}

TEST_P(GmmStarts, AModelFindsItsColumnsByNameWhenItScoresOrStartsAFit) {
  const Table table = table_of(some_rows());
  const Table shuffled(
      {table["x1"], Column::text("note", std::vector<std::string>(400, "text")), table["x0"]});
  const gmm::Model model = gmm::fit(context(), table, {.components = 3, .max_iterations = 3});
  EXPECT_EQ(gmm::log_density(context(), model, shuffled), gmm::log_density(context(), model, table));
  EXPECT_EQ(largest_difference(gmm::fit(context(), shuffled, {}, {.start = &model}),
                               gmm::fit(context(), table, {}, {.start = &model})),
            0);
  EXPECT_TRUE(
      refuses(invalid_argument, {"x0"}, [&] { gmm::predict(context(), model, Table({table["x1"]})); }));
}

auto parts_of(const gmm::Model& m) {
  return std::tie(m.weights, m.means, m.covariances, m.schema, m.log_likelihood, m.total_weight, m.collapsed,
                  m.restart_scores, m.sweep, m.options.covariance, m.options.method, m.options.ridge,
                  m.options.seed, m.report.stop_reason, m.report.rows, m.report.steps, m.report.warnings,
                  history_of(m));
}

template <class Model>
void expect_damage_refused(const std::vector<std::byte>& bytes) {
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    ASSERT_TRUE(refuses(damaged_model, {}, [&] { from_bytes<Model>(std::span(bytes).first(at)); }));
    std::vector<std::byte> changed = bytes;
    changed[at] ^= static_cast<std::byte>(1 << at % 8);
    try {
      ASSERT_TRUE(to_bytes(from_bytes<Model>(changed)) == bytes) << "byte " << at;
    } catch (const Error& error) {
      ASSERT_EQ(error.code(), damaged_model) << "byte " << at << ": " << error.what();
    }
  }
}

class GmmModelFile : public testing::Test {
 protected:
  Context context{"cpu"};
  /// The first column is constant, so that something collapses and warns.
  Table table = table_of(some_rows(), {Column::numeric("same", std::vector<double>(400, 7))});
  gmm::Options options{
      .components = 3, .max_iterations = 4, .restarts = 2, .ridge = 1e-9, .min_components = 2, .seed = ~0ULL};
  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "model.safetensors";
};

TEST_F(GmmModelFile, KeepsEveryPartOfAModel) {
  for (const gmm::Options& kind : every_kind(options)) {
    SCOPED_TRACE(name_of(kind));
    const gmm::Model model = gmm::fit(context, table, kind);
    save(model, path);
    const auto loaded = load<gmm::Model>(path);
    EXPECT_TRUE(parts_of(loaded) == parts_of(model));
    EXPECT_EQ(gmm::log_density(context, loaded, table), gmm::log_density(context, model, table));
    EXPECT_THAT(describe(loaded), testing::AllOf(describe(model), HasSubstr("\"weights\""),
                                                 HasSubstr("\"means\""), HasSubstr("\"log_likelihood\"")));
  }
  EXPECT_EQ(model_family(path), "gmm");
  EXPECT_TRUE(refuses(invalid_argument, {"gmm", "gbdt"}, [&] { load<gbdt::Model>(path); }));
  EXPECT_TRUE(refuses(invalid_argument, {"gmm_columns"}, [&] { load<gmm::ColumnMixtures>(path); }));
}

TEST_F(GmmModelFile, KeepsEveryPartOfColumnMixtures) {
  const gmm::ColumnMixtures mixtures = gmm::fit_columns(context, table, options);
  EXPECT_THAT(mixtures.report.warnings, testing::Contains(HasSubstr("same")));
  save(mixtures, path);
  const auto loaded = load<gmm::ColumnMixtures>(path);
  ASSERT_EQ(loaded.columns.size(), 3U);
  for (const int j : {0, 1, 2})
    EXPECT_TRUE(parts_of(loaded.columns[j]) == parts_of(mixtures.columns[j])) << j;
  EXPECT_EQ(loaded.schema, mixtures.schema);
  EXPECT_EQ(loaded.report.warnings, mixtures.report.warnings);
  EXPECT_EQ(describe(loaded), describe(mixtures));
}

TEST_F(GmmModelFile, KeepsAModelThatWasMadeByHand) {
  const gmm::Model model = overlapping_mixture(3, 2, tied);
  const auto loaded = from_bytes<gmm::Model>(to_bytes(model));
  EXPECT_EQ(gmm::log_density(context, loaded, some_rows()), gmm::log_density(context, model, some_rows()));
}

TEST_F(GmmModelFile, IsRefusedOrUnchangedWhereverItIsCutOrAltered) {
  expect_damage_refused<gmm::Model>(to_bytes(gmm::fit(context, table, options)));
  expect_damage_refused<gmm::ColumnMixtures>(to_bytes(gmm::fit_columns(context, table, options)));
}

TEST_F(GmmModelFile, AModelThatMakesNoSenseIsNeitherLoadedNorSaved) {
  gmm::Model model = overlapping_mixture(2, 2, diagonal);
  const std::vector<std::pair<std::string, std::vector<double>>> changes{{"weights", {}},
                                                                         {"weights", {1, 1, 1}},
                                                                         {"weights", {1, NAN}},
                                                                         {"means", {1, 2}},
                                                                         {"means", {1, 2, 3, HUGE_VAL}},
                                                                         {"covariances", {1, 1}},
                                                                         {"covariances", {1, 1, 1, -1}},
                                                                         {"sweep", {1, 2, 3}}};
  for (const auto& [name, values] : changes) {
    SCOPED_TRACE(name + " " + testing::PrintToString(values));
    Archive archive(to_bytes(model));
    archive.put_lists(name, std::vector<std::vector<double>>{values});
    EXPECT_TRUE(refuses(damaged_model, {"damaged"}, [&] { from_bytes<gmm::Model>(archive.bytes()); }));
  }
  model.weights = {1};
  EXPECT_TRUE(refuses(invalid_argument, {"model"}, [&] { to_bytes(model); }));
  EXPECT_TRUE(refuses(invalid_argument, {"mixtures"}, [] { to_bytes(gmm::ColumnMixtures()); }));
}

TEST(GmmTables, TheClusterTableHasARowForEachComponent) {
  for (const gmm::Covariance type : covariance_types) {
    const gmm::Model model = overlapping_mixture(3, 2, type);
    const Table table = gmm::cluster_table(model);
    ASSERT_THAT(table.names(),
                ElementsAre("cluster", "weight", "mean_0", "variance_0", "mean_1", "variance_1"));
    EXPECT_THAT(table["cluster"].numbers(), ElementsAre(0, 1, 2));
    EXPECT_THAT(table["weight"].numbers(), ElementsAreArray(model.weights));
    EXPECT_THAT(table["mean_1"].numbers(), ElementsAreArray(column_of(model.means, 1)));
    // The last column's variance ends its row, whatever the type.
    const std::vector<double> variances =
        vector_of(3, [&](Index k) { return model.covariances.row(type == tied ? 0 : k).back(); });
    EXPECT_THAT(table["variance_1"].numbers(), ElementsAreArray(variances));
  }
}

TEST(GmmTables, CentroidsHaveARowForEachColumnAndComponent) {
  Context context("cpu");
  const Table data({Column::numeric("value", {-1, 1, 98, 102, 98, 102}),
                    Column::numeric("age", {7, 13, 7, 13, 496, 504})});
  const auto expect_rows = [](const Table& table, const std::vector<double>& weights,
                              const std::vector<double>& means, const std::vector<double>& deviations) {
    ASSERT_THAT(table.names(), ElementsAre("column", "weight", "mean", "standard_deviation"));
    EXPECT_THAT(vector_of<std::string>(table.rows(), [&](Index i) { return table["column"].text_at(i); }),
                ElementsAre("value", "value", "age", "age"));
    EXPECT_LT(largest_difference(table["weight"].numbers(), weights), 1e-9);
    EXPECT_LT(largest_difference(table["mean"].numbers(), means), 1e-9);
    EXPECT_LT(largest_difference(table["standard_deviation"].numbers(), deviations), 1e-9);
  };
  expect_rows(gmm::centroids(gmm::fit_columns(context, data, {.components = 2})),
              {1 / 3.0, 2 / 3.0, 2 / 3.0, 1 / 3.0}, {0, 100, 10, 500}, {1, 2, 3, 4});

  gmm::Model joint = gmm::fit(context, data, {.components = 2, .covariance = diagonal});
  EXPECT_THAT(gmm::cluster_table(joint).names(), testing::IsSupersetOf({"mean_value", "variance_age"}));
  joint.weights = {0.25, 0.75};
  joint.means = matrix_of<double>(2, 2, [](Index k, Index j) { return 10 * j + k; });
  joint.covariances = matrix_of<double>(2, 2, [](Index k, Index j) { return std::pow(1 + 2 * j + k, 2); });
  expect_rows(gmm::centroids(joint), {0.25, 0.75, 0.25, 0.75}, {0, 1, 10, 11}, {1, 2, 3, 4});
}

}  // namespace
}  // namespace lockstep::test
