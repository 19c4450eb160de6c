// What the mixture calls refuse, and how they say so.
#include "support/gmm_checks.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using enum gmm::Covariance;

LOCKSTEP_DEVICE_SUITE(GmmErrors);

gmm::Model good_model() { return separated_mixture(2, 3, full); }
Matrix<double> good_rows(Index rows = 50) { return draw_from(good_model(), rows).rows; }

TEST_P(GmmErrors, AnInfiniteCellIsNamedByEveryCall) {
  const gmm::Model model = good_model();
  for (const double value : {HUGE_VAL, -HUGE_VAL}) {
    Matrix<double> x = good_rows(5000);
    x(4321, 2) = x(4900, 0) = value;
    const Table table = table_of(x);
    const Matrix<float> floats = stored_as<float>(x);
    EXPECT_TRUE(refuses(invalid_data, {"gmm::fit", "row 4321", "x2", "inf"},
                        [&] { gmm::fit(context(), table, {}); }));
    EXPECT_TRUE(refuses(invalid_data, {"gmm::fit_columns", "row 4321", "x2"},
                        [&] { gmm::fit_columns(context(), table, {}); }));
    EXPECT_TRUE(
        refuses(invalid_data, {"gmm::predict", "row 4321"}, [&] { gmm::predict(context(), model, floats); }));
    EXPECT_TRUE(refuses(invalid_data, {"gmm::probabilities", "row 4321"},
                        [&] { gmm::probabilities(context(), model, x); }));
    EXPECT_TRUE(refuses(invalid_data, {"gmm::log_density", "row 4321"},
                        [&] { gmm::log_density(context(), model, x); }));
    EXPECT_TRUE(
        refuses(invalid_data, {"gmm::evaluate", "row 4321"}, [&] { gmm::evaluate(context(), model, x); }));
    std::array<double, 3> out{};
    EXPECT_TRUE(
        refuses(invalid_data, {"Predictor", "inf"}, [&] { Predictor(model).predict(x.row(4321), out); }));
    EXPECT_TRUE(refuses(invalid_data, {"gmm::conditional", "inf"}, [&] {
      gmm::conditional(model, std::array<double, 3>{value, NAN, NAN});
    }));
  }
  EXPECT_TRUE(is_sound(gmm::fit(context(), good_rows(), {.components = 2})));
}

TEST_P(GmmErrors, ATextColumnIsNamedUnlessItIsIgnored) {
  const Table table =
      table_of(good_rows(), {Column::categorical("job", std::vector<std::string>(50, "clerk"))});
  EXPECT_TRUE(refuses(invalid_data, {"job", "clerk"}, [&] { gmm::fit(context(), table, {}); }));
  EXPECT_TRUE(refuses(invalid_data, {"job", "clerk"}, [&] { gmm::fit_columns(context(), table, {}); }));
  EXPECT_EQ(gmm::fit(context(), table, {}, {.ignore = {"job"}}).columns(), 3);
  EXPECT_TRUE(
      refuses(invalid_argument, {"jbo"}, [&] { gmm::fit(context(), table, {}, {.ignore = {"jbo"}}); }));
}

