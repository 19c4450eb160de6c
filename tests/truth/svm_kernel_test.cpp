// Kernel SVMs against the conditions for an optimum, LIBSVM's results, and the faults that other solvers have
// had. LIBSVM's figures are from scikit-learn's SVC and SVR, with a tolerance of 1e-7.
#include <fstream>
#include <sstream>

#include "io/files.hpp"
#include "support/svm_kernel_naive.hpp"

namespace lockstep::test::svm_kernel {
namespace {

using enum svm::Loss;
using testing::ElementsAre;
using testing::HasSubstr;

LOCKSTEP_DEVICE_SUITE(KernelTruth);
LOCKSTEP_DEVICE_SUITE(SlowKernelTruth);

void expect_optimum(const svm::Model& model, double optimum) {
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_NEAR(model.objective - model.duality_gap, optimum, 1e-6 * optimum);
  EXPECT_GT(model.objective, optimum * (1 - 1e-6));
  EXPECT_LT(model.objective, optimum * (1 + 1e-3));
}

TEST_P(KernelTruth, ReachesLibsvmsObjectives) {
  const Waves data(1300);
  const Matrix<float> floats = data.floats();
  for (const Features& x : {Features(data.x), Features(floats)}) {
    expect_optimum(svm::fit(context(), x, data.signs, {.c = 2, .kernel = rbf, .gamma = 0.3}), 417.9485442);
    expect_optimum(svm::fit(context(), x, data.numbers, {.c = 2, .kernel = rbf, .gamma = 0.3}), 1330.795549);
    expect_optimum(svm::fit(context(), x, data.grades, {.c = 2, .loss = hinge, .kernel = rbf, .gamma = 0.3}),
                   1629.277532);
    expect_optimum(
        svm::fit(context(), x, data.signs, {.c = 0.5, .kernel = polynomial, .gamma = 0.2, .coef0 = 1}),
        96.23319298);
  }
}

TEST_P(KernelTruth, IsOptimalForEveryLossAndForm) {
  const Waves data(200);
  const Matrix<double> spread = data.spread();
  const auto weights = vector_of(200, [](Index i) { return static_cast<double>(i % 4) / 2; });
  const auto check = [&](const Features& x, const Matrix<double>& terms) {
    for (const svm::Loss loss : {hinge, squared_hinge, epsilon_insensitive, squared_epsilon_insensitive}) {
      for (const svm::Kernel kernel : {rbf, polynomial}) {
        SCOPED_TRACE(concat(terms.columns(), " terms, loss ", static_cast<int>(loss), ", kernel ",
                            static_cast<int>(kernel)));
        const auto& y = loss == hinge ? data.grades : loss == squared_hinge ? data.signs : data.numbers;
        const svm::Model model =
            svm::fit(context(), x, y, {.loss = loss, .kernel = kernel, .coef0 = 1, .tolerance = 1e-7},
                     {.weights = weights});
        const Audit audit = expect_optimal(model, terms, y, weights);
        if (loss == hinge) continue;
        EXPECT_LT(farthest(svm::predict(context(), model, x), audit.decisions), 1e-11);
      }
    }
  };
  check(data.x, data.x);
  check(without_zeros(spread), spread);
  check(data.table(), data.one_hot());
}

/// A small budget makes small working sets, so variables are shelved and restored, and kept lines give way.
TEST_P(KernelTruth, IsOptimalOnEveryRowAfterShelving) {
  const Waves data(1500);
  const svm::Options options{.c = 20, .kernel = rbf, .cache_megabytes = 1};
  expect_optimal(svm::fit(context(), data.x, data.numbers, options), data.x, data.numbers);
  expect_optimal(svm::fit(context(), data.floats(), data.signs, {.kernel = rbf}), data.x, data.signs, {},
                 1e-5);
}

TEST_P(KernelTruth, CalibratesAsWellAsLibsvm) {
  const Waves data(1300);
  const Waves fresh(1000, 1300);
  const svm::Options options{.c = 2, .loss = hinge, .kernel = rbf, .gamma = 0.3, .probabilities = true};
  const auto logloss = [&](const std::vector<double>& y, const std::vector<double>& fresh_y) {
    return svm::evaluate(context(), svm::fit(context(), data.x, y, options), {fresh.x, fresh_y}).back().value;
  };
  // LIBSVM's own move by 0.004 with its folds.
  EXPECT_NEAR(logloss(data.signs, fresh.signs), 0.2138, 0.005);
  EXPECT_NEAR(logloss(data.grades, fresh.grades), 0.6334, 0.01);
}

/// This kernel learns noise by heart, and only held-out rows show that it means nothing.
TEST_P(KernelTruth, CalibratesOnRowsThatWereHeldOut) {
  const Waves data(300);
  Random random;
  const auto noise = vector_of(300, [&](Index) { return random.below(2); });
  const svm::Model model =
      svm::fit(context(), data.x, noise, {.c = 10, .kernel = rbf, .gamma = 2, .probabilities = true});
  EXPECT_GT(svm::evaluate(context(), model, {data.x, noise})[0].value, 0.95);
  EXPECT_GT(svm::evaluate(context(), model, {data.x, noise}).back().value, 0.4);
}

TEST_P(KernelTruth, TakesWholeWeightsAsRepeatedRows) {
  const Waves data(150);
  const auto weights = vector_of(150, [](Index i) { return i % 3; });
  std::vector<Index> rows;
  for (Index i = 0; i < 150; ++i) rows.insert(rows.end(), i % 3, i);
  const auto repeated = matrix_of<double>(150, 5, [&](Index i, Index j) { return data.x(rows[i], j); });
  const auto labels = vector_of(150, [&](Index i) { return data.grades[rows[i]]; });
  Matrix<double> x = data.x;
  x(0, 0) = 1e30;  // in a row of no weight
  const svm::Options options{.loss = hinge, .balanced = true, .kernel = rbf, .tolerance = 1e-10};
  const svm::Model weighted = svm::fit(context(), x, data.grades, options, {.weights = weights});
  const svm::Model plain = svm::fit(context(), repeated, labels, options);
  EXPECT_NEAR(weighted.objective, plain.objective, 1e-8 * plain.objective);
  EXPECT_LT(farthest(svm::predict(context(), weighted, data.x), svm::predict(context(), plain, data.x)),
            1e-8);
}

TEST_P(KernelTruth, StaysRightFarFromTheOrigin) {
  const Waves data(200);
  const svm::Options options{.kernel = rbf, .gamma = 0.3, .tolerance = 1e-6};
  const Matrix<double> near = data.spread();
  const auto far =
      matrix_of<double>(200, 91, [&](Index i, Index j) { return near(i, j) + (j == 0 ? 1e9 : 0); });
  const Matrix<double> expected =
      svm::predict(context(), svm::fit(context(), near, data.signs, options), near);
  const CsrMatrix<double> sparse = without_zeros(far);
  for (const Features& x : {Features(far), Features(sparse)})
    EXPECT_LT(farthest(svm::predict(context(), svm::fit(context(), x, data.signs, options), x), expected),
              1e-5);

  const auto floats = matrix_of(200, 5, [&](Index i, Index j) { return data.x(i, j) + 10000; });
  const auto same = matrix_of<double>(200, 5, [&](Index i, Index j) { return floats(i, j); });
  expect_optimal(svm::fit(context(), floats, data.signs, {.kernel = rbf}), same, data.signs, {}, 1e-5);
}

/// Half of the labels lie at each edge of a tube that is far wider than a float could hold beside the
/// tolerance.
TEST_P(KernelTruth, ResolvesSlopesBesideALargeEpsilon) {
  const Waves data(200);
  const auto y = vector_of(200, [&](Index i) { return data.numbers[i] + (i % 2 == 0 ? 1e6 : -1e6); });
  const svm::Model model = svm::fit(context(), data.floats(), y, {.epsilon = 1e6, .kernel = rbf});
  expect_optimal(model, data.x, y, {}, 1e-5);
}

TEST_P(KernelTruth, NamesAnOverflow) {
  const Waves data(60);
  const auto large = matrix_of(60, 5, [&](Index i, Index j) { return data.x(i, j) * (i == 17 ? 100 : 1); });
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"degree 30", "overflows float", "row 17"}, [&] {
    svm::fit(context(), large, data.signs, {.kernel = polynomial, .gamma = 1, .degree = 30});
  }));
  const svm::Model model = svm::fit(context(), data.x, data.signs, {.kernel = polynomial, .degree = 30});
  const auto huge = matrix_of<double>(2, 5, [](Index i, Index) { return i == 1 ? 1e20 : 1; });
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"overflows double", "row 1"},
                      [&] { svm::predict(context(), model, huge); }));
  double out = 0;
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"overflows"}, [&] {
    Predictor(model).predict(huge.row(1), {&out, 1});
  }));
}

