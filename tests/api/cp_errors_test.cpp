// What the CP calls refuse, and how they say so.
#include "support/cp_checks.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;

LOCKSTEP_DEVICE_SUITE(CpErrors);

const Shape shape{4, 5, 6};

/// Ones, but for the entry (1, 2, 3), which is number 45.
Dense ones_with(double value) {
  return tensor_of(shape, [&](Index n) { return n == 45 ? value : 1; });
}

/// The tensor and the start must outlive it.
std::function<void()> fitting(Context& context, const AnyTensor& x, const cp::Options& options = {},
                              const cp::Model* start = nullptr) {
  return [=, &context] { cp::fit(context, x, options, {.start = start}); };
}

TEST_P(CpErrors, AnInfiniteValueOrAnUnmaskedNanIsNamedByItsIndex) {
  const Dense x = ones_with(-HUGE_VAL);
  for (const Layout layout : both_layouts) {
    EXPECT_TRUE(
        refuses(invalid_data, {"cp::fit", "(1, 2, 3)", "inf"}, fitting(context(), Stored<float>(x, layout))));
  }
  EXPECT_TRUE(refuses(invalid_data, {"entry 45", "inf"}, fitting(context(), nonzeros(x))));
  EXPECT_TRUE(refuses(invalid_data, {"cp::evaluate", "(1, 2, 3)"},
                      [&] { cp::evaluate(context(), random_model(shape, 2, 1), x); }));
  const Dense holed = ones_with(NAN);
  const std::vector<std::uint8_t> mask(holed.values.size(), 1);
  const TensorView<double> unmasked{.data = holed.values.data(), .shape = shape, .mask = mask.data()};
  EXPECT_TRUE(refuses(invalid_data, {"(1, 2, 3)"}, fitting(context(), unmasked)));
  EXPECT_TRUE(refuses(invalid_data, {"entry 45"}, fitting(context(), nonzeros(holed))));
  EXPECT_LT(cp::fit(context(), holed, {}).relative_error, 1e-6);  // and the context still works
}

TEST_P(CpErrors, AValueOutsideALossesDomainIsNamed) {
  using enum cp::Loss;
  for (const cp::Loss loss :
       {poisson, poisson_log, bernoulli, bernoulli_logit, gamma, rayleigh, negative_binomial}) {
    EXPECT_TRUE(
        refuses(invalid_data, {"(1, 2, 3)", "-7"}, fitting(context(), ones_with(-7), {.loss = loss})));
  }
  for (const cp::Loss loss : {bernoulli, bernoulli_logit}) {
    EXPECT_TRUE(
        refuses(invalid_data, {"(1, 2, 3)", "0 and 1"}, fitting(context(), ones_with(2), {.loss = loss})));
  }
  EXPECT_TRUE(refuses(invalid_data, {"entry 45", "-7"},
                      fitting(context(), nonzeros(ones_with(-7)), {.loss = poisson})));
  EXPECT_TRUE(refuses(invalid_argument, {"sparse", "gamma"},
                      fitting(context(), nonzeros(ones_with(1)), {.loss = gamma})));
}

TEST_P(CpErrors, AnIndexOutOfRangeIsNamed) {
  const cp::Model model = random_model(shape, 2, 1);
  const std::vector<MatrixView<double>> factors(model.factors.begin(), model.factors.end());
  for (const std::int32_t index : {5, -1, std::numeric_limits<std::int32_t>::max()}) {
    const Entries x{shape, {0, 0, 0, 3, index, 2}, {1, 1}};
    const std::string text = std::to_string(index);
    EXPECT_TRUE(refuses(invalid_data, {"cp::fit", text}, fitting(context(), x)));
    EXPECT_TRUE(refuses(invalid_data, {"cp::mttkrp", text}, [&] { cp::mttkrp(context(), x, factors, 0); }));
    EXPECT_TRUE(refuses(invalid_data, {"cp::reconstruct", text},
                        [&] { cp::reconstruct(context(), model, x.coordinates); }));
  }
  EXPECT_TRUE(refuses(invalid_argument, {"coordinates"}, [&] {
    cp::reconstruct(context(), model, std::vector{0, 1});
  }));
}

TEST_P(CpErrors, AnOptionOutOfRangeIsNamed) {
  const std::vector<std::pair<std::string, cp::Options>> cases{{"rank", {.rank = 0}},
                                                               {"rank", {.rank = cp::most_rank + 1}},
                                                               {"max_sweeps", {.max_sweeps = -1}},
                                                               {"tolerance", {.tolerance = NAN}},
                                                               {"restarts", {.restarts = 0}},
                                                               {"ridge", {.ridge = -1}},
                                                               {"huber_delta", {.huber_delta = 0}},
                                                               {"fixed_modes", {.fixed_modes = {-1}}}};
  for (const auto& [name, options] : cases) {
    EXPECT_TRUE(refuses(invalid_argument, {"cp::fit", name}, fitting(context(), ones_with(1), options)));
  }
}

