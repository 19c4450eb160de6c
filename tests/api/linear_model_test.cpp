// What fitted GLMs and linear SVMs predict, keep and cost.
#include "support/checks.hpp"
#include "support/linear_fits.hpp"
#include "support/linear_naive.hpp"
#include "support/process.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using enum glm::Family;
using testing::ElementsAre, testing::HasSubstr;

LOCKSTEP_DEVICE_SUITE(LinearModels);

auto score(const char* name, double value) {
  return testing::FieldsAre(name, testing::DoubleNear(value, 1e-9));
}

TEST_P(LinearModels, PredictionsAreTheMeansOrMarginsWithTheirOffsets) {
  const LinearSample sample(257, 3, {4});
  const Table table = sample.table();
  for (const glm::Options& kind : single_output_kinds()) {
    SCOPED_TRACE(name_of(kind));
    const LabelledRows data{sample.expanded(), sample.labels(kind), sample.weights, sample.offsets};
    const glm::Model model = data.fit_glm(context(), kind, table);
    EXPECT_LT(scaled_difference(glm::predict(context(), model, table, glm::Output::response, data.offsets),
                                naive_means(data, model)),
              1e-13);
    EXPECT_LT(
        scaled_difference(glm::predict(context(), model, table, glm::Output::margin, data.offsets).values(),
                          vector_of(257, [&](Index i) { return data.margin(i, model.coefficients); })),
        1e-13);
    EXPECT_THAT(
        glm::evaluate(context(), model, {table, data.y, data.weights}, data.offsets),
        testing::IsSupersetOf({score("deviance", model.deviance),
                               score("mean_deviance", model.deviance / std::reduce(data.weights.begin(),
                                                                                   data.weights.end()))}));
    EXPECT_TRUE(refuses(invalid_argument, {"offset"}, [&] { glm::predict(context(), model, table); }));
  }
}

TEST_P(LinearModels, TextLabelsClassifyAndAreScoredByTheirLargestOutput) {
  const LinearSample sample(257, 3);
  const std::vector<std::string> names{"ant", "bee", "cat", "dog"};
  for (const glm::Family family : {binomial, multinomial}) {
    const LabelledRows data{sample.numbers, sample.labels({.family = family})};
    const Column y = Column::text(
        "kind", vector_of<std::string>(257, [&](Index i) { return names[static_cast<Index>(data.y[i])]; }));
    const auto accuracy = [&](const Matrix<double>& margins) {
      const auto classes = vector_of<std::int32_t>(257, [&](Index i) {
        return family == binomial ? margins(i) > 0
                                  : std::ranges::max_element(margins.row(i)) - margins.row(i).begin();
      });
      EXPECT_EQ(svm::decided_classes(margins), classes);
      return score("accuracy", std::inner_product(classes.begin(), classes.end(), data.y.begin(), 0.0,
                                                  std::plus(), std::equal_to()) /
                                   257);
    };
    const glm::Model model = glm::fit(context(), data.x, y);
    EXPECT_EQ(model.options.family, family);
    EXPECT_LT(optimality_violation(data, model), 1e-7);
    EXPECT_LT(scaled_difference(glm::predict(context(), model, data.x), naive_means(data, model)), 1e-13);
    EXPECT_THAT(
        glm::evaluate(context(), model, {data.x, y}),
        testing::IsSupersetOf({score("logloss", model.deviance / 514),
                               accuracy(glm::predict(context(), model, data.x, glm::Output::margin))}));
    const svm::Model machine = svm::fit(context(), data.x, y, {.balanced = true});
    const Matrix<double> decisions = svm::predict(context(), machine, data.x);
    EXPECT_EQ(machine.options.loss, svm::Loss::hinge);
    EXPECT_LT(scaled_difference(decisions, matrix_of<double>(257, model.outputs(),
                                                             [&](Index i, Index k) {
                                                               return data.margin(i, machine.coefficients, k);
                                                             })),
              1e-13);
    EXPECT_THAT(svm::evaluate(context(), machine, {data.x, y}), testing::Contains(accuracy(decisions)));
  }
}

