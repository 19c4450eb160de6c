// Bad input gives an error that names the call, the place and the value.
#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using gbdt::Objective;

const gbdt::Options brief{.rounds = 2};

LOCKSTEP_DEVICE_SUITE(BadInput);

TEST_P(BadInput, ALabelThatIsNotFiniteIsNamedByItsFirstRow) {
  const Sample sample(5000);
  for (const Objective objective :
       {Objective::automatic, Objective::squared_error, Objective::binary, Objective::multiclass}) {
    for (const auto& [label, text] :
         {std::pair{missing_value, "NaN"}, {infinite_value, "inf"}, {-infinite_value, "-inf"}}) {
      std::vector<double> y = sample.signs;
      y[4321] = y[4999] = label;
      EXPECT_TRUE(refuses(invalid_data, {"gbdt::fit", "label of row 4321", text},
                          [&] { gbdt::fit(context(), sample.x, y, {.objective = objective}); }));
    }
  }
}

TEST_P(BadInput, LabelsMustSuitTheObjective) {
  Sample sample;
  const auto fit = [&](const Values& y, Objective objective) {
    return [=, this, &sample] { gbdt::fit(context(), sample.x, y, {.objective = objective}); };
  };
  const Column words = Column::categorical("y", vector_of<std::string>(200, [](Index i) {
                                             return i == 9 ? "" : i % 2 == 0 ? "no" : "yes";
                                           }));
  EXPECT_TRUE(refuses(invalid_data, {"row 9", "missing"}, fit(words, Objective::automatic)));
  EXPECT_TRUE(refuses(invalid_data, {"column 'y'", "numeric", "'no'"}, fit(words, Objective::squared_error)));
  EXPECT_TRUE(refuses(invalid_data, {"two classes", "200"}, fit(sample.y, Objective::binary)));
  EXPECT_TRUE(refuses(invalid_data, {"two classes", "'1'"}, fit(std::vector(200, 1.0), Objective::binary)));
  EXPECT_TRUE(refuses(invalid_argument, {"200 rows", "199 labels"},
                      fit(std::vector(199, 1.0), Objective::automatic)));
  EXPECT_TRUE(refuses(invalid_argument, {"200 rows", "0 labels"}, fit({}, Objective::automatic)));
  sample.y[3] = 1e300;
  EXPECT_TRUE(refuses(invalid_data, {"row 3", "1e+300"}, fit(sample.y, Objective::automatic)));
}

TEST_P(BadInput, WeightsMustBeFiniteAndNotNegativeOrAllZero) {
  const Sample sample;
  std::vector<double> weights(200, 1);
  const auto fit = [&] { gbdt::fit(context(), sample.x, sample.y, brief, {.weights = weights}); };
  for (const auto& [weight, text] :
       {std::pair{-0.5, "-0.5"}, {double{missing_value}, "NaN"}, {HUGE_VAL, "inf"}, {1e39, "1e+39"}}) {
    weights[17] = weight;
    EXPECT_TRUE(refuses(invalid_data, {"weight of row 17", text}, fit));
  }
  weights.assign(200, 0);
  EXPECT_TRUE(refuses(invalid_data, {"every weight is 0"}, fit));
  weights.assign(201, 1);
  EXPECT_TRUE(refuses(invalid_argument, {"200 rows", "201 weights"}, fit));
}

