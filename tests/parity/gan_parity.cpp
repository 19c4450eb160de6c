// The GAN's hand-derived gradients, and its agreement across backends.
#include "gan/contest.hpp"
#include "gan/encoding.hpp"
#include "support/devices.hpp"
#include "support/gan_samples.hpp"
#include "support/gru_samples.hpp"
#include "support/reference_context.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(GanGradient);
LOCKSTEP_DEVICE_SUITE(GanParity);
using GanParityOnCuda = OnCuda;

/// A step's losses and gradient at any weights.
template <class T>
class Step {
 public:
  Step(Runtime& runtime, const gan::Model& model, const Table& table, bool relaxed)
      : layout(model),
        weights(layout.pack<T>(model)),
        runtime_(runtime),
        arena_(runtime),
        tokens_(gan::encode(model, table, 1)),
        hints_{{}, 4, {5, tokens_(5), 9, tokens_(9)}},
        uploaded_(arena_.upload(weights)),
        contest_(runtime, model, layout, uploaded_,
                 {arena_.keep(runtime.upload(tokens_.data(), table.rows() * layout.columns())), table.rows(),
                  hints_},
                 arena_.upload(std::vector<Index>{3}), relaxed) {}

  gan::Losses losses(Index moved = 0, double by = 0) {
    std::vector<T> values = weights;
    values[moved] += by;
    runtime_.copy_in(uploaded_, values.data(), layout.size * Index{sizeof(T)});
    contest_.run();
    return contest_.losses();
  }

  std::vector<double> gradient() {
    losses();
    const std::vector<T> found = runtime_.download(contest_.gradient(), layout.size);
    return {found.begin(), found.end()};
  }

  gan::Layout layout;
  std::vector<T> weights;

 private:
  Runtime& runtime_;
  Arena arena_;
  gan::Tokens tokens_;
  gan::Hints hints_;
  T* uploaded_;
  gan::Contest<T> contest_;
};

void expect_finite_differences(Runtime& runtime, int extra_columns, double penalty, double pairwise,
                               Index spacing) {
  Context reference = reference_context();
  const Table table = linked_table(300, extra_columns);
  gan::Model model = gan::fit(reference, table, small_gan(Precision::float64, 5));
  model.options.penalty = penalty;
  model.options.pairwise = pairwise;
  Step<double> step(runtime, model, table, true);
  const std::vector<double> gradient = step.gradient();
  const auto check = [&](const nn::Dense& layer, bool of_critic) {
    constexpr double nudge = 1e-7;
    std::vector<double> found;
    std::vector<double> expected;
    const Index size = layer.bias + layer.outputs - layer.weights;
    for (Index i = layer.weights; i < layer.weights + size; i += size < 300 ? 1 : spacing) {
      if (step.weights[i] == 0) {  // padding, or a bias that the critic lacks
        EXPECT_EQ(gradient[i], 0) << i;
        continue;
      }
      const auto loss = [&](double by) {
        const gan::Losses losses = step.losses(i, by);
        return of_critic ? losses.critic + losses.penalty : losses.generator + losses.pairs;
      };
      found.push_back(gradient[i]);
      expected.push_back((loss(nudge) - loss(-nudge)) / (2 * nudge));
    }
    EXPECT_GT(found.size(), 8);
    EXPECT_LT(error_in_norm(found, expected), 1e-4)
        << "the layer at " << layer.weights << ", penalty " << penalty;
  };
  for (const nn::Dense& layer : step.layout.generator) check(layer, false);
  for (const nn::Dense& layer : step.layout.critic) check(layer, true);
}

TEST_P(GanGradient, MatchesFiniteDifferencesWithAndWithoutEachTerm) {
  expect_finite_differences(runtime(), 0, 0, 0, 7);
  expect_finite_differences(runtime(), 0, 100, 100, 7);
}

LOCKSTEP_DEVICE_SUITE(SlowGanGradient);