/// Overlapping classes, columns in the hundreds, and a large c.
svm::Model fit_hopeless(Context& context, int max_iterations) {
  const Waves data(100);
  const auto x = matrix_of<double>(100, 2, [&](Index i, Index j) { return 100 * data.x(i, j + 3) + 300; });
  return svm::fit(
      context, x, data.signs,
      {.c = 1e4, .kernel = polynomial, .gamma = 1, .degree = 2, .max_iterations = max_iterations});
}

TEST_P(KernelTruth, SaysWhyItStoppedShort) {
  const svm::Model capped = fit_hopeless(context(), 5000);
  EXPECT_EQ(capped.report.stop_reason, StopReason::completed);
  EXPECT_EQ(capped.report.steps, 5000);
  EXPECT_THAT(capped.report.warnings, ElementsAre(HasSubstr("did not converge in 5000 steps")));

  const Waves data(100);
  const svm::Model exact = svm::fit(context(), data.x, data.numbers, {.kernel = rbf, .tolerance = 1e-30});
  EXPECT_EQ(exact.report.stop_reason, StopReason::stalled);
  EXPECT_THAT(exact.report.warnings, ElementsAre(HasSubstr("stalled")));
  EXPECT_LT(Audit(exact, data.x, data.numbers).violation, 1e-12);

  // Distances drown in the rounding of these norms.
  EXPECT_EQ(svm::fit(context(), data.x, data.signs, {.kernel = rbf, .gamma = 1e15}).report.stop_reason,
            StopReason::stalled);
}

