// Tables on which other libraries' generators have failed, and what fit and sample promise.
#include <chrono>
#include <map>
#include <numeric>
#include <set>

#include "lockstep/gan.hpp"
#include "support/checks.hpp"
#include "support/samples.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

using enum ErrorCode;
using testing::Contains, testing::HasSubstr;
using Texts = std::vector<std::string>;

LOCKSTEP_DEVICE_SUITE(GanFaults);
// These need a network that has learnt something, so the best CPU variant stands for all.
using GanLearning = OnEveryDevice;
using SlowGanFaults = OnEveryDevice;
INSTANTIATE_TEST_SUITE_P(, GanLearning, testing::Values("cpu", "cuda"), device_label);
INSTANTIATE_TEST_SUITE_P(, SlowGanFaults, testing::Values("cpu", "cuda"), device_label);

constexpr double missing = std::numeric_limits<double>::quiet_NaN();

gan::Options brief(gan::Options options = {}) {
  options.noise = 8;
  options.width = 16;
  options.steps = 20;
  options.batch = 32;
  options.holdout = 0;
  return options;
}

gan::Options modest(int steps) {
  return {
      .bins = 8, .noise = 16, .width = 48, .steps = steps, .batch = 256, .learning_rate = 0.01, .holdout = 0};
}

Texts texts_of(const Column& column) {
  return vector_of<std::string>(column.size(), [&](Index i) { return column.text_at(i); });
}

std::set<std::string> values_of(const Column& column) {
  const Texts texts = texts_of(column);
  return {texts.begin(), texts.end()};
}

Texts rows_of(const Table& table) {
  Texts rows(table.rows());
  for (const Column& column : table.columns()) {
    for (Index i = 0; i < table.rows(); ++i) rows[i] += column.text_at(i) + ',';
  }
  return rows;
}

double share_where(Index rows, const std::function<bool(Index)>& holds) {
  const auto held = vector_of(rows, holds);
  return std::accumulate(held.begin(), held.end(), 0.0) / static_cast<double>(rows);
}

double share_of(const Column& column, const std::string& value) {
  return share_where(column.size(), [&](Index i) { return column.text_at(i) == value; });
}

double share_between(const Column& column, double low, double high) {
  return share_where(column.size(),
                     [&](Index i) { return column.numbers()[i] >= low && column.numbers()[i] <= high; });
}

double correlation(std::span<const double> x, std::span<const double> y) {
  const auto covariance = [](std::span<const double> a, std::span<const double> b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0) -
           std::reduce(a.begin(), a.end()) * std::reduce(b.begin(), b.end()) / static_cast<double>(a.size());
  };
  return covariance(x, y) / std::sqrt(covariance(x, x) * covariance(y, y));
}

/// A day from the start of the year on, as 20230623.
int date_number(int year, int days_later) {
  using std::chrono::days, std::chrono::sys_days, std::chrono::year_month_day;
  const year_month_day date{sys_days{std::chrono::year{year} / 1 / 1} + days{days_later}};
  return int{date.year()} * 10'000 + static_cast<int>(unsigned{date.month()} * 100 + unsigned{date.day()});
}

