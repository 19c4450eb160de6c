// Whole CP fits find what was planted, and say truly how well they did.
#include "support/cp_checks.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpPlanted);
LOCKSTEP_DEVICE_SUITE(CpWorkspaceSlow);

Dense with_noise(Dense x, double deviation) {
  Random random(5);
  for (double& value : x.values) value = static_cast<float>(value + deviation * random.normal());
  return x;
}

void expect_recovered(Context& context, const cp::Model& planted, const Dense& x, cp::Options options,
                      bool sparse = false) {
  options.rank = static_cast<int>(planted.rank());
  options.restarts = 3;
  const Entries entries = observed(x);
  for (const cp::Model& found :
       {sparse ? cp::fit(context, nonzeros(x), options) : cp::fit(context, x, options),
        sparse ? cp::fit(context, nonzeros<float>(x), options)
               : cp::fit(context, Stored<float>(x, Layout::column_major), options)}) {
    SCOPED_TRACE(testing::PrintToString(x.shape));
    EXPECT_GT(cp::factor_match_score(found, planted), 0.99);
    EXPECT_NEAR(found.relative_error, naive_error(found, entries), 1e-5);
    EXPECT_LT(found.relative_error, naive_error(planted, entries) + 1e-3);
    EXPECT_EQ(found.report.stop_reason, StopReason::converged);
    EXPECT_FALSE(found.rank_deficient);
    EXPECT_THAT(found.report.warnings, testing::IsEmpty());
    EXPECT_TRUE(in_normal_form(found));
  }
}

TEST_P(CpPlanted, FactorsAreRecoveredFromNoisyData) {
  for (const Shape& shape : {Shape{20, 31, 17}, Shape{5, 101, 21}, Shape{9, 8, 10, 7}}) {
    const cp::Model planted = random_model(shape, 4, 1);
    expect_recovered(context(), planted, with_noise(naive_tensor(planted), 0.01), {});
  }
}

TEST_P(CpPlanted, FactorsAreRecoveredWithMostEntriesMissing) {
  const cp::Model planted = random_model({20, 23, 17}, 3, 1);
  expect_recovered(context(), planted, with_share(with_noise(naive_tensor(planted), 0.01), 0.7, NAN), {});
}

/// Factors from 0 to 1 - zeros, with that share of their entries at 0.
cp::Model model_with_zeros(const Shape& shape, int rank, double zeros) {
  cp::Model model = random_model(shape, rank, 1, -zeros, 1 - zeros);
  for (Matrix<double>& factor : model.factors) {
    factor =
        matrix_of<double>(factor.rows(), rank, [&](Index i, Index r) { return std::max(factor(i, r), 0.0); });
  }
  return model;
}

TEST_P(CpPlanted, NonNegativeFactorsAreRecoveredWithAndWithoutMissingEntries) {
  const cp::Model planted = model_with_zeros({20, 23, 17}, 3, 0.3);
  const Dense x = with_noise(naive_tensor(planted), 0.003);
  expect_recovered(context(), planted, x, {.nonnegative = true});
  expect_recovered(context(), planted, with_share(x, 0.4, NAN), {.nonnegative = true});
}

TEST_P(CpPlanted, FactorsAreRecoveredFromASparseTensor) {
  const cp::Model planted = model_with_zeros({40, 31, 37}, 3, 0.7);
  for (const bool nonnegative : {false, true}) {
    expect_recovered(context(), planted, naive_tensor(planted), {.nonnegative = nonnegative}, true);
  }
}

/// The length of the penalised loss's gradient in the factors, by finite differences, once the weights are
/// shared evenly among the modes. A slope that leads out of bounds does not count.
double gradient_length(cp::Model model, const Entries& x) {
  using enum cp::Loss;
  const cp::Loss loss = model.options.loss;
  const bool bounded =
      model.options.nonnegative || (loss != poisson_log && loss != bernoulli_logit && loss != huber);
  for (Index r = 0; r < model.rank(); ++r) {
    const double share = std::pow(std::exchange(model.weights[r], 1), 1.0 / model.order());
    for (Matrix<double>& factor : model.factors) scale_column(factor, r, share);
  }
  double squares = 0;
  for (Matrix<double>& factor : model.factors) {
    for (double& entry : std::span(factor.data(), factor.values().size())) {
      constexpr double step = 1e-6;
      const double value = entry;
      const bool at_bound = bounded && value < step;
      entry = value + step;
      const double above = naive_loss(model, x);
      entry = at_bound ? value : value - step;
      const double slope =
          (above - naive_loss(model, x)) / (value + step - entry) + 2 * model.options.ridge * value;
      entry = value;
      squares += at_bound && slope > 0 ? 0 : slope * slope;
    }
  }
  return std::sqrt(squares);
}