TEST_P(LinearModels, ColumnsMatchByNameAndLabelsWeightsAndOffsetsAreNotInputs) {
  const LinearSample sample(100, 2, {2});
  const Table table =
      table_of(sample.numbers,
               {Column::numeric("y", sample.labels({.family = poisson})), sample.categories[0],
                Column::numeric("weight", sample.weights), Column::numeric("exposure", sample.offsets)});
  const glm::Model model = glm::fit(context(), table, table["y"], {.family = poisson},
                                    {.weights = table["weight"], .offsets = table["exposure"]});
  const svm::Model machine =
      svm::fit(context(), table, table["y"], {}, {.weights = table["weight"], .ignore = {"exposure"}});
  EXPECT_THAT(term_names(model.schema), ElementsAre("intercept", "c0=v1000", "c0=v1001", "x0", "x1"));
  EXPECT_EQ(term_names(machine.schema), term_names(model.schema));
  const auto flipped = vector_of<std::int32_t>(100, [&](Index i) { return 1 - table["c0"].codes()[i]; });
  const Table shuffled({table["x1"], table["exposure"],
                        Column::text("note", std::vector<std::string>(100, "text")), table["x0"],
                        Column::categorical("c0", flipped, {"v1001", "v1000"})});
  EXPECT_LT(scaled_difference(
                glm::predict(context(), model, shuffled),
                glm::predict(context(), model, sample.table(), glm::Output::response, sample.offsets)),
            1e-14);
  EXPECT_LT(
      scaled_difference(svm::predict(context(), machine, shuffled), svm::predict(context(), machine, table)),
      1e-14);
  EXPECT_TRUE(refuses(invalid_argument, {"x0"}, [&] {
    svm::predict(context(), machine, Table({table["c0"], table["x1"]}));
  }));
}

TEST_P(LinearModels, NumbersMayBeCategoriesAndAnUnseenOneHasTheMeanEffect) {
  const LinearSample sample(200, 1, {3});
  const std::vector<double> y = sample.labels({.family = gaussian});
  auto coded = matrix_of<double>(200, 2, [&](Index i, Index j) {
    return j == 0 ? 10 * sample.categories[0].codes()[i] : sample.numbers(i);
  });
  const glm::Model model = glm::fit(context(), coded, y, {.categorical = {0}});
  EXPECT_LT(coefficient_difference(model, glm::fit(context(), sample.table(), y)), 1e-12);
  EXPECT_TRUE(refuses(invalid_argument, {"CSR"},
                      [&] { glm::fit(context(), without_zeros(coded), y, {.categorical = {0}}); }));
  for (Index i = 0; i < 200; ++i) coded(i, 0) = 15;
  // Least squares passes through the means.
  const std::vector<double> unseen = column_of(glm::predict(context(), model, coded), 0);
  EXPECT_NEAR(std::reduce(unseen.begin(), unseen.end()), std::reduce(y.begin(), y.end()), 1e-7);
}

TEST_P(LinearModels, APredictorGivesWhatPredictDoesAndAllocatesNothing) {
  LinearSample sample(100, 2, {3});
  const Table training = sample.table();
  const std::vector<std::string> texts = vector_of<std::string>(100, [](Index i) {
    return std::array{"v1002", "new", "v1000", "", "v1001"}[i % 5];
  });
  sample.categories[0] = Column::categorical("c0", texts);
  sample.numbers(5, 1) = NAN;
  const auto expect_same = [&](const Predictor& predictor, const Matrix<double>& expected) {
    Matrix<double> found(100, predictor.outputs());
    const Index before = allocations_by_this_thread();
    for (Index i = 0; i < 100; ++i) {
      const std::array<Cell, 4> row{texts[i], sample.numbers(i, 0), sample.numbers(i, 1), sample.offsets[i]};
      predictor.predict(std::span(row).first(predictor.inputs()), std::span(&found(i), found.columns()));
    }
    EXPECT_EQ(allocations_by_this_thread(), before);
    EXPECT_LT(scaled_difference(found, expected), 1e-13);
  };
  for (const Missing missing : {Missing::fill, Missing::drop}) {
    for (const glm::Options& options : {glm::Options{.family = poisson, .missing = missing},
                                        {.family = binomial, .link = glm::Link::probit, .missing = missing},
                                        {.family = multinomial, .l2 = 0.01, .missing = missing}}) {
      SCOPED_TRACE(name_of(options));
      const Values offsets = options.family == poisson ? Values(sample.offsets) : Values();
      const std::vector<double> y = sample.labels(options);
      const glm::Model model = glm::fit(context(), training, y, options, {.offsets = offsets});
      expect_same(Predictor(model),
                  glm::predict(context(), model, sample.table(), glm::Output::response, offsets));
      const svm::Model machine = svm::fit(
          context(), training, y,
          {.loss = options.family == poisson ? svm::Loss::automatic : svm::Loss::hinge, .missing = missing});
      expect_same(Predictor(machine), svm::predict(context(), machine, sample.table()));
    }
  }
}