TEST_P(BadInput, EmptyDataIsRefused) {
  const Sample sample;
  const std::vector<double> none;
  const Matrix<float> no_rows(0, 3);
  EXPECT_TRUE(refuses(invalid_data, {"no rows"}, [&] { gbdt::fit(context(), no_rows, none); }));
  EXPECT_TRUE(refuses(invalid_data, {"no rows"}, [&] { gbdt::fit(context(), Table(), none); }));
  EXPECT_TRUE(refuses(invalid_data, {"no rows"}, [&] { gbdt::fit(context(), CsrMatrix<float>(), none); }));
  EXPECT_TRUE(refuses(invalid_data, {"no input columns"},
                      [&] { gbdt::fit(context(), Matrix<float>(200, 0), sample.y); }));
  EXPECT_TRUE(refuses(invalid_data, {"no input columns"}, [&] {
    gbdt::fit(context(), sample.x, sample.y, {}, {.ignore = {0, 1, 2}});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"no data"},
                      [&] { gbdt::fit(context(), row_major<float>(nullptr, 200, 3), sample.y); }));
  EXPECT_TRUE(refuses(invalid_data, {"-1 rows"},
                      [&] { gbdt::fit(context(), row_major(sample.x.data(), -1, 3), sample.y); }));
  EXPECT_TRUE(refuses(invalid_data, {"validation set 1", "no rows"}, [&] {
    gbdt::fit(context(), sample.x, sample.y, {}, {.validation = {{no_rows, none}}});
  }));
  const gbdt::Model model = gbdt::fit(context(), sample.x, sample.y, brief);
  EXPECT_TRUE(refuses(invalid_data, {"gbdt::evaluate", "no rows"}, [&] {
    gbdt::evaluate(context(), model, {no_rows, none});
  }));
}

TEST_P(BadInput, AMalformedCsrMatrixIsNamedByItsRow) {
  const std::vector<double> y{1, 2, 3};
  const auto fit = [&](const std::vector<Index>& offsets, const std::vector<std::int32_t>& indices) {
    return [=, this] { gbdt::fit(context(), CsrMatrix<float>{offsets, indices, {1, 1, 1, 1}, 5}, y); };
  };
  EXPECT_NO_THROW(fit({0, 1, 3, 4}, {0, 1, 4, 0})());
  EXPECT_TRUE(refuses(invalid_data, {"row 1", "column 5"}, fit({0, 1, 3, 4}, {0, 1, 5, 0})));
  EXPECT_TRUE(refuses(invalid_data, {"row 2", "column -1"}, fit({0, 1, 3, 4}, {0, 1, 4, -1})));
  EXPECT_TRUE(refuses(invalid_data, {"row 1", "ascend"}, fit({0, 1, 3, 4}, {0, 4, 1, 0})));
  EXPECT_TRUE(refuses(invalid_data, {"row 1", "repeats"}, fit({0, 1, 3, 4}, {0, 1, 1, 0})));
  EXPECT_TRUE(refuses(invalid_data, {"offsets of row 1"}, fit({0, 3, 1, 4}, {0, 1, 2, 3})));
  EXPECT_TRUE(refuses(invalid_data, {"offsets of row 0"}, fit({-1, 1, 3, 4}, {0, 1, 2, 3})));
  EXPECT_TRUE(refuses(invalid_data, {"offsets of row 0"}, fit({0, 99, 3, 4}, {0, 1, 2, 3})));
  EXPECT_TRUE(refuses(invalid_argument, {"last offset is -4"}, fit({0, 1, 3, -4}, {0, 1, 2, 3})));
}

TEST_P(BadInput, AWrongColumnIsNamedWithTheNearestRightOne) {
  const Sample sample;
  const Table table({Column::numeric("distance", sample.y), Column::numeric("late", sample.signs)});
  EXPECT_TRUE(refuses(invalid_argument, {"'distanse'", "did you mean 'distance'"},
                      [&] { gbdt::fit(context(), table, table["late"], {.categorical = {"distanse"}}); }));
  EXPECT_TRUE(refuses(invalid_argument, {"no column 3", "3 columns"},
                      [&] { gbdt::fit(context(), sample.x, sample.y, {}, {.ignore = {3}}); }));
  EXPECT_TRUE(refuses(invalid_argument, {"'a'", "no names"},
                      [&] { gbdt::fit(context(), sample.x, sample.y, {.categorical = {"a"}}); }));

  const gbdt::Model model = gbdt::fit(context(), table, table["late"], brief);
  const auto predict = [&](const Features& x) {
    return [=, this, &model] { gbdt::predict(context(), model, x); };
  };
  EXPECT_TRUE(refuses(invalid_argument, {"gbdt::predict", "no column 'distance'", "'distances'"},
                      predict(Table({Column::numeric("distances", {1})}))));
  EXPECT_TRUE(refuses(invalid_data, {"column 'distance'", "row 1", "'far'"},
                      predict(Table({Column::categorical("distance", {"3", "far"})}))));
  EXPECT_TRUE(refuses(invalid_data, {"3 columns", "reads 1"}, predict(sample.x)));
}

