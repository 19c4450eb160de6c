// However the same rows are laid out, named or coded, they mean the same.
#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

using gbdt::Objective;
using testing::ElementsAre;
using Texts = std::vector<std::string>;

const gbdt::Options brief{.rounds = 3, .min_leaf_rows = 2};

// NOLINTBEGIN(readability-identifier-naming): these are Eigen's names.
struct LikeEigen {
  MatrixView<float> view;

  [[nodiscard]] const float* data() const { return view.data; }
  [[nodiscard]] Index rows() const { return view.rows; }
  [[nodiscard]] Index cols() const { return view.columns; }
  [[nodiscard]] Index rowStride() const { return view.row_stride; }
  [[nodiscard]] Index colStride() const { return view.column_stride; }
};
// NOLINTEND(readability-identifier-naming)

template <std::size_t Rank>
struct LikeMdspan {
  const float* first;
  std::array<std::size_t, Rank> extents;
  std::array<std::size_t, Rank> strides;

  static constexpr std::size_t rank() { return Rank; }
  [[nodiscard]] const float* data_handle() const { return first; }
  [[nodiscard]] std::size_t extent(std::size_t i) const { return extents[i]; }
  [[nodiscard]] std::size_t stride(std::size_t i) const { return strides[i]; }
};

Column column_of(const std::string& name, const Matrix<float>& x, Index j) {
  return Column::numeric(name, vector_of(x.rows(), [&](Index i) { return x(i, j); }));
}

LOCKSTEP_DEVICE_SUITE(Views);

TEST_P(Views, OfAnyLayoutGiveTheSameModelAndPredictions) {
  constexpr Index rows = 211;
  const Sample sample(rows);
  const gbdt::Model expected = gbdt::fit(context(), sample.x, sample.y, brief);
  const Matrix<double> predicted = gbdt::predict(context(), expected, sample.x);
  const auto transposed = matrix_of(3, rows, [&](Index j, Index i) { return sample.x(i, j); });
  const auto spaced =
      matrix_of(rows, 7, [&](Index i, Index j) { return j % 2 == 1 ? sample.x(i, j / 2) : 99; });
  const auto padded = matrix_of(rows, 5, [&](Index i, Index j) { return j < 3 ? sample.x(i, j) : 99; });
  const auto reversed = matrix_of(rows, 3, [&](Index i, Index j) { return sample.x(rows - 1 - i, 2 - j); });
  const auto doubles = matrix_of<double>(rows, 3, [&](Index i, Index j) { return sample.x(i, j); });
  const CsrMatrix<double> sparse = without_zeros(doubles);
  const Table table({column_of("", sample.x, 0), column_of("", sample.x, 1), column_of("", sample.x, 2)});
  const std::vector<Features> forms{column_major(transposed.data(), rows, 3),
                                    MatrixView<float>(&spaced(0, 1), rows, 3, 7, 2),
                                    MatrixView<float>(padded.data(), rows, 3, 5, 1),
                                    MatrixView<float>(&reversed(rows - 1, 2), rows, 3, -3, -1),
                                    doubles,
                                    sparse,
                                    table,
                                    LikeEigen{column_major(transposed.data(), rows, 3)},
                                    LikeMdspan<2>{&spaced(0, 1), {rows, 3}, {7, 2}}};
  for (std::size_t form = 0; form < forms.size(); ++form) {
    EXPECT_TRUE(same_bytes(gbdt::fit(context(), forms[form], sample.y, brief), expected)) << "form " << form;
    EXPECT_TRUE(gbdt::predict(context(), expected, forms[form]) == predicted) << "form " << form;
  }
}

TEST_P(Views, DenseOrSparseGiveTheSameWarningOfConstantColumns) {
  const Sample sample;
  const auto x =
      matrix_of(200, 3, [&](Index i, Index j) { return j == 2 ? sample.x(i, 0) : static_cast<float>(j); });
  const gbdt::Model dense = gbdt::fit(context(), x, sample.y, brief);
  EXPECT_THAT(dense.report.warnings, ElementsAre(testing::HasSubstr("column 1 has a single value")));
  EXPECT_TRUE(same_bytes(gbdt::fit(context(), without_zeros(x), sample.y, brief), dense));
}