TEST_P(KernelTruth, TellsTheTruthOfAModelCutShort) {
  const Waves data(1500);
  for (const int steps : {1, 900, 2500}) {
    const svm::Model model =
        svm::fit(context(), data.x, data.signs,
                 {.c = 50, .kernel = rbf, .cache_megabytes = 1, .max_iterations = steps});
    const Audit audit(model, data.x, data.signs);
    EXPECT_EQ(model.report.stop_reason, StopReason::completed);
    EXPECT_NEAR(model.objective, audit.primal, 1e-10 * audit.primal);
    EXPECT_NEAR(model.duality_gap, audit.primal - audit.dual, 1e-10 * audit.primal);
  }
}

TEST_P(SlowKernelTruth, EndsByItselfWhereStepsAreHopeless) {
  const svm::Model model = fit_hopeless(context(), 0);
  EXPECT_NE(model.report.stop_reason, StopReason::converged);
  EXPECT_EQ(model.report.warnings.size(), 1U);
}

TEST_P(SlowKernelTruth, FitsThreeMillionRowsWithinItsBudget) {
  constexpr Index rows = 3'000'000;
  const auto x =
      matrix_of(rows, 20, [](Index i, Index j) { return (i * (2 * j + 3) + i / 1000 * j) % 1009; });
  const auto y = vector_of(rows, [&](Index i) { return x(i, 0) > 500; });
  Context limited({.device = GetParam(), .memory_limit = Index{1400} << 20});
  const svm::Model model =
      svm::fit(limited, x, y, {.kernel = rbf, .cache_megabytes = 100, .max_iterations = 40});
  EXPECT_EQ(model.report.steps, 40);
  EXPECT_EQ(svm::predict(limited, model, x).rows(), rows);
}

using KernelsOnRealData = WithRealData<testing::Test>;

TEST_F(KernelsOnRealData, HeartScale) {
  std::ifstream file(data / "classic/heart_scale");
  Matrix<double> x(270, 13);
  std::vector<double> y;
  for (std::string line; std::getline(file, line);) {
    std::istringstream cells(line);
    cells >> y.emplace_back();
    char colon = 0;
    for (Index j = 0; cells >> j >> colon;) cells >> x(std::ssize(y) - 1, j - 1);
  }
  Context context;
  const svm::Model model = svm::fit(context, without_zeros(x), y, {.kernel = rbf, .gamma = 1.0 / 13});
  expect_optimum(model, 100.8772916);
  EXPECT_DOUBLE_EQ(svm::evaluate(context, model, {x, y})[0].value, 234.0 / 270);
}

TEST_F(KernelsOnRealData, Letters) {
  std::ifstream file(data / "classic/letter-recognition.data");
  Matrix<double> x(20000, 16);
  std::vector<double> y;
  for (char letter = 0, comma = 0; file >> letter; y.push_back(letter)) {
    for (Index j = 0; j < 16; ++j) file >> comma >> x(std::ssize(y), j);
  }
  const auto held_out = [](bool held) {
    return vector_of(20000, [&](Index i) { return (i % 5 == 4) == held; });
  };
  Context context;
  const svm::Model model = svm::fit(context, x, y, {.c = 10, .loss = hinge, .kernel = rbf, .gamma = 0.02},
                                    {.weights = held_out(false)});
  EXPECT_NEAR(model.objective - model.duality_gap, 26451.2063, 0.03);
  EXPECT_NEAR(svm::evaluate(context, model, {x, y, held_out(true)})[0].value, 0.972, 0.0006);
}

}  // namespace
}  // namespace lockstep::test::svm_kernel