TEST_P(BadInput, AColumnDoesNotStandInForAMissingOneOfAnotherLetterCase) {
  const Sample sample;
  const auto named = [&](const std::string& name) { return Column::numeric(name, sample.y); };
  const Table table({named("t"), named("T"), named("Y"), named("y")});
  const gbdt::Model model = gbdt::fit(context(), table, table["y"], brief);
  EXPECT_TRUE(refuses(invalid_argument, {"no column 'T'"}, [&] {
    gbdt::predict(context(), model, Table({named("t"), named("Y")}));
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"no column 'Y'"}, [&] {
    gbdt::predict(context(), model, Table({named("t"), named("T"), named("y")}));
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"no column 'y'"}, [&] {
    find_target(model.schema, Table({named("t"), named("T"), named("Y")}));
  }));
}

TEST_P(BadInput, TrainingOnRefusesToChangeWhatAnInputIs) {
  const Sample sample;
  const Table table(
      {Column::numeric("id", sample.y), Column::numeric("a", sample.signs), Column::numeric("y", sample.y)});
  const gbdt::Model start = gbdt::fit(context(), table, table["y"], brief, {.ignore = {"id"}});
  EXPECT_NO_THROW(gbdt::fit(context(), table, table["y"], brief, {.ignore = {"id"}, .start = &start}));
  EXPECT_TRUE(refuses(invalid_argument, {"column 'a'", "cannot be the target"},
                      [&] { gbdt::fit(context(), table, table["a"], brief, {.start = &start}); }));
  EXPECT_TRUE(refuses(invalid_argument, {"column 'a'", "cannot be ignored"}, [&] {
    gbdt::fit(context(), table, table["y"], brief, {.ignore = {"a"}, .start = &start});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"'categorical' differs"}, [&] {
    gbdt::fit(context(), table, table["y"], {.categorical = {"a"}}, {.start = &start});
  }));
}

TEST_P(BadInput, ValidationAndEvaluationCheckTheirLabelsAndMetrics) {
  const Sample sample;
  std::vector<double> third = sample.signs;
  third[5] = 2;
  EXPECT_TRUE(refuses(invalid_data, {"validation set 2", "row 5", "classes"}, [&] {
    gbdt::fit(context(), sample.x, sample.signs, brief,
              {.validation = {{sample.x, sample.signs}, {sample.x, third}}});
  }));
  const std::vector<double> zeros(200);
  EXPECT_TRUE(refuses(invalid_data, {"AUC", "one class"}, [&] {
    gbdt::fit(context(), sample.x, sample.signs, {.metrics = {"auc"}, .early_stopping = 3},
              {.validation = {{sample.x, zeros}}});
  }));
  const gbdt::Model model = gbdt::fit(context(), sample.x, sample.y, brief);
  EXPECT_TRUE(refuses(invalid_data, {"auc", "0 and 1", "row 5"}, [&] {
    gbdt::evaluate(context(), model, {sample.x, third}, {"auc"});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"did you mean 'rmse'"}, [&] {
    gbdt::evaluate(context(), model, {sample.x, sample.y}, {"mse"});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"objective"}, [&] {
    gbdt::fit(context(), sample.x, sample.signs, {.objective = Objective::binary}, {.start = &model});
  }));
  EXPECT_TRUE(
      refuses(invalid_argument, {"not been fitted"}, [&] { gbdt::predict(context(), {}, sample.x); }));
}

