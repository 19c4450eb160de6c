// What GLMs and linear SVMs refuse, how they say so, and what they do with missing cells instead.
#include "support/checks.hpp"
#include "support/linear_fits.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using enum glm::Family;
using testing::Contains, testing::HasSubstr;

LOCKSTEP_DEVICE_SUITE(LinearErrors);
LOCKSTEP_DEVICE_SUITE(LinearMissing);

void lose_category(LinearSample& sample, Index row) {
  Column& column = sample.categories.at(0);
  std::vector<std::int32_t> codes(column.codes().begin(), column.codes().end());
  codes[row] = -1;
  column = Column::categorical(column.name(), codes, column.levels());
}

TEST_P(LinearErrors, ALabelOutsideItsFamilysRangeIsNamed) {
  const LinearSample sample(5000, 2);
  for (const auto& [family, power, bad, text] : {std::tuple(binomial, 1.5, 1.5, "1.5"),
                                                 {poisson, 1.5, -1, "-1"},
                                                 {gamma, 1.5, 0, "0"},
                                                 {inverse_gaussian, 1.5, -2, "-2"},
                                                 {negative_binomial, 1.5, -0.5, "-0.5"},
                                                 {tweedie, 1.5, -3, "-3"},
                                                 {tweedie, 2.5, 0, "0"},
                                                 {gaussian, 1.5, HUGE_VAL, "inf"},
                                                 {gaussian, 1.5, NAN, "missing"},
                                                 {multinomial, 1.5, NAN, "missing"}}) {
    const glm::Options options{.family = family, .power = power};
    SCOPED_TRACE(name_of(options));
    std::vector<double> y = sample.labels(options);
    y[4321] = y[4900] = bad;
    const Table table = table_of(sample.numbers, {Column::numeric("claims", y)});
    EXPECT_TRUE(refuses(invalid_data, {"glm::fit", "row 4321", "claims", text},
                        [&] { glm::fit(context(), table, table["claims"], options); }));
  }
  std::vector<double> y = sample.labels(svm::Loss::hinge);
  const svm::Model classifier = svm::fit(context(), sample.numbers, y, {.loss = svm::Loss::squared_hinge});
  const glm::Model counts = glm::fit(context(), sample.numbers, y, {.family = poisson});
  y[17] = -7;
  EXPECT_TRUE(refuses(invalid_data, {"svm::evaluate", "row 17", "-7"}, [&] {
    svm::evaluate(context(), classifier, {sample.numbers, y});
  }));
  EXPECT_TRUE(refuses(invalid_data, {"glm::evaluate", "row 17", "-7"}, [&] {
    glm::evaluate(context(), counts, {sample.numbers, y});
  }));
  y[17] = NAN;
  EXPECT_TRUE(refuses(invalid_data, {"svm::fit", "row 17"}, [&] { svm::fit(context(), sample.numbers, y); }));
}

TEST_P(LinearErrors, AMissingOrInfiniteCellIsNamedByEveryCall) {
  const LinearSample good(5000, 3, {3});
  const std::vector<double> y = good.labels(svm::Loss::hinge);
  const glm::Model logistic = glm::fit(context(), good.table(), y);
  const svm::Model machine = svm::fit(context(), good.table(), y, {.loss = svm::Loss::squared_hinge});
  const auto expect_named = [&](const Table& table, const char* column, const char* text) {
    SCOPED_TRACE(testing::Message() << column << " is " << text);
    const auto names = [&](const char* call, const std::function<void()>& f) {
      return refuses(invalid_data, {call, "row 4321", column, text}, f);
    };
    EXPECT_TRUE(names("glm::fit", [&] { glm::fit(context(), table, y); }));
    EXPECT_TRUE(names("glm::predict", [&] { glm::predict(context(), logistic, table); }));
    EXPECT_TRUE(names("glm::evaluate", [&] { glm::evaluate(context(), logistic, {table, y}); }));
    EXPECT_TRUE(names("svm::fit", [&] { svm::fit(context(), table, y); }));
    EXPECT_TRUE(names("svm::predict", [&] { svm::predict(context(), machine, table); }));
    EXPECT_TRUE(names("svm::evaluate", [&] { svm::evaluate(context(), machine, {table, y}); }));
  };
  for (const auto& [value, text] : {std::pair(std::nan(""), "missing"), {-HUGE_VAL, "inf"}}) {
    LinearSample bad = good;
    bad.numbers(4321, 2) = bad.numbers(4900, 0) = value;
    expect_named(bad.table(), "x2", text);
    const glm::Options options{.missing = std::isnan(value) ? Missing::error : Missing::fill};
    for_each_form(bad, [&](const char* form, const Features& x) {
      EXPECT_TRUE(refuses(invalid_data, {"row 4321"}, [&] { glm::fit(context(), x, y, options); })) << form;
    });
    std::array<double, 1> out{};
    EXPECT_TRUE(refuses(invalid_data, {"Predictor", "x2", text}, [&] {
      Predictor(logistic).predict(std::array<Cell, 4>{"v1000", 0, 0, bad.numbers(4321, 2)}, out);
    }));
  }
  LinearSample bad = good;
  lose_category(bad, 4321);
  expect_named(bad.table(), "c0", "missing");
  bad.numbers(7, 1) = 1e200;
  EXPECT_TRUE(refuses(invalid_data, {"row 7", "1e+200"}, [&] { glm::fit(context(), bad.numbers, y); }));
}

