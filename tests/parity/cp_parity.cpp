// CP fits repeat bit for bit on one backend, and agree across backends.
#include "support/cp_checks.hpp"
#include "support/process.hpp"
#include "support/reference_context.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpParity);

/// A short fit down each path through the library, of a tensor large enough to be shared among threads.
template <class T>
std::vector<std::pair<std::string, cp::Model>> fits_on(Context& context) {
  const Dense x = random_tensor({41, 36, 53});
  const Stored<T> dense(x);
  const Dense counts = Drawn({41, 36, 29}, cp::Loss::poisson, 0.5).x;
  const auto fit = [&](const AnyTensor& tensor, cp::Options options) {
    options.rank = 4;
    options.max_sweeps = 7;
    return cp::fit(context, tensor, options);
  };
  return {
      {"plain", fit(dense, {.line_search = false})},
      {"line search and restarts", fit(dense, {.restarts = 3, .seed = 5})},
      {"order 4", fit(Stored<T>(random_tensor({9, 20, 7, 33}), Layout::column_major), {.ridge = 0.1})},
      {"one long mode", fit(Stored<T>(random_tensor({3001, 5, 6})), {.start = cp::Start::random})},
      {"non-negative", fit(dense, {.nonnegative = true})},
      {"missing", fit(Stored<T>(with_share(x, 0.3, NAN)), {})},
      {"sparse", fit(nonzeros<T>(with_share(x, 0.7, 0)), {.restarts = 2})},
      {"huber", fit(dense, {.loss = cp::Loss::huber, .huber_delta = 0.2})},
      {"poisson", fit(Stored<T>(counts), {.loss = cp::Loss::poisson})},
      {"sparse poisson", fit(nonzeros<T>(counts), {.loss = cp::Loss::poisson})},
  };
}

void expect_agreement(Context& context) {
  Context reference = reference_context();
  const auto found = fits_on<double>(context);
  const auto in_float = fits_on<float>(context);
  const auto expected = fits_on<double>(reference);
  for (std::size_t i = 0; i < found.size(); ++i) {
    SCOPED_TRACE(found[i].first);
    EXPECT_LT(largest_difference(found[i].second, expected[i].second), 1e-7);
    EXPECT_NEAR(in_float[i].second.relative_error, expected[i].second.relative_error, 1e-3);
  }
}

template <class T>
void expect_repeats(const std::string& device) {
  Context first({.device = device, .threads = 1});
  const auto expected = fits_on<T>(first);
  for (const auto& [threads, replay] : {std::pair(2, false), {5, true}}) {
    Context varied({.device = device, .threads = threads, .replay = replay});
    const auto found = fits_on<T>(varied);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_TRUE(to_bytes(found[i].second) == to_bytes(expected[i].second))
          << found[i].first << " differs by " << largest_difference(found[i].second, expected[i].second)
          << " at " << threads << " threads";
    }
  }
}

TEST_P(CpParity, TwoHundredSweepsGiveTheSameModelInDoubleAndTheSameErrorInFloat) {
  Context reference = reference_context();
  const cp::Model expected = long_cp_fit<double>(reference);
  EXPECT_LT(largest_difference(long_cp_fit<double>(context()), expected), cp_model_tolerance_in_double);
  const double error = long_cp_fit<float>(context()).relative_error;
  EXPECT_NEAR(error, long_cp_fit<float>(reference).relative_error, cp_error_tolerance_in_float);
  EXPECT_NEAR(error, expected.relative_error, cp_error_tolerance_in_float);
}

TEST_P(CpParity, EveryKindOfFitAgreesWithTheReferenceBackend) { expect_agreement(context()); }

TEST_F(OnCuda, CpFitsAgreeOnThePathsForOlderGpus) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  expect_agreement(gpu);
}

TEST_P(CpParity, FitsInFloatRepeatAtAnyThreadCountAndWithoutReplay) { expect_repeats<float>(GetParam()); }

TEST_P(CpParity, FitsInDoubleRepeatAtAnyThreadCountAndWithoutReplay) { expect_repeats<double>(GetParam()); }

TEST_P(CpParity, AFitDependsOnItsSeedAndNotOnWhatTheContextDidBefore) {
  const Dense x = random_tensor({13, 9, 17});
  const auto fit = [&](std::uint64_t seed) {
    return cp::fit(context(), x, {.rank = 3, .max_sweeps = 5, .start = cp::Start::random, .seed = seed});
  };
  const cp::Model first = fit(1);
  cp::fit(context(), with_share(scaled(x, 1e30), 0.5, NAN), {.rank = 5, .max_sweeps = 3});
  EXPECT_TRUE(to_bytes(fit(1)) == to_bytes(first));
  EXPECT_NE(fit(2).weights, first.weights);
  EXPECT_NE(fit(1 + (std::uint64_t{1} << 32)).weights, first.weights);
}

}  // namespace
}  // namespace lockstep::test