TEST_P(BadInput, PassingTheMemoryLimitGivesTheBytesAndLeavesTheContextUsable) {
  const Sample large(100'000);
  const Sample small;
  const gbdt::Model expected = gbdt::fit(context(), small.x, small.y, brief);
  Context limited({.device = GetParam(), .memory_limit = 3'000'000});
  for (int attempt = 0; attempt < 3; ++attempt) {
    EXPECT_THAT(error_of(out_of_memory, [&] { gbdt::fit(limited, large.x, large.y, brief); }),
                testing::ContainsRegex("needs at least [0-9]{7,} bytes .* 3000000 are free"));
    EXPECT_TRUE(same_bytes(gbdt::fit(limited, small.x, small.y, brief), expected));
  }
  EXPECT_LE(limited.peak_memory(), 3'000'000);
}

TEST(BadOptions, AreRefusedWithTheirValueAndRange) {
  const Sample sample;
  Context context("cpu");
  const auto fit = [&](const gbdt::Options& options) {
    return [&, options] { gbdt::fit(context, sample.x, sample.y, options); };
  };
  EXPECT_TRUE(refuses(invalid_argument, {"'rounds' is '0'", "from 1"}, fit({.rounds = 0})));
  EXPECT_TRUE(refuses(invalid_argument, {"'learning_rate' is '0'", "above 0"}, fit({.learning_rate = 0})));
  EXPECT_TRUE(refuses(invalid_argument, {"'l2' is 'nan'"}, fit({.l2 = missing_value})));
  EXPECT_TRUE(refuses(invalid_argument, {"'row_fraction' is '1.5'"}, fit({.row_fraction = 1.5})));
  EXPECT_TRUE(refuses(invalid_argument, {"'max_leaves' is 1"}, fit({.max_leaves = 1})));
  EXPECT_TRUE(
      refuses(invalid_argument, {"'objective' is '9'"}, fit({.objective = static_cast<Objective>(9)})));
  EXPECT_TRUE(refuses(invalid_argument, {"early_stopping", "validation"}, fit({.early_stopping = 5})));
}

TEST(BadOptions, InTextSuggestTheNearest) {
  gbdt::Options options;
  const auto set = [&](const char* name, const char* text) {
    return [=, &options] { set_option(options.fields(), name, text); };
  };
  EXPECT_TRUE(refuses(invalid_argument, {"no option 'max_leafs'", "did you mean 'max_leaves'"},
                      set("max_leafs", "3")));
  EXPECT_TRUE(refuses(invalid_argument, {"did you mean 'binary'"}, set("objective", "binery")));
  for (const char* text : {"", "1.5", "ten", "10 ", "99999999999"})
    EXPECT_TRUE(refuses(invalid_argument, {"'rounds'", "an integer"}, set("rounds", text)));
  EXPECT_TRUE(refuses(invalid_argument, {"'seed' is '-1'"}, set("seed", "-1")));
  EXPECT_THAT(error_of(invalid_argument, set("zzzzzzzz", "1")),
              testing::Not(testing::HasSubstr("did you mean")));
}

TEST(BadOptions, OfAContextOrATableAreRefused) {
  EXPECT_TRUE(refuses(invalid_argument, {"'gpu'", "cuda:N"}, [] { const Context context("gpu"); }));
  EXPECT_TRUE(refuses(invalid_argument, {"threads is -1"}, [] { const Context context({.threads = -1}); }));
  EXPECT_TRUE(refuses(backend_unavailable, {"'cuda:999'"}, [] { const Context context("cuda:999"); }));
  EXPECT_TRUE(refuses(invalid_data, {"two columns", "'a'"}, [] {
    const Table table({Column::numeric("a", {1}), Column::numeric("a", {2})});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"'b' has 2 rows"}, [] {
    const Table table({Column::numeric("a", {1}), Column::numeric("b", {2, 3})});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"code 2"}, [] { Column::categorical("a", {0, 2}, {"x", "y"}); }));
}

TEST(BadOptions, DataInGpuMemoryIsNotReadByTheCpu) {
  const Sample sample;
  Context context("cpu");
  EXPECT_TRUE(refuses(invalid_argument, {"GPU memory", "cpu"}, [&] {
    gbdt::fit(context, row_major(sample.x.data(), 200, 3, Memory::device), sample.y);
  }));
}

}  // namespace
}  // namespace lockstep::test