TEST_P(GmmErrors, AColumnWithNoValueIsNamedButOneValueIsEnough) {
  Matrix<double> x = good_rows(20'000);
  for (Index i = 0; i < x.rows(); ++i) x(i, 1) = NAN;
  EXPECT_TRUE(refuses(invalid_data, {"x1", "no value"}, [&] { gmm::fit(context(), table_of(x), {}); }));
  EXPECT_TRUE(
      refuses(invalid_data, {"x1", "no value"}, [&] { gmm::fit_columns(context(), table_of(x), {}); }));
  x(12'345, 1) = 8;
  EXPECT_NEAR(gmm::fit(context(), x, {.covariance = diagonal, .max_iterations = 3}).means(0, 1), 8, 1e-9);
  EXPECT_NEAR(gmm::fit_columns(context(), x, {}).columns.at(1).means(0, 0), 8, 1e-9);
  const std::vector<double> weights = vector_of(x.rows(), [](Index i) { return i != 12'345; });
  EXPECT_TRUE(refuses(invalid_data, {"x1", "weight"},
                      [&] { gmm::fit(context(), table_of(x), {}, {.weights = weights}); }));
}

TEST_P(GmmErrors, NoRowsCannotBeFittedOrEvaluatedButHaveEmptyScores) {
  const Matrix<double> none(0, 3);
  EXPECT_TRUE(refuses(invalid_data, {"no rows"}, [&] { gmm::fit(context(), none, {}); }));
  EXPECT_TRUE(refuses(invalid_data, {"no rows"}, [&] { gmm::fit_columns(context(), none, {}); }));
  EXPECT_TRUE(refuses(invalid_data, {"no row"}, [&] { gmm::evaluate(context(), good_model(), none); }));
  EXPECT_THAT(gmm::predict(context(), good_model(), none), testing::IsEmpty());
  EXPECT_THAT(gmm::log_density(context(), good_model(), none), testing::IsEmpty());
  EXPECT_EQ(gmm::probabilities(context(), good_model(), none), Matrix<double>(0, 2));
  const Matrix<double> blank = matrix_of<double>(4, 3, [](Index, Index) { return NAN; });
  EXPECT_TRUE(refuses(invalid_data, {"no row"}, [&] { gmm::evaluate(context(), good_model(), blank); }));
  EXPECT_THAT(gmm::log_density(context(), good_model(), blank), testing::ElementsAre(0, 0, 0, 0));
}

TEST_P(GmmErrors, BadWeightsAreNamed) {
  const Matrix<double> x = good_rows();
  std::vector<double> weights(50, 1);
  const auto fit = [&] { gmm::fit(context(), x, {}, {.weights = weights}); };
  const auto evaluate = [&] { gmm::evaluate(context(), good_model(), x, weights); };
  for (const double bad : {-1.0, HUGE_VAL, std::nan("")}) {
    weights[17] = bad;
    EXPECT_TRUE(refuses(invalid_data, {"weight", "row 17"}, fit));
    EXPECT_TRUE(refuses(invalid_data, {"weight", "row 17"}, evaluate));
  }
  weights.assign(50, 0);
  EXPECT_TRUE(refuses(invalid_data, {"weight"}, fit));
  EXPECT_TRUE(refuses(invalid_data, {"weight"}, evaluate));
  weights.assign(49, 1);
  EXPECT_TRUE(refuses(invalid_argument, {"weights", "49", "50"}, fit));
  EXPECT_TRUE(refuses(invalid_argument, {"weights", "49", "50"}, evaluate));
}

TEST_P(GmmErrors, TooManyColumnsAreRefusedWithTheLimit) {
  const Matrix<float> wide =
      matrix_of(3, gmm::most_correlated_columns + 1, [](Index i, Index j) { return i * j + i; });
  for (const gmm::Covariance type : {full, tied})
    EXPECT_TRUE(
        refuses(invalid_data, {"1025", "1024"}, [&] { gmm::fit(context(), wide, {.covariance = type}); }));
  EXPECT_EQ(gmm::fit(context(), wide, {.covariance = diagonal}).columns(), 1025);
  EXPECT_EQ(gmm::fit_columns(context(), wide, {}).columns.size(), 1025U);
  const Matrix<float> wider(2, gmm::most_independent_columns + 1);
  EXPECT_TRUE(refuses(invalid_data, {"65537", "65536"},
                      [&] { gmm::fit(context(), wider, {.covariance = diagonal}); }));
}

TEST_P(GmmErrors, BadOptionsAreNamed) {
  const Matrix<double> x = good_rows();
  const std::vector<std::pair<gmm::Options, std::string_view>> cases{
      {{.components = 0}, "components"},
      {{.components = gmm::most_components + 1}, "components"},
      {{.max_iterations = -1}, "max_iterations"},
      {{.tolerance = NAN}, "tolerance"},
      {{.restarts = 0}, "restarts"},
      {{.ridge = -1}, "ridge"},
      {{.components = 2, .min_components = 3}, "min_components"},
      {{.method = gmm::Method::variational, .degrees_of_freedom = 2}, "degrees_of_freedom"}};
  for (const auto& bad : cases)
    EXPECT_TRUE(
        refuses(invalid_argument, {"gmm::fit", bad.second}, [&] { gmm::fit(context(), x, bad.first); }));
}

/// Each with a word of its error.
std::vector<std::pair<gmm::Model, std::string_view>> bad_models() {
  std::vector<std::pair<gmm::Model, std::string_view>> models{{{}, "components"}};
  const auto spoilt = [&](std::string_view word) -> gmm::Model& {
    return models.emplace_back(good_model(), word).first;
  };
  spoilt("weights").weights = {1, -0.5};
  spoilt("weights").weights = {0, 0};
  spoilt("weights").weights = {1, NAN};
  spoilt("means").weights = {1, 1, 1};
  spoilt("mean").means(1, 1) = NAN;
  spoilt("covariances").options.covariance = diagonal;
  spoilt("variance").covariances(1, 4) = 0;
  spoilt("variance").covariances(0, 0) = HUGE_VAL;
  spoilt("symmetric").covariances(1, 1) += 0.1;
  // Each pair of columns is possible, and the three together are not.
  set_covariances(spoilt("positive definite"), [](Index, Index i, Index j) { return i == j ? 1 : -0.9; });
  return models;
}

TEST_P(GmmErrors, ABadModelIsNeitherUsedNorStartedFrom) {
  const Matrix<double> x = good_rows();
  for (const auto& bad : bad_models()) {
    const gmm::Model& model = bad.first;
    const std::vector<std::pair<std::string_view, std::function<void()>>> calls{
        {"gmm::predict", [&] { gmm::predict(context(), model, x); }},
        {"gmm::evaluate", [&] { gmm::evaluate(context(), model, x); }},
        {"gmm::sample", [&] { gmm::sample(context(), model, 3); }},
        {"gmm::conditional",
         [&] {
           gmm::conditional(model, std::array<double, 3>{1, NAN, NAN});
         }},
        {"Predictor", [&] { const Predictor predictor(model); }},
        {"gmm::fit", [&] { gmm::fit(context(), x, {}, {.start = &model}); }}};
    for (const auto& [name, call] : calls) {
      SCOPED_TRACE(testing::Message() << name << ", " << bad.second);
      EXPECT_TRUE(refuses(invalid_argument, {name, bad.second}, call));
    }
  }
}

TEST_P(GmmErrors, ArgumentsThatDoNotSuitTheModelAreRefused) {
  const gmm::Model model = good_model();
  const Matrix<double> narrow = draw_from(separated_mixture(2, 2, full), 50).rows;
  EXPECT_TRUE(
      refuses(invalid_argument, {"2", "3"}, [&] { gmm::fit(context(), narrow, {}, {.start = &model}); }));
  EXPECT_TRUE(refuses(invalid_data, {"2", "3"}, [&] { gmm::predict(context(), model, narrow); }));
  EXPECT_TRUE(refuses(invalid_argument, {"min_components"}, [&] {
    gmm::fit(context(), good_rows(), {.components = 2, .min_components = 1}, {.start = &model});
  }));
  EXPECT_TRUE(refuses(invalid_argument, {"count", "-1"}, [&] { gmm::sample(context(), model, -1); }));
  EXPECT_TRUE(refuses(invalid_argument, {"first", "-1"}, [&] { gmm::sample(context(), model, 1, 0, -1); }));
  EXPECT_TRUE(
      refuses(invalid_argument, {"2 values", "3 columns"}, [&] { gmm::conditional(model, narrow.row(0)); }));
  EXPECT_TRUE(
      refuses(invalid_argument, {"every column"}, [&] { gmm::conditional(model, model.means.row(0)); }));
  std::array<double, 2> too_short{};
  EXPECT_TRUE(refuses(invalid_argument, {"Predictor"},
                      [&] { Predictor(model).predict(model.means.row(0), too_short); }));
}

}  // namespace
}  // namespace lockstep::test