TEST_P(Views, OfLabelsAndWeightsMayBeOfAnyTypeAndStride) {
  const Sample sample;
  const auto whole = vector_of<std::int32_t>(200, [&](Index i) { return std::abs(3 * sample.y[i]); });
  const auto fit = [&](const Values& values) {
    return gbdt::fit(context(), sample.x, values, brief, {.weights = values});
  };
  const auto pairs = matrix_of(200, 2, [&](Index i, Index j) { return whole[i] + j; });
  const gbdt::Model expected = fit(whole);
  EXPECT_TRUE(same_bytes(fit(std::vector<double>(whole.begin(), whole.end())), expected));
  EXPECT_TRUE(same_bytes(fit(VectorView<float>(pairs.data(), 200, 2)), expected));
  EXPECT_TRUE(same_bytes(fit(LikeMdspan<1>{pairs.data(), {200}, {2}}), expected));
  EXPECT_TRUE(same_bytes(fit(column_of("", pairs, 0)), expected));
}

TEST_P(Views, OfDoublesKeepWhatAFloatWouldLose) {
  const auto x = matrix_of<double>(40, 1, [](Index i, Index) { return 1.7e9 + static_cast<double>(i); });
  const auto y = vector_of(40, [](Index i) { return i >= 13; });
  EXPECT_EQ(gbdt::evaluate(context(), gbdt::fit(context(), x, y, brief), {x, y}, {"auc"})[0].value, 1);
}

LOCKSTEP_DEVICE_SUITE(Columns);

TEST_P(Columns, MatchByNameInAnyOrderOrCaseOrElseByPosition) {
  const Sample sample;
  const auto input = [&](const std::string& name, Index j) { return column_of(name, sample.x, j); };
  const auto other = [&](const std::string& name) { return Column::numeric(name, sample.y); };
  const Table table({input("Größe", 0), other("y"), input("b", 1), other("id"), input("c", 2)});
  const gbdt::Model model = gbdt::fit(context(), table, table["y"], brief, {.ignore = {"id"}});
  const Matrix<double> expected =
      gbdt::predict(context(), gbdt::fit(context(), sample.x, sample.y, brief), sample.x);
  const std::vector<Table> tables{table,
                                  Table({input("c", 2), other("extra"), input("b", 1), input("Größe", 0)}),
                                  Table({input("B", 1), input("C", 2), input("GRÖSSE", 0)}),
                                  Table({other("B"), input("b", 1), input("c", 2), input("Größe", 0)}),
                                  Table({input("", 0), other(""), input("", 1), other(""), input("", 2)}),
                                  Table({input("", 0), input("", 1), other(""), input("", 2)})};
  for (std::size_t i = 0; i < tables.size(); ++i)
    EXPECT_TRUE(gbdt::predict(context(), model, tables[i]) == expected) << "table " << i;
  EXPECT_TRUE(gbdt::predict(context(), model, sample.x) == expected);
  EXPECT_EQ(&find_target(model.schema, tables[4]), &tables[4].columns()[1]);
}

TEST_P(Columns, GivenAsTheTargetOrTheWeightsAreNotInputs) {
  const Sample sample;
  const Table table({Column::numeric("w", std::vector(200, 2.0)), column_of("a", sample.x, 0),
                     Column::numeric("y", sample.y)});
  const Column copy = table["y"];
  const gbdt::Model model = gbdt::fit(context(), table, copy, brief, {.weights = table["w"]});
  EXPECT_THAT(model.schema.inputs, ElementsAre(Field{"a", 1, false, {}}));
}

