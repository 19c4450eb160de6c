// What is computed from a CP model, against direct formulas.
#include "support/cp_checks.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpMeasures);

/// Unit columns, and weights that differ and are in no order.
cp::Model weighted_model(const Shape& shape, int rank, unsigned seed, double low = -1) {
  cp::Model model = with_unit_columns(random_model(shape, rank, seed, low));
  Random random(seed + 100);
  for (double& weight : model.weights) weight = random.uniform(1, 3);
  return model;
}

double score(const std::vector<Score>& scores, const std::string& name) {
  const auto found = std::ranges::find(scores, name, &Score::name);
  return found == scores.end() ? NAN : found->value;
}

TEST_P(CpMeasures, ReconstructionIsTheSumOfTheComponentsWholeAndAtEntries) {
  for (const Shape& shape :
       {Shape{1, 1}, Shape{31, 33}, Shape{33, 5, 16}, Shape{1021, 1, 3}, Shape{2, 3, 4, 5, 3, 2}}) {
    for (const int rank : {1, 7, 70}) {
      SCOPED_TRACE(testing::Message() << testing::PrintToString(shape) << ", rank " << rank);
      cp::Model model = random_model(shape, rank, 1);
      model.weights = random_tensor({rank}, -1, 1).values;
      model.options.loss = cp::Loss::poisson_log;  // whose link is not applied
      const Dense expected = naive_tensor(model);
      const Dense found = cp::reconstruct(context(), model);
      EXPECT_EQ(found.shape, shape);
      EXPECT_LT(largest_difference(found.values, expected.values), 1e-13);
      const std::vector<float> floats = cp::reconstruct<float>(context(), model).values;
      EXPECT_LT(largest_difference(std::vector<double>(floats.begin(), floats.end()), expected.values), 1e-5);
      const Entries some = observed(with_share(expected, 0.7, NAN));
      EXPECT_LT(largest_difference(cp::reconstruct(context(), model, some.coordinates), some.values), 1e-13);
    }
  }
}

void expect_scores(Context& context, const cp::Model& model, const AnyTensor& given, const Dense& x,
                   double tolerance) {
  const std::vector<Score> scores = cp::evaluate(context, model, given);
  const Entries entries = observed(x);
  const double loss = naive_loss(model, entries);
  EXPECT_NEAR(score(scores, "loss"), loss, tolerance * (std::abs(loss) + std::ssize(entries.values)));
  EXPECT_NEAR(score(scores, "relative_error"), naive_error(model, entries), tolerance);
}

TEST_P(CpMeasures, EachLossIsSummedOverTheObservedEntries) {
  std::vector losses(generalised_losses.begin(), generalised_losses.end());
  losses.push_back(cp::Loss::gaussian);
  for (const cp::Loss loss : losses) {
    for (const Shape& shape : {Shape{13, 33, 7}, Shape{5, 4, 3, 16}, Shape{31, 9}}) {
      SCOPED_TRACE(testing::Message()
                   << "loss " << static_cast<int>(loss) << ", " << testing::PrintToString(shape));
      const Drawn drawn(shape, loss, 0.5);
      for (const Dense& x : {drawn.x, with_share(drawn.x, 0.3, NAN)}) {
        expect_scores(context(), drawn.model, x, x, 1e-11);
        expect_scores(context(), drawn.model, Stored<float>(x, Layout::column_major), x, 1e-5);
      }
    }
  }
}

TEST_P(CpMeasures, ASparseTensorIsScoredWithItsZerosAndItsRepeatsAddedUp) {
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::poisson}) {
    Drawn drawn({13, 33, 7}, cp::Loss::poisson, 0.3);
    drawn.model.options.loss = loss;
    expect_scores(context(), drawn.model, nonzeros<float>(drawn.x), drawn.x, 1e-5);
    const Entries once = nonzeros(drawn.x);
    Entries twice = once;
    twice.coordinates.insert(twice.coordinates.end(), once.coordinates.begin(), once.coordinates.end());
    twice.values.insert(twice.values.end(), once.values.begin(), once.values.end());
    expect_scores(context(), drawn.model, twice, scaled(drawn.x, 2), 1e-11);
  }
}

/// The Tucker tensor with this core and the model's factors: a component for each entry of the core.
Dense tucker_tensor(const cp::Model& model, const Dense& core) {
  const Entries cells = observed(core);
  cp::Model expanded{.weights = cells.values};
  for (Index mode = 0; mode < model.order(); ++mode) {
    const Matrix<double>& factor = model.factors[mode];
    expanded.factors.push_back(matrix_of<double>(factor.rows(), expanded.rank(), [&](Index i, Index n) {
      return factor(i, cells.coordinates[n * model.order() + mode]);
    }));
  }
  return naive_tensor(expanded);
}