TEST_P(LinearModels, CancellingGivesTheModelSoFarAndWatchingChangesNothing) {
  const LinearSample sample(500, 5);
  const LabelledRows data{sample.numbers, sample.labels(svm::Loss::hinge)};
  for (const Index last : {0, 1, 1'000'000}) {
    SCOPED_TRACE(last);
    const ProgressCallback watch = [&](const Progress& progress) { return progress.step < last; };
    const StopReason reason = last > 1 ? StopReason::converged : StopReason::cancelled;
    for (const glm::Options& options : {glm::Options{}, {.path = 5}, {.path = 5, .folds = 3}}) {
      const glm::Model model = glm::fit(context(), data.x, data.y, options, {.on_progress = watch});
      EXPECT_EQ(model.report.stop_reason, reason);
      EXPECT_NEAR(model.deviance, naive_deviance(data, model), 1e-8);
      EXPECT_EQ(to_bytes(model) == to_bytes(data.fit_glm(context(), options)), last > 1);
    }
    const svm::Model machine = svm::fit(context(), data.x, data.y, {}, {.on_progress = watch});
    EXPECT_EQ(machine.report.stop_reason, reason);
    EXPECT_NEAR(machine.objective, naive_objective(data, machine.options, machine.coefficients), 1e-8);
    EXPECT_EQ(to_bytes(machine) == to_bytes(data.fit_svm(context(), {})), last > 1);
  }
}

/// A GPU holds one copy of the host's matrix, and a CPU none.
TEST_P(LinearModels, SlowFitsHoldNoSecondCopyOfTheMatrixAndNeverExpandCategories) {
  constexpr Index rows = 200'000;
  const LinearSample sample(rows, 200, {1000});
  const std::vector<double> y = sample.labels(svm::Loss::hinge);
  constexpr Index bytes = rows * 200 * 8;
  const Table narrow = table_of(Matrix<double>(rows, 0), sample.categories);
  glm::fit(context(), narrow, y);
  EXPECT_LT(context().peak_memory(), rows * 1000);
  glm::fit(context(), sample.numbers, y);
  glm::fit(context(), column_major(sample.numbers.data(), rows, 200), y, {.l1 = 0.001});
  svm::fit(context(), sample.numbers, y, {.c = 0.001, .tolerance = 1e-4});
  EXPECT_LT(context().peak_memory(), (GetParam() == "cuda" ? bytes : 0) + bytes * 3 / 4);
}

class LinearModelFile : public testing::Test {
 protected:
  template <class Model>
  Model saved_and_loaded(const Model& model, const char* family) {
    save(model, path);
    auto loaded = load<Model>(path);
    EXPECT_EQ(model_family(path), family);
    EXPECT_EQ(describe(loaded), describe(model));
    EXPECT_TRUE(std::tie(loaded.schema, loaded.coefficients, loaded.term_means, loaded.report.warnings) ==
                std::tie(model.schema, model.coefficients, model.term_means, model.report.warnings));
    EXPECT_TRUE(refuses(invalid_argument, {family, "gbdt"}, [&] { load<gbdt::Model>(path); }));

    std::vector<std::byte> bytes = to_bytes(model);
    EXPECT_TRUE(to_bytes(loaded) == bytes);
    EXPECT_TRUE(
        refuses(damaged_model, {}, [&] { from_bytes<Model>(std::span(bytes).first(bytes.size() - 1)); }));
    bytes.back() ^= std::byte{1};
    EXPECT_TRUE(refuses(damaged_model, {}, [&] { from_bytes<Model>(bytes); }));
    return loaded;
  }