TEST_P(LinearErrors, BadWeightsOffsetsAndShapesAreNamed) {
  const LinearSample sample(50, 2);
  const std::vector<double> y = sample.labels(svm::Loss::hinge);
  const auto both_refuse = [&](ErrorCode code, std::initializer_list<std::string_view> phrases,
                               const Dataset& data) {
    EXPECT_TRUE(refuses(code, phrases, [&] {
      glm::fit(context(), data.x, data.y, {.family = binomial}, {.weights = data.weights});
    }));
    EXPECT_TRUE(refuses(code, phrases, [&] {
      svm::fit(context(), data.x, data.y, {.loss = svm::Loss::hinge}, {.weights = data.weights});
    }));
  };
  std::vector<double> values(50, 1);
  for (const double bad : {-1.0, HUGE_VAL, std::nan("")}) {
    values[17] = bad;
    both_refuse(invalid_data, {"weight", "row 17"}, {sample.numbers, y, values});
    if (std::isfinite(bad)) continue;
    EXPECT_TRUE(refuses(invalid_data, {"offset", "row 17"},
                        [&] { glm::fit(context(), sample.numbers, y, {}, {.offsets = values}); }));
  }
  both_refuse(invalid_data, {"weight"}, {sample.numbers, y, std::vector<double>(50)});
  both_refuse(invalid_data, {"no rows"}, {Matrix<double>(0, 2), std::vector<double>()});
  both_refuse(invalid_data, {"class"},
              {sample.numbers, Column::text("same", std::vector<std::string>(50, "yes"))});
  both_refuse(invalid_argument, {"label"}, {sample.numbers, {}});
  values.assign(49, 1);
  both_refuse(invalid_argument, {"weights", "49", "50"}, {sample.numbers, y, values});
  both_refuse(invalid_argument, {"labels", "49", "50"}, {sample.numbers, std::span(y).first(49)});
  EXPECT_TRUE(refuses(invalid_argument, {"offsets", "49", "50"},
                      [&] { glm::fit(context(), sample.numbers, y, {}, {.offsets = values}); }));
  EXPECT_EQ(glm::predict(context(), glm::fit(context(), sample.numbers, y), Matrix<double>(0, 2)),
            Matrix<double>(0, 1));
  EXPECT_EQ(svm::predict(context(), svm::fit(context(), sample.numbers, y), Matrix<double>(0, 2)),
            Matrix<double>(0, 1));
}