TEST_P(SlowGanGradient, MatchesFiniteDifferencesWhereThePairsTakeWindows) {
  expect_finite_differences(runtime(), 21, 1, 3000, 29);
}

TEST_P(GanParity, AStepsGradientIsTheReferenceBackendsAtEachPrecision) {
  Context reference = reference_context();
  for (const int extra_columns : {2, 21}) {
    const Table table = linked_table(600, extra_columns);
    gan::Model model = gan::fit(reference, table, small_gan(Precision::float64, 2));
    const ActiveRuntime exact(reference, {});
    const std::vector<double> expected = Step<double>(*exact, model, table, true).gradient();
    EXPECT_LT(error_in_norm(Step<double>(runtime(), model, table, true).gradient(), expected), 1e-12);
    model.options.precision = Precision::float32;
    EXPECT_LT(error_in_norm(Step<float>(runtime(), model, table, true).gradient(), expected), 1e-5);
    // Rounding moves a few units across their kinks.
    model.options.precision = Precision::fast;
    EXPECT_LT(error_in_norm(Step<float>(runtime(), model, table, true).gradient(), expected),
              runtime().traits().is_gpu ? 5e-2 : 1e-5);
  }
}

TEST_P(GanParity, TheFirstStepsAreTheReferenceBackends) {
  Context reference = reference_context();
  for (const auto& [precision, tolerance] : {std::pair{Precision::float64, gan_tolerance_in_double},
                                             {Precision::float32, gan_tolerance_in_float}}) {
    EXPECT_LT(error_in_norm(early_gan_change(context(), precision), early_gan_change(reference, precision)),
              tolerance);
  }
}

TEST_P(GanParity, ASeedRepeatsBitForBitWithAnyThreadsAndWithoutReplay) {
  const Table table = linked_table(600, 2);
  gan::Options options = small_gan(Precision::fast, 12);
  options.batch = 600;
  const auto bytes_on = [&](int threads, bool replay) {
    Context own({.device = GetParam(), .threads = threads, .replay = replay});
    return to_bytes(gan::fit(own, table, options));
  };
  const std::vector<std::byte> first = bytes_on(1, true);
  EXPECT_EQ(bytes_on(3, true), first);
  EXPECT_EQ(bytes_on(2, false), first);
}

TEST_P(GanParity, AModelFromHereSamplesTheSameRowsOnTheReferenceBackend) {
  Context reference = reference_context();
  const auto model = from_bytes<gan::Model>(
      to_bytes(gan::fit(context(), linked_table(600), small_gan(Precision::fast, 30))));
  constexpr Index rows = 1000;
  for (const gan::Request& request :
       {gan::Request{.seed = 4}, gan::Request{.seed = 4, .where = {{"job", "b"}}}}) {
    const Table here = gan::sample(context(), model, rows, request);
    const Table there = gan::sample(reference, model, rows, request);
    Index same = 0;
    for (Index i = 0; i < rows; ++i) {
      same +=
          std::ranges::equal(here.columns(), there.columns(),
                             [&](const Column& a, const Column& b) { return a.text_at(i) == b.text_at(i); })
              ? 1
              : 0;
    }
    EXPECT_GE(same, 0.98 * rows);
  }
}

TEST_F(GanParityOnCuda, WholeFitsEndWithLikeScores) {
  const Table table = linked_table(20000);
  const gan::Options options{.noise = 16, .width = 64, .steps = 1500, .batch = 256, .holdout = 0.25};
  Context gpu("cuda");
  Context cpu("cpu");
  const gan::Quality found = gan::fit(gpu, table, options).quality;
  const gan::Quality expected = gan::fit(cpu, table, options).quality;
  EXPECT_GT(expected.trends, 0.95);
  EXPECT_NEAR(found.shapes, expected.shapes, 0.005);
  EXPECT_NEAR(found.trends, expected.trends, 0.01);
  EXPECT_NEAR(found.detection, expected.detection, 0.1);
}

}  // namespace
}  // namespace lockstep::test