TEST_P(Columns, ViewedAsTheTargetOrTheWeightsAreNotInputs) {
  const Sample sample;
  const Table table({Column::numeric("w", std::vector(200, 2.0)), column_of("a", sample.x, 0),
                     Column::numeric("y", sample.y)});
  const gbdt::Model model =
      gbdt::fit(context(), table, table["y"].numbers(), brief, {.weights = table["w"].numbers()});
  EXPECT_THAT(model.schema.inputs, ElementsAre(Field{"a", 1, false, {}}));
  EXPECT_EQ(&find_target(model.schema, table), &table["y"]);

  const Table coded(
      {Column::categorical("y", vector_of<std::int32_t>(200, [](Index i) { return i % 2; }), {"no", "yes"}),
       column_of("a", sample.x, 0)});
  EXPECT_EQ(gbdt::fit(context(), coded, coded["y"].codes(), brief).schema.inputs, model.schema.inputs);
}

TEST_P(Columns, AndCellsMayBeGivenAsIntegersOfAnyWidth) {
  const Sample sample;
  const Index first = 0;
  const std::size_t third = 2;
  const gbdt::Model model =
      gbdt::fit(context(), sample.x, sample.y, {.rounds = 1, .categorical = {first}}, {.ignore = {third}});
  EXPECT_THAT(model.options.categorical, ElementsAre(ColumnId(0)));
  std::array<double, 1> found{};
  std::array<double, 1> expected{};
  Predictor(model).predict(std::array<Cell, 2>{first, third}, found);
  Predictor(model).predict(std::array{0.0, 2.0}, expected);
  EXPECT_EQ(found, expected);
}

TEST_P(Columns, ThatACsrMatrixStopsShortOfAreZero) {
  Sample sample;
  const gbdt::Model model = gbdt::fit(context(), sample.x, sample.y, brief);
  for (Index i = 0; i < 200; ++i) sample.x(i, 2) = 0;
  CsrMatrix<float> narrow = without_zeros(sample.x);
  narrow.columns = 2;
  EXPECT_TRUE(gbdt::predict(context(), model, narrow) == gbdt::predict(context(), model, sample.x));
}

TEST_P(Columns, OfACsrMatrixMayLeaveOutTheIgnoredOnes) {
  const Sample sample;
  const gbdt::Model model = gbdt::fit(context(), sample.x, sample.y, brief, {.ignore = {0}});
  const auto inputs = matrix_of(200, 2, [&](Index i, Index j) { return sample.x(i, j + 1); });
  EXPECT_TRUE(gbdt::predict(context(), model, without_zeros(inputs)) ==
              gbdt::predict(context(), model, inputs));
}

LOCKSTEP_DEVICE_SUITE(Categories);

/// Predicts i for levels[i], and levels.size() for a missing value.
gbdt::Model counting_model(Context& context, Texts levels) {
  levels.emplace_back();
  const Table table({Column::categorical(
      "kind", vector_of<std::string>(80, [&](Index i) { return levels[i % levels.size()]; }))});
  return gbdt::fit(context, table, vector_of(80, [&](Index i) { return i % levels.size(); }),
                   {.rounds = 1, .learning_rate = 1, .min_leaf_rows = 1});
}

std::vector<long> counts(Context& context, const gbdt::Model& model, const Column& column) {
  const Matrix<double> found =
      gbdt::predict(context, from_bytes<gbdt::Model>(to_bytes(model)), Table({column}));
  return vector_of<long>(found.rows(), [&](Index i) { return std::lround(found(i)); });
}

TEST_P(Categories, MatchByValueWhateverTheirCodes) {
  const gbdt::Model model = counting_model(context(), {"b", "c", "a"});
  EXPECT_THAT(model.schema.inputs[0].levels, ElementsAre("a", "b", "c"));
  EXPECT_THAT(counts(context(), model, Column::categorical("kind", {0, 1, 0}, {"c", "a"})),
              ElementsAre(1, 2, 1));
  EXPECT_THAT(counts(context(), model, Column::text("kind", {"a", "b"})), ElementsAre(2, 0));
}

TEST_P(Categories, ThatWereNeverSeenAreMissing) {
  const gbdt::Model model = counting_model(context(), {"a", "b", "c"});
  EXPECT_THAT(counts(context(), model, Column::categorical("kind", {0, -1, 1, 2}, {"z", "A", "b"})),
              ElementsAre(3, 3, 3, 1));
  EXPECT_THAT(counts(context(), model, Column::numeric("kind", {-1, 0, missing_value})),
              ElementsAre(3, 3, 3));
}