  template <class Model>
  void expect_nonsense_refused(const Model& model) {
    std::vector<Model> changed(4, model);
    changed[0].coefficients(1) = NAN;
    changed[1].coefficients = {model.coefficients.rows() - 1, model.outputs()};
    changed[2].term_means.pop_back();
    changed[3].schema.inputs[0].levels.emplace_back("v9999");
    for (const Model& bad : changed) {
      EXPECT_TRUE(refuses(damaged_model, {"model"}, [&] { to_bytes(bad); }));
      EXPECT_TRUE(refuses(damaged_model, {"model"}, [&] { predict(context, bad, table); }));
      EXPECT_TRUE(refuses(damaged_model, {"model"}, [&] { static_cast<void>(Predictor(bad)); }));
    }
  }

  Context context{"cpu"};
  LinearSample sample{100, 2, {3}};
  Table table =
      table_of(sample.numbers, {sample.categories[0], Column::numeric("same", std::vector<double>(100, 7))});
  ScratchFolder folder;
  std::filesystem::path path = folder.path() / "model.safetensors";
};

TEST_F(LinearModelFile, KeepsEveryPartOfAGlm) {
  for (const glm::Options& options : {glm::Options{.family = negative_binomial},
                                      {.family = multinomial},
                                      {.family = binomial, .path = 4, .folds = 3}}) {
    SCOPED_TRACE(name_of(options));
    const Values offsets = options.family == negative_binomial ? Values(sample.offsets) : Values();
    const glm::Model model = glm::fit(context, table, sample.labels(options), options, {.offsets = offsets});
    const glm::Model loaded = saved_and_loaded(model, "glm");
    EXPECT_EQ(glm::summary(loaded), glm::summary(model));
    EXPECT_EQ(loaded.offset, model.offset);
    EXPECT_EQ(loaded.options.theta, model.options.theta);
    for (const auto& measure : glm_measures) EXPECT_EQ(measure.difference(loaded, model), 0) << measure.name;
    for (int step = 0; step < options.path; ++step) {
      EXPECT_EQ(glm::at_step(loaded, step).coefficients, glm::at_step(model, step).coefficients);
      EXPECT_EQ(loaded.path[step].held_out, model.path[step].held_out);
    }
    if (options.path > 0) continue;
    EXPECT_EQ(statistics_of(loaded).covariance, statistics_of(model).covariance);
    EXPECT_THAT(statistics_of(loaded).aliased, ElementsAre(4));
    EXPECT_THAT(describe(loaded),
                testing::AllOf(HasSubstr("\"coefficients\""), HasSubstr("\"standard_errors\""),
                               HasSubstr("\"deviance\"")));
  }
  expect_nonsense_refused(glm::fit(context, table, sample.labels(svm::Loss::hinge)));
}

TEST_F(LinearModelFile, KeepsEveryPartOfAnSvm) {
  const svm::Model model = svm::fit(context, table, sample.labels({.family = multinomial}),
                                    {.loss = svm::Loss::hinge, .class_weights = {1, 2, 3, 4}});
  const svm::Model loaded = saved_and_loaded(model, "svm");
  EXPECT_EQ(std::tie(loaded.objective, loaded.duality_gap, loaded.options.class_weights),
            std::tie(model.objective, model.duality_gap, model.options.class_weights));
  EXPECT_THAT(describe(loaded), testing::AllOf(HasSubstr("\"objective\""), HasSubstr("\"duality_gap\"")));
  expect_nonsense_refused(model);
}

}  // namespace
}  // namespace lockstep::test