TEST_P(CpPlanted, EachLossEndsAtAStationaryPointAsGoodAsThePlantedModel) {
  for (const cp::Loss loss : generalised_losses) {
    const Drawn drawn({14, 12, 13}, loss);
    for (const Dense& x : {drawn.x, with_share(drawn.x, 0.2, NAN)}) {
      const Entries entries = observed(x);
      SCOPED_TRACE(testing::Message()
                   << "loss " << static_cast<int>(loss) << ", " << entries.values.size() << " entries");
      cp::Options options = drawn.model.options;
      options.tolerance = 1e-12;
      const cp::Model found = cp::fit(context(), x, options);
      const double planted_loss = naive_loss(drawn.model, entries);
      EXPECT_NEAR(found.loss, naive_loss(found, entries), 1e-7);
      EXPECT_NEAR(found.relative_error, naive_error(found, entries), 1e-9);
      EXPECT_LT(found.loss, planted_loss);
      EXPECT_LT(gradient_length(found, entries), 0.01 * gradient_length(drawn.model, entries));
      EXPECT_TRUE(never_rises(history_of(found), 1e-9));
      EXPECT_TRUE(in_normal_form(found));
      const cp::Model in_float =
          cp::fit(context(), Stored<float>(x, Layout::column_major), drawn.model.options);
      EXPECT_LT(naive_loss(in_float, entries), planted_loss);
    }
  }
}

TEST_P(CpPlanted, AGeneralisedFitHonoursARidgeAndABound) {
  const Drawn drawn({9, 7, 6, 5}, cp::Loss::poisson_log, 0.3);
  const cp::Model found = cp::fit(
      context(), drawn.x,
      {.rank = 2, .loss = cp::Loss::poisson_log, .tolerance = 1e-12, .nonnegative = true, .ridge = 2});
  const Entries entries = observed(drawn.x);
  EXPECT_NEAR(found.loss, naive_loss(found, entries), 1e-7);
  EXPECT_GT(found.weights[0], 0);
  EXPECT_LT(gradient_length(found, entries), 0.01 * gradient_length(drawn.model, entries));
  EXPECT_TRUE(in_normal_form(found));
}

TEST_P(CpPlanted, SparsePoissonAgreesWithDense) {
  const Drawn drawn({21, 18, 16}, cp::Loss::poisson, 0.5);
  const cp::Options options{.rank = 2, .loss = cp::Loss::poisson, .tolerance = 1e-12};
  const cp::Model dense = cp::fit(context(), drawn.x, options, {.start = &drawn.model});
  const cp::Model sparse = cp::fit(context(), nonzeros(drawn.x), options, {.start = &drawn.model});
  EXPECT_NEAR(sparse.loss, dense.loss, 1e-5);
  EXPECT_NEAR(sparse.relative_error, dense.relative_error, 1e-5);
  EXPECT_GT(cp::factor_match_score(sparse, dense), 0.999);
}

TEST_P(CpPlanted, RestartsGiveTheBestOfTheirStartsAndLeaveTheFirstAsItWas) {
  const Dense x = Drawn({11, 9, 10}, cp::Loss::huber).x;
  for (const cp::Loss loss : {cp::Loss::gaussian, cp::Loss::huber}) {
    cp::Options options{.rank = 4, .loss = loss, .max_sweeps = 6, .start = cp::Start::random};
    const cp::Model single = cp::fit(context(), x, options);
    options.restarts = 19;
    const cp::Model best = cp::fit(context(), x, options);
    std::vector<double> losses = best.restart_losses;
    ASSERT_EQ(losses.size(), 19U);
    EXPECT_NEAR(losses[0], history_of(single).back(), 1e-8);
    std::ranges::sort(losses);
    EXPECT_EQ(std::ranges::adjacent_find(losses), losses.end());
    EXPECT_EQ(history_of(best).back(), losses[0]);
    EXPECT_NEAR(loss == cp::Loss::huber ? naive_loss(best, observed(x)) : naive_error(best, observed(x)),
                losses[0], 1e-8);
  }
}