TEST_P(Categories, ThatAreNumbersMatchAsNumbersOrAsText) {
  const gbdt::Model model = counting_model(context(), {"10", "-1", "0"});
  EXPECT_THAT(model.schema.inputs[0].levels, ElementsAre("-1", "0", "10"));
  EXPECT_THAT(counts(context(), model, Column::numeric("kind", {10, -1, -0.0, 0.5, 1e30})),
              ElementsAre(0, 1, 2, 3, 3));
  EXPECT_THAT(counts(context(), model, Column::categorical("kind", {"10.0", "-1", "1e1", "10x"})),
              ElementsAre(0, 1, 0, 3));
}

TEST_P(Categories, ThatAreLongIdentifiersStayApart) {
  const gbdt::Model model = counting_model(context(), {"9007199254740992", "9007199254740993", "007"});
  EXPECT_THAT(
      counts(context(), model,
             Column::categorical("kind", {"9007199254740993", "9007199254740992", "9007199254740994"})),
      ElementsAre(1, 0, 3));
}

TEST_P(Categories, ThatAreNewWhenTrainingOnAreLearnedAndLeaveTheOldTreesAlone) {
  const gbdt::Model start = counting_model(context(), {"b", "d", "f"});
  const Texts all{"b", "d", "f", "", "a", "e"};
  const Column each = Column::categorical("kind", all);
  const Table table(
      {Column::categorical("kind", vector_of<std::string>(60, [&](Index i) { return all[i % 6]; }))});
  gbdt::Model model = gbdt::fit(
      context(), table, vector_of(60, [](Index i) { return i % 6; }),
      {.rounds = 1, .learning_rate = 1, .min_leaf_rows = 1, .category_l2 = 0, .min_category_rows = 1},
      {.start = &start});
  EXPECT_THAT(counts(context(), model, each), ElementsAre(0, 1, 2, 3, 4, 5));
  model.trees.pop_back();
  EXPECT_THAT(counts(context(), model, each), ElementsAre(0, 1, 2, 3, 3, 3));
}

LOCKSTEP_DEVICE_SUITE(AutomaticObjective);

TEST_P(AutomaticObjective, ClassifiesTextAndTwoValuesAndRegressesOnOtherNumbers) {
  const auto x = matrix_of(60, 1, [](Index i, Index) { return i % 3; });
  const auto fit = [&](const Column& three, Objective objective = Objective::automatic) {
    return gbdt::fit(context(), x, three.take(vector_of<Index>(60, [](Index i) { return i % 3; })),
                     {.objective = objective, .rounds = 9, .learning_rate = 0.5});
  };
  const auto classes = [&](const gbdt::Model& model) {
    const auto likeliest = gbdt::likeliest_classes(gbdt::predict(context(), model, x));
    return vector_of<std::string>(3, [&](Index i) { return model.schema.target.levels.at(likeliest[i]); });
  };
  const gbdt::Model two = fit(Column::numeric("", {10, -1, 10}));
  EXPECT_EQ(two.options.objective, Objective::binary);
  EXPECT_GT(gbdt::predict(context(), two, x)(0), 0.9) << "the greater label is the positive one";
  EXPECT_THAT(classes(two), ElementsAre("10", "-1", "10"));
  EXPECT_THAT(fit(Column::categorical("", {"10", "9", "9"})).schema.target.levels, ElementsAre("9", "10"));
  EXPECT_THAT(classes(fit(Column::categorical("", {"owl", "cat", "dog"}))), ElementsAre("owl", "cat", "dog"));
  EXPECT_THAT(classes(fit(Column::numeric("", {7, 2.5, -3}), Objective::multiclass)),
              ElementsAre("7", "2.5", "-3"));
  EXPECT_EQ(fit(Column::numeric("", {0, 1, 2})).options.objective, Objective::squared_error);
  EXPECT_EQ(fit(Column::numeric("", {4, 4, 4})).base_scores, std::vector{4.0});
  EXPECT_FALSE(fit(Column::numeric("", {0, 1, 0}), Objective::squared_error).schema.target.categorical);
}

}  // namespace
}  // namespace lockstep::test
