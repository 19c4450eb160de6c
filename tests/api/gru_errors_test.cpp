// What the GRU's calls refuse, and how they say so; and data in a GPU's memory.
#ifdef LOCKSTEP_HAS_CUDA
#include <cuda_runtime_api.h>
#endif

#include "support/checks.hpp"
#include "support/gru_samples.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using Phrases = std::initializer_list<std::string_view>;

LOCKSTEP_DEVICE_SUITE(GruErrors);

GruSample good_rows(int classes = 2) { return {std::vector<Index>(12, 3), classes}; }

/// Every call that reads rows must refuse these, and name itself.
void expect_refused(Context& context, const gru::Model& model, const gru::Inputs& x, ErrorCode code,
                    Phrases phrases) {
  const std::vector<double> y = good_rows().y;
  const auto expect = [&](std::string_view name, const std::function<void()>& call) {
    EXPECT_TRUE(refuses(code, phrases, call)) << name;
    EXPECT_TRUE(refuses(code, {name}, call));
  };
  expect("gru::fit", [&] { gru::fit(context, x, y, plain_gru(4), {.start = &model}); });
  expect("gru::predict", [&] { gru::predict(context, model, x); });
  expect("gru::evaluate", [&] { gru::evaluate(context, model, {x, y}); });
  expect("gru::gradient", [&] { gru::gradient(context, model, {x, y}); });
  expect("Scorer", [&] { gru::Scorer(context, model)(x); });
}

TEST_P(GruErrors, LabelsAndWeightsMustSuitTheRows) {
  const GruSample good = good_rows();
  const gru::Model model = good.model(plain_gru(4));
  const auto expect = [&](const std::vector<double>& y, const std::vector<double>& weights, ErrorCode code,
                          Phrases phrases) {
    const gru::Dataset data{good.texts, y, weights};
    EXPECT_TRUE(refuses(code, phrases, [&] {
      gru::fit(context(), data.x, y, plain_gru(4), {.weights = weights, .start = &model});
    }));
    EXPECT_TRUE(refuses(
        code, phrases, [&] { gru::fit(context(), good.texts, good.y, plain_gru(4), {.validation = data}); }));
    EXPECT_TRUE(refuses(code, phrases, [&] { gru::evaluate(context(), model, data); }));
    EXPECT_TRUE(refuses(code, phrases, [&] { gru::gradient(context(), model, data); }));
  };
  const auto with = [](std::vector<double> values, double value) {
    values[7] = value;
    return values;
  };
  expect({0, 1, 0}, good.weights, invalid_argument, {"12 rows", "3 labels"});
  expect(good.y, {1, 1}, invalid_argument, {"12 rows", "2 weights"});
  expect(with(good.y, NAN), good.weights, invalid_data, {"label of row 7"});
  expect(with(good.y, 5), good.weights, invalid_data, {"label of row 7", "classes"});
  expect(good.y, with(good.weights, -1), invalid_data, {"weight of row 7", "-1"});
  expect(good.y, std::vector<double>(12), invalid_data, {"every weight is 0"});
  EXPECT_TRUE(refuses(invalid_argument, {"labels"}, [&] { gru::fit(context(), good.texts, {}); }));
}

TEST_P(GruErrors, AStepThatIsNotFiniteIsNamed) {
  GruSample bad = good_rows();
  const gru::Model model = bad.model(plain_gru(4), true);
  for (const float value : {missing_value, -infinite_value}) {
    bad.steps(28, 5) = value;
    expect_refused(context(), model, bad.series(), invalid_data, {"28", "column 5"});
    EXPECT_TRUE(refuses(invalid_data, {"28", "column 5"}, [&] { gru::fit(context(), bad.series(), bad.y); }));
  }
}

TEST_P(GruErrors, BadOffsetsAndIdsAreNamed) {
  for (const bool series : {false, true}) {
    for (const auto& [place, offset] :
         {std::pair<Index, Index>{0, -1}, {5, 2}, {5, Index{1} << 40}, {12, 37}}) {
      SCOPED_TRACE(offset);
      GruSample bad = good_rows();
      bad.offsets[place] = offset;
      expect_refused(context(), bad.model(plain_gru(4), series), series ? bad.series() : bad.tokens(),
                     invalid_argument, {"offset"});
    }
  }
  GruSample bad = good_rows();
  for (const std::int32_t id : {-5, GruSample::words, INT32_MAX}) {
    bad.ids[28] = id;
    expect_refused(context(), bad.model(plain_gru(4)), bad.tokens(), invalid_data,
                   {"row 9", std::to_string(id)});
  }
  EXPECT_TRUE(refuses(invalid_data, {"2147483647"}, [&] { gru::fit(context(), bad.tokens(), bad.y); }));
}

TEST_P(GruErrors, AModelReadsOnlyItsOwnKindOfInput) {
  const GruSample good = good_rows();
  const gru::Model of_series = good.model(plain_gru(4), true);
  const gru::Model of_ids = gru::fit(context(), good.tokens(), good.y, plain_gru(4));
  expect_refused(context(), of_series, good.texts, invalid_argument, {"text"});
  expect_refused(context(), of_series, good.tokens(), invalid_argument, {"ids"});
  expect_refused(context(), of_ids, good.texts, invalid_argument, {"text"});
  expect_refused(context(), of_ids, good.series(), invalid_argument, {"ids"});
  const GruSample narrow(std::vector<Index>(12, 3), 2, 5);
  expect_refused(context(), of_series, narrow.series(), invalid_data, {"5", "7"});
  const CsrMatrix<float> sparse = without_zeros(good.steps);
  expect_refused(context(), of_series, gru::Series{good.offsets, sparse}, invalid_argument, {"dense"});
  EXPECT_TRUE(refuses(invalid_argument, {"validation"}, [&] {
    gru::fit(context(), good.series(), good.y, plain_gru(4),
             {.validation = gru::Dataset{good.texts, good.y}});
  }));
}

