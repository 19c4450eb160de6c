// GRUs repeat bit for bit on one backend, agree across backends, and score a row whatever lies beside it.
#include "support/devices.hpp"
#include "support/gru_samples.hpp"
#include "support/process.hpp"
#include "support/reference_context.hpp"

namespace lockstep::test {
namespace {

using enum gru::Pooling;

LOCKSTEP_DEVICE_SUITE(GruParity);
using GruParityOnCuda = OnCuda;

const std::vector<GruFit>& reference_fits(Precision precision) {
  static std::map<Precision, std::vector<GruFit>> fits;
  if (!fits.contains(precision)) {
    Context reference = reference_context();
    fits[precision] = gru_fits(reference, precision);
  }
  return fits[precision];
}

void expect_fits_agree(Context& context) {
  for (const GruTolerance& tolerance : gru_tolerances(context)) {
    const std::vector<GruFit> found = gru_fits(context, tolerance.precision);
    for (std::size_t i = 0; i < found.size(); ++i) {
      EXPECT_LT(error_in_norm(found[i].change, reference_fits(tolerance.precision)[i].change),
                tolerance.of_fit)
          << found[i].name << " in " << tolerance.name;
    }
  }
}

/// Outputs and gradients at each precision, against the reference backend's in double.
void expect_passes_agree(Context& context, gru::Options options, const GruSample& sample) {
  Context reference = reference_context();
  options.precision = Precision::float64;
  gru::Model model = sample.model(options);
  const gru::Dataset rows{sample.tokens(), sample.y, sample.weights};
  const Matrix<double> pooled = gru::predict(reference, model, rows.x, gru::Output::pooled);
  const std::vector<double> slopes = flat(gru::gradient(reference, model, rows).weights);
  for (const GruTolerance& tolerance : gru_tolerances(context)) {
    SCOPED_TRACE(testing::Message() << options.hidden << " units, " << sample.y.size() << " rows, "
                                    << tolerance.name);
    model.options.precision = tolerance.precision;
    EXPECT_LT(
        error_in_norm(gru::predict(context, model, rows.x, gru::Output::pooled).values(), pooled.values()),
        tolerance.of_pass);
    EXPECT_LT(error_in_norm(flat(gru::gradient(context, model, rows).weights), slopes), tolerance.of_pass);
  }
}

TEST_P(GruParity, OutputsAndGradientsAgreeWithTheReferenceBackend) {
  expect_passes_agree(context(), plain_gru(5, 2, true), {mixed_lengths(67, 10), 3});
  expect_passes_agree(context(), plain_gru(37, 2, true, mean), {mixed_lengths(9, 6), 0, 33});
  expect_passes_agree(context(), plain_gru(50), {{264}, 2, 50});
  expect_passes_agree(context(), plain_gru(128, 1, false, mean), {mixed_lengths(17, 4), 2});
  expect_passes_agree(context(), plain_gru(200), {{3, 0, 7}, 5});
}

TEST_P(GruParity, FitsAgreeWithTheReferenceBackend) { expect_fits_agree(context()); }

TEST_P(GruParity, ASeedRepeatsBitForBitAtAnyThreadCountAndAnotherDiffers) {
  for (const Precision precision : {Precision::fast, Precision::float64}) {
    Context first({.device = GetParam(), .threads = 1});
    Context varied({.device = GetParam(), .threads = precision == Precision::fast ? 3 : 2, .replay = false});
    const std::vector<GruFit> expected = gru_fits(first, precision, 5);
    const std::vector<GruFit> found = gru_fits(varied, precision, 5);
    for (std::size_t i = 0; i < found.size(); ++i) {
      SCOPED_TRACE(found[i].name);
      EXPECT_TRUE(to_bytes(found[i].model) == to_bytes(expected[i].model))
          << "they differ by " << error_in_norm(found[i].change, expected[i].change);
      EXPECT_GT(error_in_norm(found[i].change, reference_fits(precision)[i].change), 0.1);
    }
  }
}

TEST_P(GruParity, AModelThatIsTrainedAndSavedHereScoresOnTheReferenceBackend) {
  const GruSample sample(mixed_lengths(40, 10), 3);
  Context reference = reference_context();
  for (const GruTolerance& tolerance : gru_tolerances(context())) {
    gru::Options options = plain_gru(20, 1, true, max);
    options.precision = tolerance.precision;
    const gru::Model model = GruFit(context(), sample, options).model;
    const auto loaded = from_bytes<gru::Model>(to_bytes(model));
    const Matrix<double> here = gru::predict(context(), model, sample.tokens());
    EXPECT_TRUE(gru::predict(context(), loaded, sample.tokens()) == here) << tolerance.name;
    EXPECT_LT(error_in_norm(gru::predict(reference, loaded, sample.tokens()).values(), here.values()),
              tolerance.of_pass)
        << tolerance.name;
  }
}

/// Each row must have the same bits alone, among all, and in batches of any size.
void expect_rows_are_independent(Context& context, gru::Options options, const GruSample& sample) {
  for (const GruTolerance& tolerance : gru_tolerances(context)) {
    SCOPED_TRACE(testing::Message() << options.hidden << " units in " << tolerance.name);
    options.precision = tolerance.precision;
    const gru::Model model = sample.model(options);
    const Matrix<double> together = gru::predict(context, model, sample.texts);
    EXPECT_TRUE(gru::predict(context, model, sample.tokens()) == together);
    EXPECT_TRUE(gru::Scorer(context, model, 3)(sample.texts) == together);
    gru::Scorer scorer(context, model);
    for (Index row = 0; row < together.rows(); ++row) {
      EXPECT_THAT(scorer(std::span(sample.texts).subspan(row, 1)).values(),
                  testing::ElementsAreArray(together.row(row)))
          << "row " << row;
    }
    const gru::Model of_series = sample.model(options, true);
    EXPECT_TRUE(gru::Scorer(context, of_series, 1)(sample.series()) ==
                gru::predict(context, of_series, sample.series()));
  }
}

TEST_P(GruParity, PaddingAndOtherRowsNeverChangeAResult) {
  expect_rows_are_independent(context(), plain_gru(5, 2, true, max), {{3, 500, 0, 1, 3}, 3});
  expect_rows_are_independent(context(), plain_gru(20, 1, true, mean), {mixed_lengths(37, 10), 0, 33});
  expect_rows_are_independent(context(), plain_gru(50), {{3, 500}, 2});
  expect_rows_are_independent(context(), plain_gru(130), {mixed_lengths(9, 4), 2});
}

TEST_F(GruParityOnCuda, WideLayersAndLargeBatchesAgreeWithTheCpu) {
  Context gpu("cuda");
  Context cpu("cpu");
  for (const auto& [hidden, rows] :
       {std::pair{64, 1100}, {100, 300}, {256, 140}, {300, 70}, {512, 40}, {530, 9}}) {
    const GruSample sample(mixed_lengths(rows, 10), 3);
    gru::Options options =
        plain_gru(hidden, hidden == 300 ? 2 : 1, hidden != 512, hidden == 256 ? mean : last);
    expect_passes_agree(gpu, options, sample);
    expect_rows_are_independent(gpu, options, sample);
    options.batch = rows / 2 + 1;
    options.dropout = 0.2;
    options.tune_vectors = true;
    options.precision = Precision::float64;
    const GruFit expected(cpu, sample, options);
    for (const GruTolerance& tolerance : gru_tolerances(gpu)) {
      options.precision = tolerance.precision;
      const GruFit found(gpu, sample, options);
      EXPECT_LT(error_in_norm(found.change, expected.change), tolerance.of_fit)
          << found.name << " in " << tolerance.name;
      EXPECT_TRUE(GruFit(gpu, sample, options).model.weights == found.model.weights)
          << found.name << " in " << tolerance.name;
    }
  }
}

TEST_F(GruParityOnCuda, ThePathsForOlderGpusAgree) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  expect_fits_agree(gpu);
  expect_passes_agree(gpu, plain_gru(300, 1, true), {mixed_lengths(20, 10), 2});
}

}  // namespace
}  // namespace lockstep::test
