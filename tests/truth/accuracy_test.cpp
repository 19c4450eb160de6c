// Integer gradients cost no accuracy: on hard labels and weights, the loss is that of the reference learner
// working in double. Each test records its gap as a property.
#include "support/devices.hpp"
#include "support/naive_model.hpp"
#include "support/reference_boosting.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

constexpr Index rows = 2000;
const gbdt::Options usual{.rounds = 40, .learning_rate = 0.3, .max_leaves = 8, .max_bins = 63};
/// While both choose the same splits the gap is near 1e-9. Once rounding flips a close choice they drift
/// apart, in either direction: by up to 0.03, and beside an outlier, which leaves other rows 9 bits, by 0.15.
constexpr double usual_gap = 0.04;
constexpr double gap_beside_an_outlier = 0.15;

double summed_loss(const gbdt::Model& model, const LabelledRows& data) {
  const Matrix<double> margins = naive_margins(model, data.x);
  double sum = 0;
  for (Index i = 0; i < margins.rows(); ++i)
    sum += data.weight(i) * naive_loss(model.options.objective, margins.row(i), data.y[i]);
  return sum;
}

/// Compares the training losses, under the weights `judged` if those are given.
void expect_reference_loss(Context& context, const std::string& name, const LabelledRows& data,
                           const gbdt::Options& options = usual, double allowed_gap = usual_gap,
                           std::span<const float> judged = {}) {
  const gbdt::Model model = gbdt::fit(context, data.x, data.y, options,
                                      {.weights = data.weights.empty() ? Values() : Values(data.weights)});
  const gbdt::Model reference = refit_in_double(model, data);
  for (Index k = 0; k < model.outputs(); ++k) {
    EXPECT_NEAR(model.base_scores[k], reference.base_scores[k], 1e-12 * std::abs(reference.base_scores[k]))
        << name;
  }
  const LabelledRows scored{data.x, data.y, judged.empty() ? data.weights : judged};
  const double expected = summed_loss(reference, scored);
  const double untrained = summed_loss({model.options, model.schema, model.base_scores, {}, {}}, scored);
  EXPECT_LT(expected, 0.8 * untrained) << name << ": the reference learns too little to compare with";
  const double gap = summed_loss(model, scored) / expected - 1;
  testing::Test::RecordProperty(name, number_text(gap));
  EXPECT_LT(std::abs(gap), allowed_gap) << name << ": the loss is " << 1 + gap << " times the reference's";
}

LOCKSTEP_DEVICE_SUITE(DoubleReference);

TEST_P(DoubleReference, IsMatchedUnderEachObjective) {
  const Sample sample(rows);
  expect_reference_loss(context(), "regression", {sample.x, sample.y, {}});
  expect_reference_loss(context(), "binary", {sample.x, sample.signs, {}});
  gbdt::Options options = usual;
  options.objective = gbdt::Objective::multiclass;
  options.rounds = 15;
  const auto classes =
      vector_of(rows, [&](Index i) { return std::clamp(std::round(sample.y[i]), -1.0, 1.0) + 1; });
  expect_reference_loss(context(), "multiclass", {sample.x, classes, {}}, options);
}

TEST_P(DoubleReference, IsMatchedOnLabelsFarFromZero) {
  const Sample sample(rows);
  for (const double offset : {2000.0, 1e9}) {
    expect_reference_loss(context(), concat("offset_", offset),
                          {sample.x, vector_of(rows, [&](Index i) { return offset + sample.y[i]; }), {}});
  }
}

TEST_P(DoubleReference, IsMatchedOnTinyAndHugeLabels) {
  const Sample sample(rows);
  for (const double scale : {1e-30, 1e-9, 1e9, 1e17}) {
    expect_reference_loss(context(), concat("scale_", scale),
                          {sample.x, vector_of(rows, [&](Index i) { return scale * sample.y[i]; }), {}});
  }
}

// The outlier has a value of its own, so trees can set it apart, and the loss that counts is the others'.
TEST_P(DoubleReference, IsMatchedBesideOneLabelOfABillion) {
  Sample sample(rows);
  sample.x = matrix_of(rows, 4, [&](Index i, Index j) {
    return j < 3 ? sample.x(i, j) : i == 77 ? 1.0F : 0.0F;
  });
  sample.y[77] = 1e9;
  const auto others = vector_of<float>(rows, [](Index i) { return i != 77; });
  expect_reference_loss(
      context(), "outlier_apart", {sample.x, sample.y, {}},
      {.rounds = 80, .learning_rate = 0.5, .max_leaves = 8, .max_bins = 63, .min_leaf_rows = 1},
      gap_beside_an_outlier, others);
}

TEST_P(DoubleReference, IsMatchedWhenALabelOfABillionHidesAmongTheRest) {
  Sample sample(rows);
  sample.y[77] = 1e9;
  expect_reference_loss(context(), "outlier_hidden", {sample.x, sample.y, {}},
                        {.rounds = 40, .max_leaves = 8, .max_bins = 63, .min_leaf_rows = 5});
}

TEST_P(DoubleReference, IsMatchedOnWeightsOfSixteenDecades) {
  const Sample sample(5 * rows);
  Random random;
  const auto weights = vector_of<float>(5 * rows, [&](Index) { return std::pow(10, random.uniform(-8, 8)); });
  gbdt::Options options = usual;
  options.rounds = 12;
  expect_reference_loss(context(), "regression", {sample.x, sample.y, weights}, options);
  expect_reference_loss(context(), "binary", {sample.x, sample.signs, weights}, options);
}

TEST_P(DoubleReference, IsMatchedWhenAllWeightsAreTinyOrHuge) {
  const Sample sample(rows);
  gbdt::Options options = usual;
  options.min_leaf_hessian = 0;
  for (const float weight : {1e-8F, 1e8F}) {
    expect_reference_loss(context(), concat("weight_", weight),
                          {sample.x, sample.signs, std::vector(rows, weight)}, options);
  }
}

TEST_P(DoubleReference, IsMatchedBesideOneHugeWeight) {
  const Sample sample(rows);
  const auto weights = vector_of<float>(rows, [](Index i) { return i == 77 ? 1e8 : 1; });
  expect_reference_loss(context(), "one_weight", {sample.x, sample.y, weights}, usual, gap_beside_an_outlier);
}

LOCKSTEP_DEVICE_SUITE(SlowDoubleReference);

TEST_P(SlowDoubleReference, IsMatchedWithOnePositiveInAHundredThousand) {
  const Sample sample(500'000);
  std::vector<double> sorted = sample.y;
  std::ranges::nth_element(sorted, sorted.end() - 500);
  // Every hundredth of the 500 highest rows, which no tree can tell from the others.
  int seen = 0;
  const auto y =
      vector_of(500'000, [&](Index i) { return sample.y[i] >= sorted.end()[-500] && seen++ % 100 == 0; });
  ASSERT_EQ(std::ranges::count(y, 1), 5);
  expect_reference_loss(context(), "imbalance", {sample.x, y, {}},
                        {.rounds = 30, .max_leaves = 6, .max_bins = 63, .l2 = 1e-3});
}

TEST_P(SlowDoubleReference, IsMatchedAfterTwoThousandRounds) {
  const Sample sample(rows);
  const gbdt::Options options{.rounds = 2000, .learning_rate = 0.02, .max_leaves = 6, .max_bins = 31};
  expect_reference_loss(context(), "regression", {sample.x, sample.y, {}}, options);
  expect_reference_loss(context(), "binary", {sample.x, sample.signs, {}}, options);
}

}  // namespace
}  // namespace lockstep::test