// |X|^2 - 2 <X, M> + |M|^2 in float cannot see an error below about 3e-4.
TEST_P(CpPlanted, ErrorsNearZeroAreReportedTrulyInFloat) {
  for (const double deviation : {1e-4, 1e-5, 0.0}) {
    SCOPED_TRACE(deviation);
    const Dense x = with_noise(naive_tensor(random_model({20, 31, 17}, 3, 1)), deviation);
    const Dense holed = with_share(x, 0.2, NAN);
    const cp::Options options{.rank = 3};
    for (const auto& [found, data] : {std::pair(cp::fit(context(), Stored<float>(x), options), x),
                                      {cp::fit(context(), Stored<float>(holed), options), holed},
                                      {cp::fit(context(), nonzeros<float>(x), options), x}}) {
      const double error = naive_error(found, observed(data));
      EXPECT_NEAR(found.relative_error, error, 0.02 * error + 1e-7);
      EXPECT_LT(error, 4 * deviation + 2e-6);
    }
  }
}

TEST_P(CpPlanted, HugeAndTinyFloatsGiveTheSameModelUpToScale) {
  const Dense x = with_noise(naive_tensor(model_with_zeros({12, 17, 9}, 3, 0.3)), 0.003);
  const auto fits = [&](double scale) {
    const Dense data = scaled(x, scale);
    cp::Options options{.rank = 3, .max_sweeps = 40, .tolerance = 0};
    std::vector models{cp::fit(context(), Stored<float>(data), options),
                       cp::fit(context(), nonzeros<float>(data), options),
                       cp::fit(context(), Stored<float>(with_share(data, 0.2, NAN)), options)};
    options.nonnegative = true;
    models.push_back(cp::fit(context(), Stored<float>(data), options));
    for (cp::Model& model : models) model.weights = scaled({{3}, model.weights}, 1 / scale).values;
    return models;
  };
  const std::vector<cp::Model> expected = fits(1);
  for (const double scale : {1e-20, 1e20}) {
    const std::vector<cp::Model> found = fits(scale);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_LT(largest_difference(found[i], expected[i]), 1e-3) << "fit " << i << " at " << scale;
      EXPECT_NEAR(found[i].relative_error, expected[i].relative_error, 1e-5)
          << "fit " << i << " at " << scale;
    }
  }
}

TEST_P(CpPlanted, LossesThatScaleWithTheDataGiveTheSameModelForHugeFloats) {
  for (const cp::Loss loss : {cp::Loss::poisson, cp::Loss::gamma, cp::Loss::rayleigh, cp::Loss::huber}) {
    const Drawn drawn({14, 12, 13}, loss);
    cp::Options options = drawn.model.options;
    const cp::Model expected = cp::fit(context(), Stored<float>(drawn.x), options);
    options.huber_delta *= 1e20;
    cp::Model found = cp::fit(context(), Stored<float>(scaled(drawn.x, 1e20)), options);
    for (double& weight : found.weights) weight /= 1e20;
    EXPECT_GT(cp::factor_match_score(found, expected), 0.99) << "loss " << static_cast<int>(loss);
  }
}

TEST_P(CpWorkspaceSlow, IsAtMostAQuarterOfALargeDenseTensor) {
  const std::vector<float> values = vector_of<float>(18'000'000, [](Index n) { return n * n % 1009; });
  for (const Shape& shape : {Shape{256, 256, 256}, Shape{12, 1200, 1200}, Shape{30000, 30, 20},
                             Shape{64, 64, 64, 64}, Shape{28, 28, 28, 28, 28}}) {
    for (const cp::Options& options : {cp::Options{.rank = 10, .max_sweeps = 3},
                                       {.rank = 10, .max_sweeps = 2, .nonnegative = true},
                                       {.rank = 10, .loss = cp::Loss::poisson, .max_sweeps = 1}}) {
      Context fresh(GetParam());
      cp::fit(fresh, TensorView<float>{values.data(), shape}, options);
      const Index bytes = 4 * size_of(shape);
      // L-BFGS keeps 22 doubles for each entry of the factors, which no plan of the passes can avoid.
      const Index history =
          options.loss == cp::Loss::gaussian ? 0 : 22 * 8 * 10 * std::reduce(shape.begin(), shape.end());
      EXPECT_LE(fresh.peak_memory() - (GetParam() == "cuda" ? bytes : 0), bytes / 4 + history)
          << testing::PrintToString(shape) << " in the fit of " << options.max_sweeps << " sweeps";
    }
  }
}

}  // namespace
}  // namespace lockstep::test