TEST_P(GruErrors, AModelWhosePartsDisagreeIsNeverRun) {
  const GruSample good = good_rows();
  gru::Model model = good.model(plain_gru(4));
  model.weights.cells[0].recurrent = Matrix<float>(12, 3);
  expect_refused(context(), model, good.texts, damaged_model, {});
}

TEST_P(GruErrors, OptionsThatDoNotSuitTheDataAreNamed) {
  const auto expect = [&](int classes, const gru::Options& options, Phrases phrases) {
    const GruSample rows = good_rows(classes);
    EXPECT_TRUE(
        refuses(invalid_argument, phrases, [&] { gru::fit(context(), rows.texts, rows.y, options); }));
  };
  expect(2, {.hidden = 0}, {"gru::fit", "hidden", "0"});
  expect(2, {.dropout = 1}, {"dropout"});
  expect(2, {.learning_rate = NAN}, {"learning_rate"});
  expect(2, {.class_weights = {1, 2, 3}}, {"class_weights", "3", "2"});
  expect(0, {.class_weights = {1, 2}}, {"class_weights"});
  expect(0, {.balance = true}, {"balance"});
  expect(0, {.early_stopping = 2, .monitor = gru::Monitor::accuracy}, {"monitor", "regression"});
  const GruSample good = good_rows();
  const gru::Model model = good.model(plain_gru(4));
  EXPECT_THROW(gru::fit(context(), good.texts, good.y, {.class_weights = {0, 0}}), Error);
  EXPECT_TRUE(refuses(invalid_argument, {"acuracy"}, [&] {
    gru::evaluate(context(), model, {good.texts, good.y}, {"acuracy"});
  }));
  EXPECT_TRUE(
      refuses(invalid_argument, {"batch", "-1"}, [&] { const gru::Scorer scorer(context(), model, -1); }));
}

TEST_P(GruErrors, DataWithNothingToLearnFromIsRefused) {
  const GruSample good = good_rows();
  const text::WordVectors vectors = good.word_vectors();
  const auto expect = [&](const std::vector<std::string>& texts, const std::vector<double>& y,
                          Phrases phrases) {
    const gru::Options options{.objective = gru::Objective::classification};
    EXPECT_TRUE(refuses(invalid_data, phrases, [&] { gru::fit(context(), texts, y, options); }));
    EXPECT_TRUE(refuses(invalid_data, phrases,
                        [&] { gru::fit(context(), texts, y, options, {.vectors = &vectors}); }));
  };
  expect({}, {}, {"no rows"});
  expect(good.texts, std::vector<double>(12, 1), {"two classes"});
  expect(std::vector<std::string>(12, " "), good.y, {"every text", "empty"});
}

TEST_P(GruErrors, AFitThatPassesTheMemoryLimitSaysSoAndLeavesTheContextUsable) {
  const GruSample good = good_rows();
  Context limited({.device = GetParam(), .memory_limit = Index{GetParam() == "cuda" ? 200 : 8} << 20});
  const GruSample lengthy(std::vector<Index>(8, 8000), 2);
  EXPECT_TRUE(refuses(out_of_memory, {"gru::fit", "bytes"},
                      [&] { gru::fit(limited, lengthy.tokens(), lengthy.y, plain_gru(256)); }));
  EXPECT_TRUE(gru::fit(limited, good.texts, good.y, plain_gru(4)).weights ==
              gru::fit(context(), good.texts, good.y, plain_gru(4)).weights);
}

#ifdef LOCKSTEP_HAS_CUDA
using GruOnCuda = OnCuda;

TEST_F(GruOnCuda, ASeriesInDeviceMemoryGivesTheSameBytesAndMakesAutoTakeTheGpu) {
  const GruSample sample(mixed_lengths(30, 10), 0);
  const std::span<const float> values = sample.steps.values();
  void* memory = nullptr;
  ASSERT_EQ(cudaMalloc(&memory, values.size_bytes()), cudaSuccess);
  const std::shared_ptr<void> owner(memory, cudaFree);
  ASSERT_EQ(cudaMemcpy(memory, values.data(), values.size_bytes(), cudaMemcpyHostToDevice), cudaSuccess);
  ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
  const gru::Series on_device{sample.offsets,
                              row_major(static_cast<const float*>(memory), sample.steps.rows(),
                                        sample.steps.columns(), Memory::device)};
  Context gpu("cuda");
  Context automatic;
  const gru::Model model = gru::fit(gpu, sample.series(), sample.y, plain_gru(20));
  EXPECT_TRUE(to_bytes(gru::fit(automatic, on_device, sample.y, plain_gru(20))) == to_bytes(model));
  EXPECT_TRUE(gru::predict(automatic, model, on_device) == gru::predict(gpu, model, sample.series()));
  Context cpu("cpu");
  EXPECT_TRUE(refuses(invalid_argument, {"GPU memory"}, [&] { gru::predict(cpu, model, on_device); }));
}
#endif

}  // namespace
}  // namespace lockstep::test
