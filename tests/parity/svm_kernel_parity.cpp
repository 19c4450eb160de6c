// Kernel SVMs, backend against backend and run against run.
#include "support/svm_kernel_naive.hpp"

namespace lockstep::test::svm_kernel {
namespace {

LOCKSTEP_DEVICE_SUITE(KernelParity);
LOCKSTEP_DEVICE_SUITE(KernelTour);

/// Fits stop at different points within their tolerance, so doubles are given a tight one.
constexpr double tight = 1e-8;

void compare(Context& context, const Features& x, const Values& y, const svm::Options& options) {
  Context cpu("cpu:baseline");
  const svm::Model found = svm::fit(context, x, y, options);
  const svm::Model expected = svm::fit(cpu, x, y, options);
  EXPECT_EQ(found.report.stop_reason, StopReason::converged);
  EXPECT_NEAR(found.objective, expected.objective,
              std::max(found.duality_gap, expected.duality_gap) + 1e-6 * expected.objective);
  const svm::Output output = options.probabilities ? svm::Output::probability : svm::Output::decision;
  const Matrix<double> outputs = svm::predict(cpu, expected, x, output);
  EXPECT_LT(farthest(svm::predict(context, expected, x, output), outputs), 1e-10);
  EXPECT_LT(farthest(svm::predict(context, found, x, output), outputs),
            options.tolerance == tight ? 1e-6 : 1e-2);
}

TEST_P(KernelParity, FitsAndPredictionsAgree) {
  const Waves data(1100);
  compare(context(), data.floats(), data.signs, {.kernel = rbf, .probabilities = true});
  compare(context(), data.x, data.numbers, {.kernel = polynomial, .coef0 = 1, .tolerance = tight});
  compare(context(), without_zeros(data.spread()), data.numbers, {.kernel = rbf, .tolerance = tight});
  compare(context(), data.table(), data.grades,
          {.loss = svm::Loss::squared_hinge, .kernel = rbf, .probabilities = true, .tolerance = tight});
}

/// The memory limit leaves a CPU too little to keep its lines, and changes which pairs go together.
TEST_P(KernelParity, ThreadsReplayAndFreeMemoryChangeNoBit) {
  const Waves data(1400);
  const Table table = data.table();
  const Matrix<float> floats = data.floats();
  const auto results = [&](const ContextOptions& options) {
    Context context(options);
    const svm::Model classifier = svm::fit(context, floats, data.grades,
                                           {.loss = svm::Loss::hinge, .kernel = rbf, .probabilities = true});
    const svm::Model regression = svm::fit(context, table, data.numbers, {.c = 3, .kernel = rbf});
    return std::tuple(to_bytes(classifier), to_bytes(regression), svm::predict(context, regression, table));
  };
  const auto expected = results({.device = GetParam(), .threads = 1});
  EXPECT_TRUE(results({.device = GetParam(), .threads = 3, .replay = false}) == expected);
  EXPECT_TRUE(
      results({.device = GetParam(), .threads = 2, .memory_limit = (GetParam() == "cuda" ? 300 : 8) << 20}) ==
      expected);
}

/// Each kernel once, on data small enough for compute-sanitizer's racecheck.
TEST_P(KernelTour, OfKernelMachines) {
  Context unrecorded({.device = GetParam(), .replay = false});
  const Waves data(300);
  const Waves few(40);
  compare(unrecorded, data.x, data.signs, {.c = 0.1, .kernel = rbf, .cache_megabytes = 1});
  compare(unrecorded, few.floats(), few.numbers, {.c = 0.1, .kernel = polynomial});
  compare(unrecorded, few.table(), few.grades,
          {.loss = svm::Loss::hinge, .kernel = rbf, .probabilities = true, .tolerance = tight});
  const Matrix<double> spread = few.spread();
  compare(unrecorded, without_zeros(matrix_of(40, 91, [&](Index i, Index j) { return spread(i, j); })),
          few.signs, {.kernel = rbf});
}

}  // namespace
}  // namespace lockstep::test::svm_kernel