TEST_P(CpMeasures, CoreConsistencyMeasuresAPlantedCoreAndIgnoresWhatTheFactorsCannotReach) {
  for (const Shape& shape : {Shape{9, 31}, Shape{9, 7, 33}, Shape{6, 5, 8, 7}}) {
    SCOPED_TRACE(testing::PrintToString(shape));
    cp::Model model = random_model(shape, 3, 1);
    for (Index r = 0; r < 3; ++r) model.factors[0](0, r) = 0;
    model = with_unit_columns(model);
    model.weights = {5, 5, 5};
    Dense core = random_tensor(Shape(shape.size(), 3), -0.2, 0.2);
    const double squares =
        std::inner_product(core.values.begin(), core.values.end(), core.values.begin(), 0.0);
    for (Index r = 0; r < 3; ++r) core.values[r * (size_of(core.shape) - 1) / 2] += 1;
    Dense x = scaled(tucker_tensor(model, core), 5);
    std::fill_n(x.values.begin(), size_of(shape) / shape[0], 0.5);
    const double expected = 100 * (1 - squares / 3);
    EXPECT_NEAR(cp::core_consistency(context(), model, x), expected, 1e-9);
    EXPECT_NEAR(cp::core_consistency(context(), model, nonzeros(x)), expected, 1e-9);
    EXPECT_NEAR(cp::core_consistency(context(), model, Stored<float>(x, Layout::column_major)), expected,
                1e-2);
  }
}

TEST_P(CpMeasures, CoreConsistencyLetsTheModelFillInMissingEntries) {
  const cp::Model model = weighted_model({9, 7, 12}, 3, 1);
  const Dense exact = naive_tensor(model);
  EXPECT_NEAR(cp::core_consistency(context(), model, with_share(exact, 0.4, NAN)), 100, 1e-9);
  const Dense holed = with_share(random_tensor(exact.shape, -0.2, 0.2), 0.4, NAN);
  const Dense filled = tensor_of(
      exact.shape, [&](Index n) { return std::isnan(holed.values[n]) ? exact.values[n] : holed.values[n]; });
  EXPECT_NEAR(cp::core_consistency(context(), model, holed), cp::core_consistency(context(), model, filled),
              1e-9);
}

/// Tries every pairing. The columns have unit length, and `a` is the smaller model.
double naive_match_score(const cp::Model& a, const cp::Model& b, bool weighted) {
  std::vector<Index> partner = vector_of<Index>(b.rank(), std::identity());
  double best = 0;
  do {
    double sum = 0;
    for (Index r = 0; r < a.rank(); ++r) {
      const auto [low, high] = std::minmax(a.weights[r], b.weights[partner[r]]);
      double match = weighted ? 1 - (high - low) / high : 1;
      for (Index mode = 0; mode < a.order(); ++mode)
        match *= column_dot(a.factors[mode], r, b.factors[mode], partner[r]);
      sum += match;
    }
    best = std::max(best, sum / a.rank());
  } while (std::ranges::next_permutation(partner).found);
  return best;
}

TEST(CpMatchScore, IsThatOfTheBestOfAllPairings) {
  for (unsigned seed = 0; seed < 20; ++seed) {
    const cp::Model a = weighted_model({3, 4, 2}, 2 + static_cast<int>(seed % 5), seed, 0);
    const cp::Model b = weighted_model({3, 4, 2}, 6, seed + 20, 0);
    for (const bool weighted : {true, false}) {
      const double expected = naive_match_score(a, b, weighted);
      EXPECT_NEAR(cp::factor_match_score(a, b, weighted), expected, 1e-12) << seed;
      EXPECT_NEAR(cp::factor_match_score(b, a, weighted), expected, 1e-12) << seed;
    }
  }
}

TEST(CpMatchScore, IgnoresHowAComponentsSizeAndSignAreSharedAmongTheModes) {
  const cp::Model a = weighted_model({5, 6, 7}, 3, 1);
  cp::Model b = a;
  scale_column(b.factors[0], 1, -4);
  scale_column(b.factors[2], 1, -2);
  b.weights[1] /= 8;
  EXPECT_NEAR(cp::factor_match_score(a, b), 1, 1e-12);
  b.weights[1] = 0;
  EXPECT_NEAR(cp::factor_match_score(a, b), 2.0 / 3, 1e-12);
  EXPECT_NEAR(cp::factor_match_score(b, b), 1, 1e-12);
}

}  // namespace
}  // namespace lockstep::test