TEST(LinearOptions, ThoseThatMakeNoSenseAreNamed) {
  Context context("cpu");
  const LinearSample sample(50, 2);
  const std::vector<double> classes = sample.labels({.family = multinomial});
  const auto glm_names = [&](std::initializer_list<std::string_view> phrases, const glm::Options& options,
                             const glm::FitExtras& extras = {}) {
    return refuses(invalid_argument, phrases,
                   [&] { glm::fit(context, sample.numbers, sample.labels(options), options, extras); });
  };
  EXPECT_TRUE(glm_names({"link", "logit", "poisson"}, {.family = poisson, .link = glm::Link::logit}));
  EXPECT_TRUE(
      glm_names({"link", "probit", "multinomial"}, {.family = multinomial, .link = glm::Link::probit}));
  EXPECT_TRUE(glm_names({"l1", "-1"}, {.l1 = -1}));
  EXPECT_TRUE(glm_names({"l2"}, {.l2 = NAN}));
  EXPECT_TRUE(glm_names({"power", "0.5"}, {.family = tweedie, .power = 0.5}));
  EXPECT_TRUE(glm_names({"folds", "1"}, {.path = 3, .folds = 1}));
  EXPECT_TRUE(glm_names({"folds", "51"}, {.path = 3, .folds = 51}));
  EXPECT_TRUE(glm_names({"offsets", "multinomial"}, {.family = multinomial}, {.offsets = sample.offsets}));
  EXPECT_TRUE(glm_names({"jbo"}, {.categorical = {"jbo"}}));
  const glm::Model other = glm::fit(context, LinearSample(50, 3).numbers, classes);
  EXPECT_TRUE(glm_names({}, {}, {.start = &other}));
  EXPECT_TRUE(refuses(invalid_argument, {"step"}, [&] { glm::at_step(other, 0); }));
  EXPECT_TRUE(refuses(invalid_data, {"2", "3"}, [&] { glm::predict(context, other, sample.numbers); }));

  const auto svm_names = [&](std::initializer_list<std::string_view> phrases, const svm::Options& options) {
    return refuses(invalid_argument, phrases, [&] { svm::fit(context, sample.numbers, classes, options); });
  };
  EXPECT_TRUE(svm_names({"c", "0"}, {.c = 0}));
  EXPECT_TRUE(svm_names({"class_weights", "2", "4"}, {.loss = svm::Loss::hinge, .class_weights = {1, 2}}));
  EXPECT_TRUE(svm_names({"balanced"}, {.loss = svm::Loss::epsilon_insensitive, .balanced = true}));
  EXPECT_TRUE(refuses(invalid_argument, {"probabilit"}, [&] {
    svm::predict(context, svm::fit(context, sample.numbers, classes, {.loss = svm::Loss::hinge}),
                 sample.numbers, svm::Output::probability);
  }));
}

/// Rows 3, 10, 17 and so on lack a number.
LinearSample with_lost_numbers(LinearSample sample) {
  for (Index i = 3; i < sample.rows(); i += 7) sample.numbers(i, i % 2) = NAN;
  return sample;
}

void expect_same_scores(const std::vector<Score>& found, const std::vector<Score>& expected) {
  ASSERT_EQ(found.size(), expected.size());
  for (std::size_t i = 0; i < found.size(); ++i)
    EXPECT_NEAR(found[i].value, expected[i].value, 1e-6) << found[i].name;
}

TEST_P(LinearMissing, DroppedRowsAreAsIfTheyHadNoWeightAndPredictNothing) {
  const LinearSample whole(200, 3, {3});
  LinearSample holed = with_lost_numbers(whole);
  lose_category(holed, 10);
  const std::vector<double> y = whole.labels(svm::Loss::hinge);
  const std::vector<double> kept = vector_of(200, [](Index i) { return i % 7 != 3 && i != 50; });
  std::vector<double> holed_y = y;
  holed_y[50] = NAN;
  for_each_form(whole, [&](const std::string& form, const Features& complete) {
    for_each_form(holed, [&](const std::string& other, const Features& x) {
      if (other != form) return;
      SCOPED_TRACE(form);
      const glm::Model model = glm::fit(context(), x, holed_y, {.missing = Missing::drop});
      const glm::Model expected = glm::fit(context(), complete, y, {}, {.weights = kept});
      for (const auto& measure : glm_measures)
        EXPECT_LT(measure.difference(model, expected), 1e-7) << measure.name;
      EXPECT_THAT(model.report.warnings, Contains(HasSubstr("30")));
      Matrix<double> means = glm::predict(context(), expected, complete);
      for (Index i = 3; i < 200; i += 7) means(i) = NAN;
      EXPECT_LT(scaled_difference(glm::predict(context(), model, x), means), 1e-7);
      expect_same_scores(glm::evaluate(context(), model, {x, holed_y}),
                         glm::evaluate(context(), expected, {complete, y, kept}));

      const svm::Model machine = svm::fit(context(), x, holed_y, {.missing = Missing::drop});
      EXPECT_LT(scaled_difference(machine.objective,
                                  svm::fit(context(), complete, y, {}, {.weights = kept}).objective),
                1e-8);
      EXPECT_EQ(svm::decided_classes(svm::predict(context(), machine, x)).at(3), -1);
      expect_same_scores(svm::evaluate(context(), machine, {x, holed_y}),
                         svm::evaluate(context(), machine, {complete, y, kept}));
    });
  });
}