TEST_P(CpErrors, ATensorWithNothingToFitIsRefused) {
  const Dense x = ones_with(1);
  for (const Shape& bad : {Shape{}, Shape{120}, Shape{4, 0, 6}, Shape{4, -5, -6},
                           Shape(cp::most_order + 1, 1), Shape(4, Index{1} << 16)}) {
    EXPECT_TRUE(
        refuses(invalid_argument, {"cp::fit"}, fitting(context(), TensorView<double>{x.values.data(), bad})))
        << testing::PrintToString(bad);
  }
  EXPECT_TRUE(refuses(invalid_argument, {"no data"}, fitting(context(), TensorView<double>{nullptr, shape})));
  EXPECT_TRUE(refuses(invalid_argument, {"no data"},
                      fitting(context(), SparseTensorView<double>{nullptr, nullptr, 3, shape})));
  EXPECT_TRUE(refuses(invalid_data, {"missing"}, fitting(context(), with_share(x, 1, NAN))));
  EXPECT_TRUE(refuses(invalid_data, {"zero"}, fitting(context(), scaled(x, 0))));
  EXPECT_TRUE(refuses(invalid_data, {"zero"}, fitting(context(), Entries{shape, {}, {}})));
}

TEST_P(CpErrors, AStartMustSuitTheTensorAndTheOptions) {
  const Dense x = ones_with(2);
  const cp::Model start = random_model(shape, 2, 1);
  std::vector wrong{random_model(shape, 3, 1),
                    random_model({4, 6, 5}, 2, 1),
                    random_model({4, 5}, 2, 1),
                    cp::Model{},
                    start,
                    start,
                    start};
  wrong[4].factors[1](2, 1) = NAN;
  wrong[5].factors[2] = Matrix<double>(6, 1);
  wrong[6].weights[0] = HUGE_VAL;
  EXPECT_TRUE(refuses(invalid_argument, {"negative"},
                      fitting(context(), x, {.rank = 2, .loss = cp::Loss::poisson}, &start)));
  for (const cp::Model& model : wrong) {
    EXPECT_TRUE(refuses(invalid_argument, {"cp::fit"}, fitting(context(), x, {.rank = 2}, &model)));
  }
  EXPECT_TRUE(
      refuses(invalid_argument, {"fixed_modes", "start"}, fitting(context(), x, {.fixed_modes = {0}})));
  EXPECT_TRUE(refuses(invalid_argument, {"fixed_modes", "3"},
                      fitting(context(), x, {.rank = 2, .fixed_modes = {3}}, &start)));
}

TEST_P(CpErrors, FactorsAndModelsMustHaveTheTensorsShape) {
  const Dense x = ones_with(2);
  const cp::Model model = random_model(shape, 2, 1);
  const cp::Model other = random_model({4, 6, 5}, 2, 1);
  const auto multiplying = [&](const std::vector<Matrix<double>>& factors, int mode) {
    return [&, mode] {
      cp::mttkrp(context(), x, std::vector<MatrixView<double>>(factors.begin(), factors.end()), mode);
    };
  };
  EXPECT_TRUE(refuses(invalid_argument, {"mode", "3"}, multiplying(model.factors, 3)));
  EXPECT_TRUE(refuses(invalid_argument, {"mode", "-1"}, multiplying(model.factors, -1)));
  EXPECT_TRUE(refuses(invalid_argument, {"factor"}, multiplying(other.factors, 0)));
  EXPECT_TRUE(refuses(invalid_argument, {"factor"}, multiplying({model.factors[0], model.factors[1]}, 0)));
  EXPECT_TRUE(refuses(invalid_argument, {"factor"},
                      multiplying({model.factors[0], model.factors[1], Matrix<double>(6, 3)}, 0)));
  EXPECT_TRUE(refuses(invalid_argument, {"cp::evaluate"}, [&] { cp::evaluate(context(), other, x); }));
  EXPECT_TRUE(refuses(invalid_argument, {"cp::core_consistency"},
                      [&] { cp::core_consistency(context(), other, x); }));
  EXPECT_TRUE(
      refuses(invalid_argument, {"cp::factor_match_score"}, [&] { cp::factor_match_score(model, other); }));
}

}  // namespace
}  // namespace lockstep::test