bool is_date(int number) {
  return std::chrono::year_month_day(std::chrono::year(number / 10'000) / (number / 100 % 100) /
                                     (number % 100))
      .ok();
}

/// Independent columns, each of an awkward kind.
Table awkward_table() {
  constexpr Index rows = 10'000;
  Random random;
  const auto numbers = [&](const std::string& name, const auto& value) {
    return Column::numeric(name, vector_of(rows, value));
  };
  const auto texts = [&](const std::string& name, const auto& value) {
    return Column::categorical(name, vector_of<std::string>(rows, value));
  };
  return Table({numbers("skewed", [&](Index) { return std::exp(2 * random.normal()); }),
                numbers("day", [&](Index) { return 1 + random.below(31); }),
                numbers("claim", [&](Index i) { return i % 10 == 0 ? std::exp(random.normal()) : 0; }),
                numbers("price", [&](Index) { return (100 + random.below(50'000)) / 100.0; }),
                numbers("unit", [&](Index) { return random.uniform(-1, 1); }),
                numbers("sold", [&](Index) { return date_number(2021, random.below(1000)); }),
                texts("built",
                      [&](Index) {
                        return concat(date_number(1555, random.below(3000))).insert(6, "-").insert(4, "-");
                      }),
                texts("rare", [](Index i) { return i % 100 == 0   ? "b"
                                                   : i % 100 == 1 ? "c"
                                                                  : "a"; }),
                texts("fraud", [](Index i) { return i % 100 == 7 ? "yes" : "no"; }),
                numbers("code", [&](Index) { return 3 * random.below(50); }),
                texts("email", [](Index i) { return concat("private", 7919 * i, "@example.org"); })});
}

/// `pay` follows `job`, and is empty without one. `grade` and `letter` are tied. One row in 500 is a pilot's,
/// in the north and on the highest pay.
Table linked_table() {
  Random random;
  std::array<Texts, 3> texts;
  std::array<std::vector<double>, 2> numbers;
  for (int i = 0; i < 5000; ++i) {
    const int job = i % 500 == 9 ? 3 : i % 10 < 3 ? 0 : i % 10 < 7 ? 1 : 2;
    const int grade = random.below(3);
    texts[0].emplace_back(job == 3 || random.below(2) == 0 ? "north" : "south");
    texts[1].emplace_back(std::array{"none", "clerk", "chef", "pilot"}[job]);
    texts[2].emplace_back(1, "abc"[grade]);
    numbers[0].push_back(job == 0 ? missing : job == 3 ? 9000 : 1000 * job + random.below(500));
    numbers[1].push_back(1 + grade);
  }
  return Table({Column::categorical("region", texts[0]), Column::categorical("job", texts[1]),
                Column::numeric("pay", numbers[0]), Column::numeric("grade", numbers[1]),
                Column::categorical("letter", texts[2])});
}

/// Correlated columns with tails as heavy as Cauchy's.
Table heavy_table(Index rows, unsigned seed = 1) {
  Random random(seed);
  const auto common = vector_of(rows, [&](Index) { return random.normal(); });
  std::vector<Column> columns;
  for (const char* name : {"a", "b", "c", "d"}) {
    columns.push_back(Column::numeric(
        name, vector_of(rows, [&](Index i) {
          return std::tan(std::acos(0.0) * std::erf((common[i] + 0.5 * random.normal()) / std::sqrt(2.5)));
        })));
  }
  return Table(std::move(columns));
}

struct Fitted {
  Table real;
  gan::Model model;
  Table sample;
};

/// One fit on each device, for all the tests that ask.
struct SharedFit {
  Table (*make)();
  gan::Options options;
  std::map<std::string, Fitted> fits{};

  const Fitted& operator()(Context& context) {
    if (!fits.contains(context.device())) {
      const Table real = make();
      const gan::Model model = gan::fit(context, real, options);
      fits[context.device()] = {real, model, gan::sample(context, model, 10'000)};
    }
    return fits.at(context.device());
  }
};

SharedFit awkward{awkward_table, brief({.categorical = {"code"}, .bins = 8})};
SharedFit linked{linked_table, modest(1500)};
SharedFit linked_by_default{linked_table, {}};

// CTGAN and SDV left the range, smeared point masses and rounded wrongly.
TEST_P(GanFaults, NumbersKeepTheirRangePrecisionAndPointMasses) {
  const auto& [real, model, sample] = awkward(context());
  ASSERT_EQ(sample.names(), real.names());
  for (const char* name : {"skewed", "day", "claim", "price", "unit", "sold"}) {
    const auto [low, high] = std::ranges::minmax(real[name].numbers());
    EXPECT_EQ(share_between(sample[name], low, high), 1) << name;
  }
  EXPECT_EQ(values_of(sample["day"]), values_of(real["day"]));
  EXPECT_NEAR(share_of(sample["claim"], "0"), 0.9, 0.012);
  const auto share_rounded = [](const Column& column, double scale) {
    return share_where(column.size(), [&](Index i) {
      return std::round(column.numbers()[i] * scale) / scale == column.numbers()[i];
    });
  };
  EXPECT_EQ(share_rounded(sample["price"], 100), 1);
  EXPECT_NEAR(share_rounded(sample["price"], 10), 0.1, 0.02);
  EXPECT_LT(share_rounded(sample["unit"], 1000), 0.01);
}

TEST_P(GanFaults, DatesAreValidAndKeepTheirFormatAndRange) {
  const auto& [real, model, sample] = awkward(context());
  for (const double day : sample["sold"].numbers())
    ASSERT_TRUE(day == std::floor(day) && is_date(static_cast<int>(day))) << day;
  const std::set<std::string> seen = values_of(real["built"]);
  const std::set<std::string> made = values_of(sample["built"]);
  EXPECT_GT(made.size(), 2000);
  EXPECT_GE(*made.begin(), *seen.begin());
  EXPECT_LE(*made.rbegin(), *seen.rbegin());
  for (std::string day : made) {
    ASSERT_TRUE(day.size() == 10 && day[4] == '-' && day[7] == '-') << day;
    ASSERT_TRUE(is_date(std::stoi(day.erase(7, 1).erase(4, 1)))) << day;
  }
}

// SDV lost rare levels and invented codes, and CTGAN made 1% a third.
TEST_P(GanFaults, LevelsKeepTheirRatesAndNoneIsInvented) {
  const auto& [real, model, sample] = awkward(context());
  EXPECT_NEAR(share_of(sample["rare"], "b"), 0.01, 0.004);
  EXPECT_NEAR(share_of(sample["rare"], "c"), 0.01, 0.004);
  EXPECT_NEAR(share_of(sample["fraud"], "yes"), 0.01, 0.004);
  EXPECT_EQ(values_of(sample["code"]), values_of(real["code"]));
}

TEST_P(GanFaults, NeitherTheModelNorASampleHoldsAnIdentifier) {
  const auto& [real, model, sample] = awkward(context());
  const std::vector<std::byte> bytes = to_bytes(model);
  const std::string_view file(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  EXPECT_NE(file.find("email"), std::string_view::npos);
  const std::set<std::string> made = values_of(sample["email"]);
  EXPECT_EQ(made.size(), sample.rows());
  for (const std::string& email : texts_of(real["email"]))
    ASSERT_TRUE(file.find(email) == std::string_view::npos && !made.contains(email)) << email;
}

// CTGAN and SDV ran out of memory.
TEST_P(SlowGanFaults, ThreeHundredThousandDistinctStringsTakeLittleMemory) {
  const auto names = vector_of<std::string>(300'000, [](Index i) { return "n" + std::to_string(i); });
  const Table table(
      {Column::text("name", names), Column::numeric("x", vector_of(300'000, [](Index i) { return i % 3; }))});
  const gan::Model model = gan::fit(context(), table, brief());
  EXPECT_LT(to_bytes(model).size(), 100'000);
  EXPECT_LT(context().peak_memory(), 256 << 20);
  EXPECT_EQ(values_of(gan::sample(context(), model, 100)["name"]).size(), 100);
}

TEST_P(GanFaults, ASeedRepeatsASampleWholeOrInPiecesAndAfterReloading) {
  const gan::Model& model = awkward(context()).model;
  const ScratchFolder folder;
  save(model, folder.path() / "model");
  const auto loaded = load<gan::Model>(folder.path() / "model");
  EXPECT_TRUE(to_bytes(loaded) == to_bytes(model));
  for (const std::vector<gan::Condition>& where :
       {std::vector<gan::Condition>{}, {{"fraud", "no"}, {"day", "17"}}}) {
    const Texts whole = rows_of(gan::sample(context(), model, 1100, {.seed = 5, .where = where}));
    Texts pieces;
    for (const Index count : {10, 0, 1, 1089}) {
      const Table piece =
          gan::sample(context(), loaded, count, {.seed = 5, .first = std::ssize(pieces), .where = where});
      std::ranges::move(rows_of(piece), std::back_inserter(pieces));
    }
    EXPECT_EQ(pieces, whole) << where.size() << " conditions";
    EXPECT_NE(gan::sample(context(), model, 1, {.seed = 6, .where = where})["unit"].text_at(0),
              gan::sample(context(), model, 1, {.seed = 5, .where = where})["unit"].text_at(0));
  }
}

TEST_P(GanFaults, AFitDependsOnItsOwnSeedAndNotOnSamplesDrawnBefore) {
  const Table table = heavy_table(300);
  const gan::Model first = gan::fit(context(), table, brief({.seed = 1}));
  gan::sample(context(), first, 10, {.seed = 9});
  EXPECT_TRUE(to_bytes(gan::fit(context(), table, brief({.seed = 1}))) == to_bytes(first));
  EXPECT_NE(gan::fit(context(), table, brief({.seed = 2})).generator, first.generator);
}

// CTGAN needed a multiple of its packs, and took no step on fewer rows than a batch.
TEST_P(GanFaults, ThirtyRowsTrainWithAnyBatchAndAreWarnedOf) {
  const Table table = heavy_table(30);
  for (const int batch : {1, 17, 500}) {
    const gan::Model model =
        gan::fit(context(), table, {.noise = 8, .width = 16, .steps = 10, .batch = batch});
    EXPECT_EQ(model.options.batch, batch + batch % 2);
    EXPECT_EQ(model.report.steps, 10);
    EXPECT_THAT(model.report.warnings, Contains(HasSubstr("copying")));
    EXPECT_NE(gan::fit(context(), table, {.noise = 8, .width = 16, .steps = 1, .batch = batch}).generator,
              model.generator);
  }
}

TEST_P(GanFaults, KeysAndPersonalDetailsThatRepeatAreNotCopied) {
  const Table table(
      {Column::numeric("customer_id", vector_of(900, [](Index i) { return 70'000 + i % 150 * 7; })),
       Column::categorical(
           "email", vector_of<std::string>(900, [](Index i) { return concat("user", i % 150, "@mail"); })),
       Column::numeric("x", vector_of(900, [](Index i) { return i % 3; }))});
  const gan::Model model = gan::fit(context(), table, brief());
  EXPECT_TRUE(model.schema.inputs[1].levels.empty());
  const Table sample = gan::sample(context(), model, 200);
  EXPECT_EQ(share_between(sample["customer_id"], 70'000, 72'000), 0);
  EXPECT_THAT(texts_of(sample["email"]), testing::Each(testing::Not(HasSubstr("@"))));
}

TEST_P(GanFaults, StrayValuesKeepTheirShareAndLeaveTheGapEmpty) {
  Random random;
  const Table table(
      {Column::numeric("pay", vector_of(1000, [&](Index i) {
                         return i == 0 ? 98'765'432 : i < 4 ? -999 : 50'000 + random.below(9000);
                       }))});
  const Column pay = gan::sample(context(), gan::fit(context(), table, brief()), 40'000)["pay"];
  EXPECT_NEAR(share_between(pay, 1e6, 1e8), 0.001, 0.0007);
  EXPECT_NEAR(share_of(pay, "-999"), 0.003, 0.0015);
  EXPECT_EQ(share_between(pay, -998, 49'000), 0);
}

TEST_P(GanFaults, TrainingOnFollowsTheNewTableAndWarnsOfItsRange) {
  const auto table_of = [](Index yes, double top) {
    return Table({Column::categorical(
                      "k", vector_of<std::string>(1000, [&](Index i) { return i < yes ? "yes" : "no"; })),
                  Column::numeric("x", vector_of(1000, [&](Index i) {
                                    return top * static_cast<double>(i * 7 % 100);
                                  }))});
  };
  const gan::Model first = gan::fit(context(), table_of(100, 1), brief());
  const gan::Model second = gan::fit(context(), table_of(700, 2), brief(), {.start = &first});
  EXPECT_NEAR(share_of(gan::sample(context(), second, 4000)["k"], "yes"), 0.7, 0.03);
  EXPECT_THAT(second.report.warnings, Contains(HasSubstr("outside the range")));
}

TEST_P(GanFaults, CancellingGivesAModelThatSamples) {
  gan::Options options = brief();
  options.steps = 1'000'000;
  const gan::Model model =
      gan::fit(context(), heavy_table(300), options,
               {.on_progress = [](const Progress& progress) { return progress.step == 0; }});
  EXPECT_EQ(model.report.stop_reason, StopReason::cancelled);
  EXPECT_THAT(model.report.steps, testing::AllOf(testing::Gt(0), testing::Lt(1000)));
  EXPECT_EQ(gan::sample(context(), from_bytes<gan::Model>(to_bytes(model)), 5).rows(), 5);
}

TEST_P(GanFaults, CentroidsComeFromAMixtureOrFromATable) {
  Random random;
  const Table table({Column::numeric(
      "x", vector_of(2000, [&](Index i) { return (i % 4 == 0 ? 100 : 0) + random.normal(); }))});
  const Table found = gmm::centroids(gmm::fit(context(), table, {.components = 2}));
  const Table typed({Column::categorical("column", {"x", "x"}), Column::numeric("weight", {0.75, 0.25}),
                     Column::numeric("mean", {0, 100}), Column::numeric("standard_deviation", {1, 1})});
  for (const Table* centroids : {&found, &typed, static_cast<const Table*>(nullptr)}) {
    const gan::Encoding encoding = centroids == nullptr ? gan::Encoding::centroids : gan::Encoding::quantiles;
    const gan::Model model =
        gan::fit(context(), table, brief({.encoding = encoding}), {.centroids = centroids});
    const gan::Piece& highest = model.columns.at(0).bins.back().pieces.back();
    EXPECT_GT(highest.deviation, 0);
    if (centroids != nullptr) {
      EXPECT_EQ(highest.mean, std::ranges::max((*centroids)["mean"].numbers()));
    }
    const Column x = gan::sample(context(), model, 4000)["x"];
    EXPECT_NEAR(share_between(x, 96, 104), 0.25, 0.03);
    EXPECT_NEAR(share_between(x, -1, 1), 0.75 * 0.683, 0.04);
    EXPECT_LT(share_between(x, 5, 95), 0.01);
  }
}

TEST_P(GanFaults, BadInputIsRefusedByName) {
  const auto& [real, model, sample] = awkward(context());
  const Table table({real["unit"], real["fraud"]});
  const auto fit = [&](const gan::Options& options, const gan::FitExtras& extras = {}) {
    return [=, this, &table] { gan::fit(context(), table, options, extras); };
  };
  const auto draw = [&, &from = model](Index count, const gan::Request& request = {}) {
    return [=, this, &from] { gan::sample(context(), from, count, request); };
  };
  EXPECT_TRUE(refuses(invalid_data, {"gan::fit", "no rows"}, [&] { gan::fit(context(), table.take({})); }));
  EXPECT_TRUE(refuses(invalid_argument, {"'steps'", "-1"}, fit({.steps = -1})));
  EXPECT_TRUE(refuses(invalid_argument, {"'frod'", "'fraud'"}, fit(brief({.categorical = {"frod"}}))));
  EXPECT_TRUE(refuses(invalid_data, {"'fraud'"}, fit(brief({.dates = {"fraud"}}))));
  EXPECT_TRUE(refuses(invalid_data, {"columns"}, fit(brief(), {.ignore = {"unit", "fraud"}})));
  EXPECT_TRUE(refuses(invalid_argument, {"'skewed'"}, fit(brief(), {.start = &model})));
  EXPECT_TRUE(refuses(invalid_argument, {"gan::sample", "-1"}, draw(-1)));
  EXPECT_TRUE(refuses(invalid_argument, {"-3"}, draw(1, {.first = -3})));
  EXPECT_TRUE(refuses(invalid_argument, {"'frod'"}, draw(1, {.where = {{"frod", "no"}}})));
  EXPECT_TRUE(refuses(invalid_argument, {"'fraud'", "maybe"}, draw(1, {.where = {{"fraud", "maybe"}}})));
  EXPECT_TRUE(
      refuses(invalid_argument, {"'fraud'"}, draw(1, {.where = {{"fraud", "no"}, {"fraud", "yes"}}})));
  EXPECT_TRUE(refuses(invalid_argument, {"'price'", "cheap"}, draw(1, {.where = {{"price", "cheap"}}})));
  EXPECT_TRUE(refuses(invalid_argument, {"'day'", "40"}, draw(1, {.where = {{"day", "40"}}})));
}

double share_tied(const Table& sample) {
  const Texts letters = texts_of(sample["letter"]);
  const auto grades = sample["grade"].numbers();
  return share_where(sample.rows(), [&](Index i) { return letters[i][0] - 'a' + 1 == grades[i]; });
}

double share_paid_if_employed(const Table& sample) {
  const Texts pay = texts_of(sample["pay"]);
  const Texts job = texts_of(sample["job"]);
  return share_where(sample.rows(), [&](Index i) { return pay[i].empty() == (job[i] == "none"); });
}

TEST_P(GanLearning, ASmallNetworkTiesMissingCellsAndNumbersToTheirCategories) {
  const Table& sample = linked(context()).sample;
  EXPECT_NEAR(share_of(sample["pay"], ""), 0.3, 0.02);
  EXPECT_GE(share_paid_if_employed(sample), 0.99);
  EXPECT_GE(share_tied(sample), 0.99);
}

// CTGAN misplaced a condition on any but the first categorical column.
TEST_P(GanLearning, EveryRowMeetsItsConditionsAndOtherColumnsFollow) {
  const gan::Model& model = linked(context()).model;
  const auto given = [&](const std::vector<gan::Condition>& where) {
    Table sample = gan::sample(context(), model, 500, {.where = where});
    for (const auto& [column, value] : where) EXPECT_EQ(share_of(sample[column], value), 1) << column.text;
    return sample;
  };
  const Table chefs = given({{"job", "chef"}});
  EXPECT_GT(share_between(chefs["pay"], 2000, 2499), 0.8);
  EXPECT_NEAR(share_of(chefs["region"], "north"), 0.5, 0.12);
  const Table several = given({{"letter", "c"}, {"job", "none"}, {"region", "south"}});
  EXPECT_GT(share_of(several["pay"], ""), 0.9);
  EXPECT_GT(share_tied(several), 0.9);
  EXPECT_GT(share_of(given({{"pay", "1100"}})["job"], "clerk"), 0.9);
  EXPECT_GT(share_of(given({{"pay", ""}})["job"], "none"), 0.9);
  EXPECT_GT(share_tied(given({{"grade", "2"}})), 0.9);
  EXPECT_EQ(values_of(given({{"job", "pilot"}})["letter"]).size(), 3);
}

TEST_P(GanLearning, ATightRelationBetweenNumbersSurvives) {
  Random random;
  const auto x = vector_of(3000, [&](Index) { return random.normal(); });
  const auto y = vector_of(3000, [&](Index i) { return 50 - 20 * (x[i] + 0.0448 * random.normal()); });
  const Table table({Column::numeric("x", x), Column::numeric("y", y)});
  const Table sample = gan::sample(context(), gan::fit(context(), table, modest(100)), 3000);
  EXPECT_NEAR(correlation(sample["x"].numbers(), sample["y"].numbers()), -0.999, 0.0003);
}

// SDV and CTGAN showed good losses beside bad data.
TEST_P(GanLearning, TheReportOnHeavyTailsIsPoorAtFirstAndGoodAfterResuming) {
  const Table table = heavy_table(4000);
  gan::Options options = modest(1);
  options.holdout = 0.25;
  const gan::Model begun = gan::fit(context(), table, options);
  EXPECT_EQ(begun.quality.held_out_rows, 1000);
  EXPECT_LT(begun.quality.detection, 0.3);
  const auto loaded = from_bytes<gan::Model>(to_bytes(begun));
  const gan::Model model = gan::fit(context(), table, modest(500), {.start = &loaded});
  EXPECT_EQ(model.report.steps, 501);
  EXPECT_EQ(model.quality.held_out_rows, 1000);
  EXPECT_GT(model.quality.shapes, 0.95);
  EXPECT_GT(model.quality.detection, 0.7);

  gan::Options gentle = modest(1);
  gentle.learning_rate = 1e-6;
  EXPECT_GT(gan::fit(context(), table, gentle, {.start = &model}).quality.detection, 0.7)
      << "it began afresh";
}

TEST_P(SlowGanFaults, ByDefaultTwoHundredRowsAreLearntButNotMemorised) {
  const Table table = heavy_table(200);
  const gan::Quality quality =
      gan::evaluate(context(), gan::fit(context(), table, {.holdout = 0}), heavy_table(400, 2), &table);
  EXPECT_LT(quality.memorised, 0.25);
  EXPECT_EQ(quality.copies, 0);
  EXPECT_GT(quality.detection, 0.5);
}

// SDV lost missing values, and CTGAN the link between a number and a category.
TEST_P(SlowGanFaults, ByDefaultMissingCellsAndNumbersStayTiedToTheirCategories) {
  const auto& [real, model, sample] = linked_by_default(context());
  EXPECT_GT(model.quality.detection, 0.85);
  EXPECT_NEAR(share_of(sample["pay"], ""), 0.3, 0.02);
  EXPECT_GE(share_paid_if_employed(sample), 0.99);
  EXPECT_GE(share_tied(sample), 0.99);
}

TEST_P(SlowGanFaults, ByDefaultOtherColumnsFollowALevelOfOneRowIn500) {
  const Table pilots =
      gan::sample(context(), linked_by_default(context()).model, 500, {.where = {{"job", "pilot"}}});
  EXPECT_GT(share_of(pilots["region"], "north"), 0.8);
  EXPECT_GT(share_between(pilots["pay"], 2400, 9000), 0.8);  // as 6% of all rows are
}

}  // namespace
}  // namespace lockstep::test