TEST_P(LinearMissing, LabelsOutOfRangeAreDroppedButSomeRowMustRemain) {
  const LinearSample sample(100, 2);
  std::vector<double> y = sample.labels({.family = gamma});
  const glm::Options options{.family = gamma, .missing = Missing::drop};
  const glm::Model expected = glm::fit(context(), sample.numbers, y, options,
                                       {.weights = vector_of(100, [](Index i) { return i > 0; })});
  y[0] = -1;
  EXPECT_LT(coefficient_difference(glm::fit(context(), sample.numbers, y, options), expected), 1e-7);
  EXPECT_TRUE(refuses(invalid_data, {"row 0"}, [&] {
    glm::fit(context(), sample.numbers, y, {.family = gamma, .missing = Missing::fill});
  }));
  y.assign(100, -1);
  EXPECT_TRUE(refuses(invalid_data, {"row"}, [&] { glm::fit(context(), sample.numbers, y, options); }));
}

TEST_P(LinearMissing, FilledCellsTakeTheTrainingMeanOrTheCommonestCategoryInACopy) {
  LinearSample holed = with_lost_numbers(LinearSample(200, 3, {3}));
  holed.weights[10] = 1;
  LinearSample filled = holed;
  lose_category(holed, 10);
  for (const Index j : {0, 1}) {
    double sum = 0;
    double weight = 0;
    for (Index i = 0; i < 200; ++i) {
      if (std::isnan(holed.numbers(i, j))) continue;
      sum += holed.weights[i] * holed.numbers(i, j);
      weight += holed.weights[i];
    }
    for (Index i = 0; i < 200; ++i)
      filled.numbers(i, j) = std::isnan(holed.numbers(i, j)) ? sum / weight : holed.numbers(i, j);
  }
  const Column& category = holed.categories[0];
  std::vector<std::int32_t> codes(category.codes().begin(), category.codes().end());
  std::array<double, 3> level_weights{};
  for (Index i = 0; i < 200; ++i)
    level_weights.at(std::max(codes[i], 0)) += codes[i] >= 0 ? holed.weights[i] : 0;
  codes[10] = static_cast<std::int32_t>(std::ranges::max_element(level_weights) - level_weights.begin());
  filled.categories[0] = Column::categorical("c0", codes, category.levels());

  const std::vector<double> y = holed.labels(svm::Loss::hinge);
  const auto expect_filled = [&](const Features& x, const Features& complete) {
    SCOPED_TRACE(x.view().index());
    const glm::Model model =
        glm::fit(context(), x, y, {.missing = Missing::fill}, {.weights = holed.weights});
    EXPECT_LT(coefficient_difference(model, glm::fit(context(), complete, y, {}, {.weights = holed.weights})),
              1e-7);
    EXPECT_LT(scaled_difference(glm::predict(context(), model, x), glm::predict(context(), model, complete)),
              1e-12);
    expect_same_scores(glm::evaluate(context(), model, {x, y}),
                       glm::evaluate(context(), model, {complete, y}));
    const svm::Model machine =
        svm::fit(context(), x, y, {.missing = Missing::fill}, {.weights = holed.weights});
    EXPECT_LT(scaled_difference(machine.objective,
                                svm::fit(context(), complete, y, {}, {.weights = holed.weights}).objective),
              1e-8);
    EXPECT_LT(
        scaled_difference(svm::predict(context(), machine, x), svm::predict(context(), machine, complete)),
        1e-12);
  };
  const CsrMatrix<double> sparse = without_zeros(holed.numbers);
  expect_filled(holed.table(), filled.table());
  expect_filled(holed.numbers, filled.numbers);
  expect_filled(sparse, filled.numbers);
  const auto is_missing = [](double value) { return std::isnan(value); };
  EXPECT_EQ(std::ranges::count_if(holed.numbers.values(), is_missing), 29);
  EXPECT_EQ(std::ranges::count_if(sparse.values, is_missing), 29);
}

}  // namespace
}  // namespace lockstep::test
