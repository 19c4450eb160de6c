// GLMs and linear SVMs repeat bit for bit on one backend, and agree across backends.
#include "support/devices.hpp"
#include "support/linear_fits.hpp"
#include "support/process.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(LinearParity);
LOCKSTEP_DEVICE_SUITE(SlowLinearParity);

template <auto Fits>
void expect_agreement(Context& context, const auto& measures) {
  static const auto expected = [] {
    Context reference("cpu:baseline");
    return Fits(reference);
  }();
  const auto found = Fits(context);
  for (std::size_t i = 0; i < found.size(); ++i) {
    SCOPED_TRACE(found[i].name);
    EXPECT_EQ(found[i].model.report.stop_reason, StopReason::converged);
    for (const auto& measure : measures)
      EXPECT_LE(measure.difference(found[i].model, expected[i].model), measure.tolerance) << measure.name;
  }
}

void expect_repeats(const std::string& device, const auto& fits) {
  Context first({.device = device, .threads = 1});
  Context varied({.device = device, .threads = 3, .replay = false});
  const auto expected = fits(first);
  const auto found = fits(varied);
  for (std::size_t i = 0; i < found.size(); ++i) {
    EXPECT_TRUE(to_bytes(found[i].model) == to_bytes(expected[i].model))
        << found[i].name << " differs by " << coefficient_difference(found[i].model, expected[i].model);
  }
}

/// Large enough for sampled rows, blocked products and panels of columns.
template <class Model, class Fit>
std::vector<LinearFit<Model>> large_fits(const Fit& fit) {
  std::vector<LinearFit<Model>> fits;
  for (const LinearSample& sample : {LinearSample(150'001, 9, {5, 40}), LinearSample(3001, 257, {7}),
                                     LinearSample(300, 4500, {7}, 0.02)}) {
    for_each_form(sample, [&](const std::string& form, const Features& x) {
      fits.push_back({std::to_string(sample.rows()) + " rows, " + form, fit(sample, x)});
    });
  }
  return fits;
}

std::vector<LinearFit<glm::Model>> large_glm_fits(Context& context) {
  return large_fits<glm::Model>([&](const LinearSample& sample, const Features& x) {
    const glm::Options options{.family = glm::Family::binomial,
                               .l2 = sample.rows() < sample.numbers.columns() ? 0.01 : 0,
                               .tolerance = 1e-10};
    return glm::fit(context, x, sample.labels(options), options, {.weights = sample.weights});
  });
}

std::vector<LinearFit<svm::Model>> large_svm_fits(Context& context) {
  return large_fits<svm::Model>([&](const LinearSample& sample, const Features& x) {
    return svm::fit(context, x, sample.labels(svm::Loss::hinge), {.c = 0.01}, {.weights = sample.weights});
  });
}

TEST_P(LinearParity, GlmsAgreeWithTheBaseline) { expect_agreement<glm_fits>(context(), glm_measures); }

TEST_P(LinearParity, SvmsAgreeWithTheBaseline) {
  expect_agreement<linear_svm_fits>(context(), linear_svm_measures);
}

TEST_P(LinearParity, GlmsRepeatAtAnyThreadCountAndWithoutReplay) { expect_repeats(GetParam(), glm_fits); }

TEST_P(LinearParity, SvmsRepeatAtAnyThreadCountAndWithoutReplay) {
  expect_repeats(GetParam(), linear_svm_fits);
}

TEST_P(SlowLinearParity, LargeGlmsAgreeWithTheBaselineAndRepeat) {
  expect_agreement<large_glm_fits>(context(), glm_measures);
  expect_repeats(GetParam(), large_glm_fits);
}

TEST_P(SlowLinearParity, LargeSvmsAgreeWithTheBaselineAndRepeat) {
  expect_agreement<large_svm_fits>(context(), linear_svm_measures);
  expect_repeats(GetParam(), large_svm_fits);
}

using LinearParityOnCuda = OnCuda;

TEST_F(LinearParityOnCuda, FitsAgreeOnThePathsForOlderGpus) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  expect_agreement<glm_fits>(gpu, glm_measures);
  expect_agreement<large_glm_fits>(gpu, glm_measures);
  expect_agreement<linear_svm_fits>(gpu, linear_svm_measures);
}

TEST_F(LinearParityOnCuda, DeviceMemoryInAnyLayoutGivesTheCpusFitsAndIsLeftUnchanged) {
  constexpr Index rows = 1021;
  LinearSample sample(rows, 7);
  const std::vector<double> y = sample.labels(svm::Loss::hinge);
  Context owner("cuda");
  const ActiveRuntime runtime(owner, Demand{});
  Arena arena(*runtime);
  const auto on_device = [&](const std::vector<double>& values) {
    return VectorView<double>(arena.upload(values), rows, 1, Memory::device);
  };
  for (const bool holed : {false, true}) {
    if (holed) sample.numbers(7, 2) = NAN;
    const auto by_row = vector_of<float>(rows * 7, [&](Index at) { return sample.numbers.values()[at]; });
    const auto by_column =
        vector_of(rows * 7, [&](Index at) { return sample.numbers(at % rows, at / rows); });
    const CsrMatrix<double> sparse = without_zeros(sample.numbers);
    const auto tall = column_major(arena.upload(by_column), rows, 7, Memory::device);
    const CsrView<double> entries{arena.upload(sparse.offsets),
                                  arena.upload(sparse.indices),
                                  arena.upload(sparse.values),
                                  rows,
                                  7,
                                  Memory::device};
    const Dataset data{row_major(arena.upload(by_row), rows, 7, Memory::device), on_device(y),
                       on_device(sample.weights)};
    const Values offsets = on_device(sample.offsets);
    const auto expect_unchanged = [&] {
      EXPECT_EQ(scaled_difference(runtime->download(tall.data, rows * 7), by_column), 0);
      EXPECT_EQ(
          scaled_difference(runtime->download(entries.values, std::ssize(sparse.values)), sparse.values), 0);
    };
    expect_unchanged();  // which also waits for the uploads
    Context cpu("cpu");
    const glm::Model expected = glm::fit(cpu, sample.numbers, y, {.missing = Missing::fill},
                                         {.weights = sample.weights, .offsets = sample.offsets});
    const svm::Model machine =
        svm::fit(cpu, sample.numbers, y, {.missing = Missing::fill}, {.weights = sample.weights});
    for (const Features& x : {data.x, Features(tall), Features(entries)}) {
      SCOPED_TRACE(x.view().index());
      Context automatic;
      EXPECT_LT(coefficient_difference(glm::fit(automatic, x, data.y, {.missing = Missing::fill},
                                                {.weights = data.weights, .offsets = offsets}),
                                       expected),
                1e-6);
      EXPECT_LT(
          scaled_difference(
              svm::fit(automatic, x, data.y, {.missing = Missing::fill}, {.weights = data.weights}).objective,
              machine.objective),
          1e-7);
      EXPECT_LT(
          scaled_difference(svm::predict(automatic, machine, x), svm::predict(cpu, machine, sample.numbers)),
          1e-7);
      EXPECT_EQ(automatic.device(), "cuda:0");
    }
    expect_unchanged();
  }
}

}  // namespace
}  // namespace lockstep::test
