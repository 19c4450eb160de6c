// What a GRU learns, how its training stops, and the faults that other libraries have had.
#include "support/devices.hpp"
#include "support/gru_samples.hpp"

namespace lockstep::test {
namespace {

using enum gru::Pooling;
using testing::Contains;
using testing::HasSubstr;
using Texts = std::vector<std::string>;

LOCKSTEP_DEVICE_SUITE(GruLearns);
LOCKSTEP_DEVICE_SUITE(GruTraining);
LOCKSTEP_DEVICE_SUITE(GruFaults);

double score(Context& context, const gru::Model& model, const gru::Dataset& data, const std::string& metric) {
  return gru::evaluate(context, model, data, {metric}).at(0).value;
}

std::vector<double> curve(const gru::Model& model, const std::string& name) {
  const auto found = std::ranges::find(model.report.history, name, &Curve::name);
  if (found == model.report.history.end()) throw std::out_of_range("the history has no " + name);
  return found->values;
}

gru::Options learner(int epochs, gru::Pooling pooling = last) {
  gru::Options options = plain_gru(12, 1, false, pooling);
  options.epochs = epochs;
  options.batch = 16;
  options.shuffle = true;
  options.learning_rate = 0.02;
  options.clip_norm = 1;
  return options;
}

/// Up to `most` words that say nothing, and at least `least`.
std::string filler(Random& random, int least, int most) {
  std::string words = " ";
  for (int left = least + random.below(most - least + 1); left > 0; --left)
    words += std::array{"the ", "of ", "and ", "a "}[random.below(4)];
  return words;
}

TEST_P(GruLearns, TheOrderOfWordsInSeveralClasses) {
  const auto table = [](Index rows, unsigned seed) {
    Random random(seed);
    Texts texts;
    Texts first_words;
    for (Texts words{"ant", "bee", "cat"}; std::ssize(texts) < rows; first_words.push_back(words[0])) {
      std::ranges::shuffle(words, random.engine());
      texts.emplace_back();
      for (const std::string& word : words) texts.back() += filler(random, 0, 2) + word;
    }
    return Table({Column::categorical("first", first_words), Column::text("text", texts)});
  };
  const Table train = table(300, 1);
  const Table test = table(100, 2);
  const gru::Model model = gru::fit(context(), train, train["first"], learner(8));
  EXPECT_EQ(model.schema.target.levels, (Texts{"ant", "bee", "cat"}));
  EXPECT_GE(score(context(), model, {test, test["first"]}, "accuracy"), 0.98);
  const Matrix<double> shares = gru::predict(context(), model, Texts{"bee of cat the ant"});
  EXPECT_GT(shares(0, 1), 0.9);
  EXPECT_NEAR(shares(0, 0) + shares(0, 1) + shares(0, 2), 1, 1e-6);
}

TEST_P(GruLearns, ToRememberAWordForLongerThanItWasTrainedTo) {
  Random random;
  const auto y = vector_of(200, [](Index i) { return i % 2; });
  const auto texts = [&](int least, int most) {
    return vector_of<std::string>(
        200, [&](Index i) { return (y[i] > 0 ? "yes" : "no") + filler(random, least, most); });
  };
  gru::Options options = learner(8);
  options.bucket = 1;
  const gru::Model model = gru::fit(context(), texts(1, 30), y, options);
  EXPECT_GE(score(context(), model, {texts(60, 60), y}, "accuracy"), 0.98);
}

TEST_P(GruLearns, ARegressionOnASeriesInAnyUnitsAndLayout) {
  constexpr Index rows = 300;
  Random random;
  std::vector<Index> offsets{0};
  for (Index row = 0; row < rows; ++row) offsets.push_back(offsets.back() + 2 + random.below(5));
  const Index steps = offsets.back();
  // A small signal far from zero, large noise, and a constant.
  const Matrix<float> x = matrix_of(steps, 3, [&](Index, Index j) {
    return std::array{500 + 0.1 * random.normal(), 1e6 * random.normal(), 7.0}[j];
  });
  const auto y =
      vector_of(rows, [&](Index i) { return 1e9 + 1e4 * (x(offsets[i + 1] - 1) - x(offsets[i + 1] - 2)); });
  const gru::Series series{offsets, x};
  const gru::Model model = gru::fit(context(), series, y, learner(10));
  const Matrix<double> predicted = gru::predict(context(), model, series);
  double squares = 0;
  for (Index i = 0; i < rows; ++i) squares += (predicted(i) - y[i]) * (predicted(i) - y[i]);
  EXPECT_LT(std::sqrt(squares / rows), 200);  // of a deviation of 1,414
  EXPECT_NEAR(score(context(), model, {series, y}, "rmse"), std::sqrt(squares / rows), 0.01);

  const gru::Model brief = gru::fit(context(), series, y, learner(1));
  const Matrix<double> by_column = matrix_of<double>(3, steps, [&](Index j, Index i) { return x(i, j); });
  const Matrix<float> spaced =
      matrix_of(steps, 7, [&](Index i, Index j) { return j % 3 == 0 ? x(i, j / 3) : NAN; });
  for (const Features& view : {Features(column_major(by_column.data(), steps, 3)),
                               Features(MatrixView<float>(spaced.data(), steps, 3, 7, 3))}) {
    EXPECT_TRUE(gru::predict(context(), model, gru::Series{offsets, view}) == predicted);
    EXPECT_TRUE(gru::fit(context(), gru::Series{offsets, view}, y, learner(1)).weights == brief.weights);
  }
}

TEST_P(GruLearns, TheWeightedShareOfEachClassWhereTheTextsSayNothing) {
  const Texts texts(40, "same");
  const auto y = vector_of(40, [](Index i) { return i % 4 == 0; });
  const auto share = [&](const std::vector<double>& class_weights, bool balance, const Values& weights = {}) {
    gru::Options options = learner(100);
    options.batch = 40;
    options.schedule = RateSchedule::cosine;
    options.momentum = 0.5;
    options.class_weights = class_weights;
    options.balance = balance;
    return gru::predict(context(), gru::fit(context(), texts, y, options, {.weights = weights}), texts)(0);
  };
  const auto sixfold = vector_of(40, [&](Index i) { return 1 + 5 * y[i]; });
  EXPECT_NEAR(share({}, false), 0.25, 0.01);
  EXPECT_NEAR(share({1, 9}, false), 0.75, 0.01);
  EXPECT_NEAR(share({}, false, sixfold), 2.0 / 3, 0.01);
  EXPECT_NEAR(share({3, 1}, false, sixfold), 0.4, 0.01);
  EXPECT_NEAR(share({}, true, sixfold), 0.5, 0.01);
  EXPECT_NEAR(share({1, 4}, true), 0.8, 0.01);
}

TEST_P(GruTraining, ARowOfWeightZeroSaysNothingAndTheWeightsUnitIsNoMatter) {
  for (const int classes : {0, 3}) {
    GruSample sample(mixed_lengths(20, 6), classes);
    sample.weights[3] = sample.weights[8] = 0;
    const GruFit expected(context(), sample, plain_gru(6));
    sample.y[3] = classes > 0 ? 1 : 1e12;
    for (double& weight : sample.weights) weight *= 0x1p40;
    EXPECT_LT(error_in_norm(GruFit(context(), sample, plain_gru(6)).change, expected.change), 1e-5)
        << classes;
  }
}

TEST_P(GruTraining, StepsThatNoTrainingRowReadsDoNotSetTheScaling) {
  GruSample sample(std::vector<Index>(20, 3), 2);
  sample.weights[3] = 0;
  const auto scaling = [&] {
    const gru::Series all_but_the_last{std::span(sample.offsets).first(20), sample.steps};
    const auto rows = [](const std::vector<double>& values) { return std::span(values).first(19); };
    return gru::fit(context(), all_but_the_last, rows(sample.y), plain_gru(6),
                    {.weights = rows(sample.weights)})
        .input_scaling;
  };
  const std::vector<gru::Scaling> expected = scaling();
  sample.steps(10, 0) = sample.steps(59, 1) = -9999;
  const std::vector<gru::Scaling> found = scaling();
  EXPECT_NEAR(found[0].scale, expected[0].scale, 1e-6) << "a row of weight 0";
  EXPECT_NEAR(found[1].scale, expected[1].scale, 1e-6) << "past the last offset";
}

TEST_P(GruTraining, EarlyStoppingKeepsTheBestEpoch) {
  const GruSample sample(mixed_lengths(60, 6), 2);
  const GruSample other(mixed_lengths(41, 10), 2, 7, 2);
  const gru::Dataset validation{other.texts, other.y, other.weights};
  for (const auto& [monitor, metric, name] : {std::tuple{gru::Monitor::loss, "logloss", "valid.logloss"},
                                              {gru::Monitor::auc, "auc", "valid.auc"},
                                              {gru::Monitor::accuracy, "accuracy", "valid.accuracy"}}) {
    SCOPED_TRACE(metric);
    gru::Options options = learner(50);
    options.early_stopping = 3;
    options.monitor = monitor;
    const gru::Model model = gru::fit(context(), sample.texts, sample.y, options, {.validation = validation});
    const std::vector<double> scores = curve(model, name);
    const auto best =
        monitor == gru::Monitor::loss ? std::ranges::min_element(scores) : std::ranges::max_element(scores);
    EXPECT_EQ(model.report.stop_reason, StopReason::early_stopping);
    EXPECT_EQ(model.best_epoch, best - scores.begin() + 1);
    EXPECT_EQ(model.report.steps, model.best_epoch + 3);
    EXPECT_EQ(std::ssize(scores), model.report.steps);
    EXPECT_EQ(curve(model, "train.loss").size(), scores.size());
    EXPECT_NEAR(score(context(), model, validation, metric), *best, 1e-5);

    options.early_stopping = 0;
    options.epochs = static_cast<int>(model.best_epoch);
    const gru::Model shorter =
        gru::fit(context(), sample.texts, sample.y, options, {.validation = validation});
    EXPECT_TRUE(shorter.weights == model.weights);
    EXPECT_EQ(shorter.report.stop_reason, StopReason::completed);
    EXPECT_EQ(shorter.best_epoch, options.epochs);
  }
}

// Each row is a word of its own, so only the vectors of rows that are trained on can move.
TEST_P(GruTraining, HeldOutRowsAreNeverTrainedOnAndFrozenVectorsStay) {
  const GruSample sample(std::vector<Index>(20, 1), 2);
  const Texts words = GruSample::vocabulary();
  const gru::Model start = sample.model(plain_gru(6));
  const auto moved = [&](bool tune, int early_stopping) {
    gru::Options options = learner(3);
    options.tune_vectors = tune;
    options.weight_decay = 0.1;
    options.holdout = 0.5;
    options.early_stopping = early_stopping;
    const gru::Model model =
        gru::fit(context(), std::span(words).first(20), sample.y, options, {.start = &start});
    EXPECT_FALSE(model.weights.cells == start.weights.cells);
    std::array<int, 2> by_class{};
    for (Index word = 0; word < GruSample::words; ++word)
      by_class[word % 2] +=
          std::ranges::equal(model.weights.vectors.row(word), sample.vectors.row(word)) ? 0 : 1;
    return by_class;
  };
  EXPECT_EQ(moved(false, 0), (std::array{0, 0}));
  EXPECT_EQ(moved(true, 0), (std::array{10, 10}));
  EXPECT_EQ(moved(true, 3), (std::array{5, 5}));
}

TEST_P(GruTraining, TheTrainingLossIsTheWeightedMeanOverTheEpoch) {
  const GruSample sample(mixed_lengths(21, 6), 3);
  gru::Options options = plain_gru(6);
  options.precision = Precision::float32;
  options.learning_rate = 1e-12;
  const gru::Model start = sample.model(options);
  const gru::Model model =
      gru::fit(context(), sample.texts, sample.y, options, {.weights = sample.weights, .start = &start});
  const double loss = score(context(), start, {sample.texts, sample.y, sample.weights}, "logloss");
  EXPECT_THAT(curve(model, "train.loss"), testing::Pointwise(testing::DoubleNear(1e-5), {loss, loss}));
}

TEST_P(GruTraining, TinyDataFitsWithTheDefaults) {
  for (const Index rows : {2, 3, 5, 11}) {
    const GruSample sample(std::vector<Index>(rows, 30), 2);
    const gru::Model model = gru::fit(context(), sample.texts, sample.y, {.hidden = 4, .epochs = 3});
    EXPECT_GE(model.best_epoch, 1) << rows;
    EXPECT_TRUE(std::isfinite(score(context(), model, {sample.texts, sample.y}, "logloss"))) << rows;
  }
  const Texts texts(12, "so so");
  const gru::Model constant = gru::fit(context(), texts, std::vector<double>(12, 40),
                                       {.hidden = 4, .objective = gru::Objective::regression});
  EXPECT_NEAR(gru::predict(context(), constant, texts)(0), 40, 0.5);
}

TEST_P(GruTraining, TrainingOnKeepsTheStartIfNoEpochBeatsItAndWarnsOfAnotherSplit) {
  const GruSample sample(mixed_lengths(60, 6), 2);
  gru::Options options{.hidden = 4, .epochs = 2};
  const gru::Model first = gru::fit(context(), sample.texts, sample.y, options);
  options.learning_rate = 100;
  options.seed = 1;
  const gru::Model second = gru::fit(context(), sample.texts, sample.y, options, {.start = &first});
  EXPECT_EQ(second.best_epoch, 0);
  EXPECT_TRUE(second.weights == first.weights);
  EXPECT_THAT(second.report.warnings, testing::Contains(testing::HasSubstr("may have trained on")));
}

TEST_P(GruTraining, DefaultsSuitASeriesARareClassAndTextsThatSayNothing) {
  const GruSample sample(mixed_lengths(60, 6), 2);
  const gru::Options options{.hidden = 4, .epochs = 2};
  EXPECT_EQ(gru::fit(context(), sample.series(), sample.y, options).options.input_dropout, 0);
  std::vector<double> rare(300);
  std::fill_n(rare.begin(), 4, 1);
  const gru::Model model = gru::fit(context(), Texts(300, "so so"), rare, options);
  EXPECT_GT(model.options.input_dropout, 0);
  EXPECT_THAT(curve(model, "valid.auc"), testing::ElementsAre(0.5, 0.5));
  EXPECT_THAT(model.report.warnings, testing::Contains(testing::HasSubstr("hardly beats a constant")));
}

TEST_P(GruTraining, FirstWeightsForOtherClassesLoseTheirOutputLayer) {
  const GruSample sample(mixed_lengths(20, 6), 2);
  gru::Options options = plain_gru(6);
  options.epochs = 0;
  gru::StateDict state{sample.model(options, true).weights};
  state.weights.output(0) = 7;
  state.classes = {"no", "yes"};
  const gru::Model model = gru::fit(context(), sample.series(), sample.y, options, {.first_weights = &state});
  EXPECT_TRUE(model.weights.cells == state.weights.cells);
  EXPECT_LT(model.weights.output(0), 1);
  EXPECT_THAT(model.report.warnings, testing::Contains(testing::HasSubstr("other classes")));
}

TEST_P(GruTraining, TrainingOnFromAModelIsOneLongerFit) {
  const GruSample sample(mixed_lengths(20, 6), 0);
  gru::Options options = plain_gru(6, 2, true, mean);
  options.optimiser = Optimiser::sgd;
  options.momentum = 0;
  options.tune_vectors = true;
  for (const gru::Inputs& x : {gru::Inputs(sample.texts), sample.series()}) {
    gru::Options half = options;
    half.epochs = 1;
    const gru::Model first = gru::fit(context(), x, sample.y, half);
    half.hidden = 3;
    half.pooling = max;
    const gru::Model second = gru::fit(context(), x, sample.y, half, {.start = &first});
    EXPECT_TRUE(second.weights == gru::fit(context(), x, sample.y, options).weights);
    EXPECT_EQ(second.options.hidden, 6);
    EXPECT_EQ(second.options.pooling, mean);
  }
}

TEST_P(GruTraining, ProgressShowsEachEpochAndCancellingReturnsTheModelSoFar) {
  const GruSample sample(mixed_lengths(20, 6), 2);
  std::vector<double> shown;
  const auto watch = [&](const Progress& progress) {
    EXPECT_EQ(progress.steps, 9);
    for (const Score& each : progress.scores) {
      if (each.name == "train.loss") shown.push_back(each.value);
    }
    return progress.step < 3;
  };
  const gru::Model model = gru::fit(context(), sample.texts, sample.y, learner(9), {.on_progress = watch});
  EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
  EXPECT_EQ(model.report.steps, 3);
  EXPECT_EQ(shown, curve(model, "train.loss"));
  EXPECT_TRUE(model.weights == gru::fit(context(), sample.texts, sample.y, learner(3)).weights);

  const gru::Model at_once = gru::fit(context(), sample.texts, sample.y, learner(9),
                                      {.on_progress = [](const Progress&) { return false; }});
  EXPECT_EQ(at_once.report.stop_reason, StopReason::cancelled);
  EXPECT_TRUE(std::isfinite(score(context(), at_once, {sample.texts, sample.y}, "logloss")));
}

TEST_P(GruTraining, ARateThatDivergesIsNamedAndGivesNoBrokenModel) {
  const GruSample sample(mixed_lengths(40, 6), 0);
  for (const auto& [batch, early_stopping] : {std::pair{1, 0}, {4, 0}, {4, 20}}) {
    gru::Options options = plain_gru(6);
    options.optimiser = Optimiser::sgd;
    options.learning_rate = 1e3;
    options.epochs = 20;
    options.batch = batch;
    options.early_stopping = early_stopping;
    try {
      const gru::Model model = gru::fit(context(), sample.texts, sample.y, options);
      EXPECT_THAT(model.report.warnings, Contains(HasSubstr("learning_rate")));
      EXPECT_TRUE(
          std::ranges::all_of(flat(model.weights), [](double weight) { return std::isfinite(weight); }));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("learning_rate"));
    }
  }
}

TEST_P(GruFaults, TextsThatLookMissingAreWords) {
  const Texts texts{"null", "nan", "NA", "None", "null", "nan", "NA", "None"};
  const std::vector<double> y{0, 1, 0, 1, 0, 1, 0, 1};
  const Column column = Column::text("text", texts);
  const gru::Model model = gru::fit(context(), column, y, learner(30));
  EXPECT_EQ(model.coverage.known_tokens, 8);
  EXPECT_EQ(model.coverage.empty_texts, 0);
  EXPECT_EQ(score(context(), model, {texts, y}, "accuracy"), 1);
}

TEST_P(GruFaults, ATextWithNothingToReadIsScoredFromTheFirstStateAndCounted) {
  const GruSample sample({}, 2);
  const text::WordVectors vectors = sample.word_vectors();
  const Texts texts{"", " \t\n", "w1 w2", "never seen", "w3", "w4 w1 w1", "", ""};
  const std::vector<double> y{0, 1, 0, 1, 1, 0, 1, 1};
  for (const auto& [pooling, batch] : {std::pair{last, 1}, {mean, 2}, {max, 2}, {max, 1}}) {
    gru::Options options = plain_gru(6, batch, batch == 2, pooling);
    options.splitting = text::Splitting::spaces;
    options.batch = batch;
    options.tune_vectors = pooling == mean;
    const gru::Model model = gru::fit(context(), texts, y, options, {.vectors = &vectors});
    EXPECT_EQ(model.coverage.empty_texts, 5);
    EXPECT_EQ(gru::coverage(model, texts).empty_texts, 5);
    EXPECT_THAT(model.report.warnings, Contains(HasSubstr("5 ")));
    const Matrix<double> margins = gru::predict(context(), model, texts, gru::Output::margin);
    for (Index row = 0; row < 8; ++row) {
      EXPECT_TRUE(std::isfinite(margins(row)));
      EXPECT_EQ(margins(row) == model.weights.output_bias(0), row != 2 && row != 4 && row != 5) << row;
    }
    EXPECT_THAT(gru::predict(context(), model, Texts(3), gru::Output::pooled).values(), testing::Each(0));
    EXPECT_EQ(gru::predict(context(), model, Texts{}).rows(), 0);
  }
}

TEST_P(GruFaults, UnknownTokensAndLongTextsFollowTheirOptions) {
  const GruSample sample(mixed_lengths(20, 10), 2);
  const text::WordVectors vectors = sample.word_vectors();
  for (const gru::Unknown unknown : {gru::Unknown::skip, gru::Unknown::zero, gru::Unknown::mean}) {
    gru::Options options = plain_gru(6, 1, true);
    options.splitting = text::Splitting::spaces;
    options.unknown = unknown;
    options.max_tokens = 4;
    const gru::Model model = gru::fit(context(), sample.texts, sample.y, options, {.vectors = &vectors});
    const Matrix<double> p = gru::predict(
        context(), model, Texts{"w1 w2", "w1 what w2", "W1 who w2", "w1 w2 w3 w4", "w1 w2 w3 w4 w5"});
    EXPECT_EQ(p(0) == p(1), unknown == gru::Unknown::skip);
    EXPECT_EQ(p(1), p(2));
    EXPECT_NE(p(0), p(3));
    EXPECT_EQ(p(3), p(4));
  }
}

TEST_P(GruFaults, BothDirectionsEndAPalindromeInOneStateIfTheyShareWeights) {
  const Texts texts{"w1 w2 w3 w2 w1", "w4 w5 w6 w7 w8 w9 w1 w2 w3", "w3 w2 w1 w9 w8 w7 w6 w5 w4"};
  for (const int hidden : {5, 50, 130}) {
    gru::Model model = GruSample({}, 2).model(plain_gru(hidden, 1, true));
    model.weights.cells[1] = model.weights.cells[0];
    const Matrix<double> finals = gru::predict(context(), model, texts, gru::Output::pooled);
    const auto apart = [&](Index forward, Index backward) {
      return error_in_norm(finals.row(forward).first(hidden), finals.row(backward).last(hidden));
    };
    EXPECT_LT(apart(0, 0), 1e-6);
    EXPECT_LT(apart(1, 2), 1e-6);
    EXPECT_GT(apart(1, 1), 0.1);
  }
}

}  // namespace
}  // namespace lockstep::test
