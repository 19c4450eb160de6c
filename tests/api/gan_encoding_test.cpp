// The GAN's columns, from a table to tokens and back with no network between, and its model file.
#include <cmath>
#include <random>
#include <set>

#include "core/archive.hpp"
#include "core/dates.hpp"
#include "gan/encoding.hpp"
#include "support/checks.hpp"

namespace lockstep::test {
namespace {

using gan::ColumnType;
using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::MatchesRegex;
using Numbers = std::vector<double>;
using Texts = std::vector<std::string>;

class GanEncoding : public testing::Test {
 protected:
  double uniform() { return std::uniform_real_distribution<>()(random_); }
  double normal() { return std::normal_distribution<>()(random_); }

  void learn(std::vector<Column> columns, const gan::Options& options = {},
             const gan::FitExtras& extras = {}) {
    table = Table(std::move(columns));
    model = {};
    model.options = options;
    tokens = gan::learn_encoding(context, model, table, extras, 2);
    gan::check_columns(model);
    EXPECT_TRUE(gan::encode(model, table, 1) == tokens);
    back = gan::decode(model, tokens, {}, 1, 0, 2);
    ASSERT_EQ(back.names(), table.names());
    EXPECT_TRUE(std::ranges::equal(back.columns(), table.columns(), {}, &Column::kind, &Column::kind));
  }

  /// What a generator that had learnt no link between the columns would give.
  Table with_shuffled_tokens(const std::vector<gan::Condition>& conditions = {}) {
    const gan::Given given = gan::read_conditions(model, conditions);
    gan::Tokens shuffled = tokens;
    for (Index i = 0; i < tokens.rows(); ++i) {
      for (Index j = 0; j < tokens.columns(); ++j)
        shuffled(i, j) =
            given.tokens[j] >= 0 ? given.tokens[j] : tokens(static_cast<Index>(random_() % tokens.rows()), j);
    }
    return gan::decode(model, shuffled, given, 2, 0, 1);
  }

  testing::AssertionResult refuses_condition(std::initializer_list<std::string_view> phrases,
                                             const std::vector<gan::Condition>& conditions) {
    return refuses(ErrorCode::invalid_argument, phrases, [&] { gan::read_conditions(model, conditions); });
  }

  Context context{"cpu"};
  Table table;
  gan::Model model;
  gan::Tokens tokens;
  Table back;

 private:
  std::mt19937_64 random_{7};
};

Column numbers(std::string name, Index rows, const std::function<double(Index)>& cell) {
  Numbers cells(rows);
  for (Index i = 0; i < rows; ++i) cells[i] = cell(i);
  return Column::numeric(std::move(name), std::move(cells));
}

Column texts(std::string name, Index rows, const std::function<std::string(Index)>& cell) {
  Texts cells(rows);
  for (Index i = 0; i < rows; ++i) cells[i] = cell(i);
  return Column::categorical(std::move(name), cells);
}

Texts cells_of(const Column& column) {
  Texts cells(column.size());
  for (Index i = 0; i < column.size(); ++i) cells[i] = column.text_at(i);
  return cells;
}

std::set<std::string> distinct(const Column& column) {
  const Texts cells = cells_of(column);
  return {cells.begin(), cells.end()};
}

Index count(const Column& column, const std::string& cell) {
  return std::ranges::count(cells_of(column), cell);
}

Numbers sorted(const Column& column) {
  Numbers cells;
  std::ranges::copy_if(column.numbers(), std::back_inserter(cells), [](double x) { return !std::isnan(x); });
  std::ranges::sort(cells);
  return cells;
}

/// Expects the second column to lie in the first's range, and within this Kolmogorov distance of it.
void expect_like(const Column& real, const Column& made, double distance) {
  SCOPED_TRACE(real.name());
  const Numbers a = sorted(real);
  const Numbers b = sorted(made);
  EXPECT_GE(b.front(), a.front());
  EXPECT_LE(b.back(), a.back());
  const auto below = [](const Numbers& cells, double x) {
    return static_cast<double>(std::ranges::upper_bound(cells, x) - cells.begin()) /
           static_cast<double>(cells.size());
  };
  double worst = 0;
  for (const double x : a) worst = std::max(worst, std::abs(below(a, x) - below(b, x)));
  EXPECT_LT(worst, distance);
}

TEST_F(GanEncoding, NumbersKeepTheirRangePrecisionAndPointMasses) {
  constexpr Index rows = 5000;
  learn({numbers("claim", rows, [&](Index) { return uniform() < 0.9 ? 0 : std::exp(2 * normal()); }),
         numbers("price", rows,
                 [&](Index i) { return i < 3 ? 5 + uniform() : std::round(1e4 * std::exp(normal())) / 100; }),
         numbers("unit", rows, [&](Index i) { return i % 10 == 0 ? NAN : 2 * uniform() - 1; }),
         numbers("loan", rows, [&](Index) { return 100 * std::round(1000 * std::exp(normal())); }),
         numbers("half", rows, [&](Index) { return std::round(2000 * normal()) / 2; }),
         numbers("filled", rows,
                 [&](Index i) { return i % 5 == 0 ? 29.699118 : std::round(3000 * uniform()) / 10; }),
         numbers("apart", rows,
                 [&](Index i) { return i % 20 == 0 ? -9999 : uniform() + (i % 3 == 0 ? 1000 : 0); }),
         numbers("wild", rows, [&](Index i) {
           return i < 2 ? INFINITY : i == 2 ? -INFINITY : 1.7e308 * (2 * uniform() - 1);
         })});
  for (const Column& column : table.columns()) expect_like(column, back[column.name()], 0.015);
  for (const auto& [name, cell] : {std::pair{"claim", "0"},
                                   {"unit", ""},
                                   {"filled", "29.699118"},
                                   {"apart", "-9999"},
                                   {"wild", "inf"},
                                   {"wild", "-inf"}})
    EXPECT_EQ(count(back[name], cell), count(table[name], cell)) << name;
  for (Index i = 0; i < rows; ++i) {
    const double price = back["price"].numbers()[i];
    ASSERT_EQ(price, std::round(100 * price) / 100);
    ASSERT_EQ(std::fmod(back["loan"].numbers()[i], 100), 0);
    ASSERT_EQ(std::fmod(back["half"].numbers()[i], 0.5), 0);
    ASSERT_FALSE(back["apart"].numbers()[i] > 1 && back["apart"].numbers()[i] < 1000);
  }
  EXPECT_GT(distinct(back["unit"]).size(), 4400);
  EXPECT_EQ(model.columns[2].ranks.front(), -2);
  EXPECT_THAT(std::span(model.columns[2].ranks).last(2), ElementsAre(2, 0));
  EXPECT_THAT(model.report.warnings, IsEmpty());
}

TEST_F(GanEncoding, SharedValuesKeepTheirFrequenciesAndOthersAreNotStored) {
  learn({numbers("x", 20000, [&](Index i) { return i % 200 == 0 ? 0.123 : i % 2 == 0 ? 0.5 : uniform(); })});
  EXPECT_NEAR(count(back["x"], "0.123"), 100, 30);
  const Numbers real = sorted(table["x"]);
  std::set<double> stored;
  for (const gan::Bin& bin : model.columns[0].bins) {
    for (const gan::Piece& piece : bin.pieces) stored.insert({piece.low, piece.high});
  }
  EXPECT_LT(stored.size(), 1000);
  std::erase_if(stored, [&](double x) { return !std::ranges::binary_search(real, x); });
  EXPECT_THAT(stored, ElementsAre(0.123, 0.5));
}

TEST_F(GanEncoding, DegenerateColumnsAndTinyTablesComeBack) {
  for (const Index rows : {1, 2, 3, 7, 30}) {
    learn({numbers("constant", rows, [](Index) { return 0.1; }),
           numbers("empty", rows, [](Index) { return NAN; }), texts("blank", rows, [](Index) { return ""; }),
           numbers("flag", rows, [](Index i) { return i % 2; }),
           texts("truth", rows, [](Index i) { return i % 2 == 0 ? "true" : "false"; }),
           numbers("x", rows, [&](Index) { return normal(); })});
    for (const char* name : {"constant", "empty", "blank", "flag", "truth"})
      EXPECT_EQ(cells_of(back[name]), cells_of(table[name])) << name;
    expect_like(table["x"], back["x"], 0.7);
    EXPECT_LE(model.columns[5].shares.size(), 3);
  }
}

TEST_F(GanEncoding, CategoriesArePooledAndRareOnesOfManyAreWithheld) {
  constexpr Index rows = 20000;
  learn({texts("country", rows,
               [](Index i) { return i == 5       ? "rare"
                                    : i % 9 == 0 ? ""
                                                 : concat("c", i % 40); }),
         texts("town", rows,
               [](Index i) {
                 return i < 50 ? concat("secret", i / 2) : concat("t", i % 2 == 0 ? i % 20 : i % 600);
               }),
         numbers("code", rows, [](Index i) { return i % 50 * 3; })},
        {.categorical = {"code"}, .max_levels = 64});
  EXPECT_EQ(cells_of(back["country"]), cells_of(table["country"]));
  EXPECT_EQ(cells_of(back["code"]), cells_of(table["code"]));
  EXPECT_EQ(model.columns[1].shares.size(), 64);
  EXPECT_THAT(model.schema.inputs[1].levels, Each(testing::StartsWith("t")));
  EXPECT_EQ(distinct(back["town"]).size(), 310);
  EXPECT_THAT(model.report.warnings, ElementsAre(HasSubstr("'town' has 25 categories too rare")));

  EXPECT_THAT(distinct(with_shuffled_tokens({{"town", "t599"}, {2, "3.0"}})["town"]), ElementsAre("t599"));
  EXPECT_THAT(distinct(with_shuffled_tokens({{"country", ""}})["country"]), ElementsAre(""));
  EXPECT_TRUE(refuses_condition({"'country'", "did you mean 'rare'"}, {{"country", "rate"}}));
  EXPECT_TRUE(refuses_condition({"'code'", "two conditions"}, {{"code", "3"}, {2, "6"}}));
  EXPECT_TRUE(refuses_condition({"'town'", "no missing cell"}, {{"town", ""}}));
  const Table other({Column::categorical("country", {"new"}), Column::categorical("town", {"new"}),
                     Column::numeric("code", {3})});
  EXPECT_TRUE(
      refuses(ErrorCode::invalid_data, {"'country' has 'new'"}, [&] { gan::encode(model, other, 1); }));
}

TEST_F(GanEncoding, IdentifiersAreNew) {
  constexpr Index rows = 3000;
  const std::vector columns{
      Column::text("email", cells_of(texts("", rows, [](Index i) { return concat(i, "@example.com"); }))),
      numbers("row", rows, [](Index i) { return i + i / 9; }),
      numbers("customerId", rows, [](Index i) { return i * 7919 % 100003; })};
  learn(columns);
  EXPECT_THAT(model.schema.inputs[0].levels, IsEmpty());
  EXPECT_THAT(model.report.warnings,
              ElementsAre(HasSubstr("'email'"), HasSubstr("'row'"), HasSubstr("'customerId'")));
  const Table later = gan::decode(model, tokens, {}, 1, 10, 1);
  EXPECT_EQ(later["email"].text_at(0), "synthetic-11");
  EXPECT_EQ(later["row"].text_at(0), "10010");
  for (const Column& column : back.columns()) EXPECT_EQ(distinct(column).size(), rows);

  learn(columns, {.numeric = {"row"}});
  EXPECT_EQ(model.columns[1].type, ColumnType::number);
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"'email' has 3000 categories"},
                      [&] { learn(columns, {.categorical = {"email"}}); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"'email' must be numeric"},
                      [&] { learn(columns, {.numeric = {"email"}}); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"'row' is in both"},
                      [&] { learn(columns, {.numeric = {"row"}, .identifiers = {1}}); }));
}

TEST_F(GanEncoding, DatesKeepTheirSpelling) {
  for (const Texts& pair :
       std::vector<Texts>{{"1555-06-23", "1969-12-31"},
                          {"23/06/2023", "01/02/2024"},
                          {"6/23/23 9:05 PM", "12/1/99 12:00 AM"},
                          {"23 May 2023", "3 Jun 2023"},
                          {"May 03, 2023", "September 23, 2023"},
                          {"23-JUN-2023 00:00:59", "01-JAN-1960 23:59:00"},
                          {"20230623", "15550101"},
                          {"2024-02-29T13:14:15.123000000Z", "2024-03-01T00:00:00.001000000Z"},
                          {"2024-02-29 13:14+05:30", "2024-03-01 01:00+05:30"}}) {
    learn({Column::categorical("when", pair)});
    EXPECT_EQ(model.columns[0].type, ColumnType::date) << pair[0];
    EXPECT_EQ(cells_of(back["when"]), pair);
  }
  const Column doubtful = Column::categorical("when", {"01/02/2023", "01/03/2023"});
  learn({doubtful});
  EXPECT_THAT(model.report.warnings, ElementsAre(HasSubstr("day may come first or second")));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"'01/02/2023'", "first or second"},
                      [&] { learn({doubtful}, {.dates = {0}}); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"'20230231'", "yyyymmdd"},
                      [&] { learn({Column::numeric("when", {20230231})}, {.dates = {0}}); }));
}

TEST_F(GanEncoding, DatesAreValidAndStayInOrder) {
  constexpr Index rows = 600;
  const auto day = [](Index i) { return 1 + i * 7 % 23; };
  learn(
      {numbers("start", rows, [&](Index i) { return (1555 + i % 5) * 10000 + (1 + i % 12) * 100 + day(i); }),
       texts("end", rows, [&](Index i) {
         return i == 0 ? "NA" : concat(day(i) + 1 + i % 4, "/", 1 + i % 12, "/", 1555 + i % 5);
       })});
  EXPECT_THAT(model.report.warnings, ElementsAre(HasSubstr("other text are taken as missing")));
  const Table made = with_shuffled_tokens();
  expect_like(table["start"], made["start"], 0.1);
  Index near = 0;
  for (Index i = 0; i < rows; ++i) {
    const std::string digits = made["start"].text_at(i);
    const auto start =
        parse_date(concat(digits.substr(0, 4), "-", digits.substr(4, 2), "-", digits.substr(6)), false);
    ASSERT_TRUE(start) << digits;
    if (made["end"].text_at(i).empty()) continue;
    ASSERT_THAT(made["end"].text_at(i), MatchesRegex("[1-9][0-9]?/[1-9][0-9]?/155[5-9]"));
    const Index days = (parse_date(made["end"].text_at(i), false).value_or(Moment{}).clock -
                        start.value_or(Moment{}).clock) /
                       microseconds_per_day;
    near += days >= 1 && days <= 4 ? 1 : 0;
  }
  EXPECT_GE(near, rows - 5);
  const Table given = with_shuffled_tokens({{"end", "1557-03-20"}});
  EXPECT_THAT(distinct(given["end"]), ElementsAre("20/3/1557"));
  EXPECT_THAT(distinct(given["start"]), ElementsAre("15570316", "15570317", "15570318", "15570319"));
  EXPECT_TRUE(refuses_condition({"'start' ranges from 1555"}, {{"start", "20230623"}}));
}

TEST_F(GanEncoding, TightRelationsSurviveWithoutTheGenerator) {
  constexpr Index rows = 4000;
  const auto cents = [&](Index) { return uniform() < 0.2 ? 0 : std::round(1e4 * std::exp(normal())) / 100; };
  const Column a = numbers("a", rows, cents);
  const Column b = numbers("b", rows, cents);
  const Column c = numbers("c", rows, cents);
  const Column x = numbers("x", rows, [&](Index) { return normal(); });
  const Column u = numbers("u", rows, [&](Index) { return uniform(); });
  const std::vector columns{
      numbers("total", rows, [&](Index i) { return a.numbers()[i] + b.numbers()[i] + c.numbers()[i]; }),
      a,
      b,
      c,
      numbers("x", rows, [&](Index i) { return i % 7 == 0 ? NAN : x.numbers()[i]; }),
      numbers("y", rows,
              [&](Index i) {
                return i % 10 == 0    ? 0
                       : i % 101 == 0 ? 50 * uniform()
                                      : 20 + 3 * x.numbers()[i] + 0.13 * normal();
              }),
      u,
      numbers("cube", rows, [&](Index i) { return std::pow(u.numbers()[i] + 0.5, 3); }),
      numbers("loose", rows, [&](Index i) { return x.numbers()[i] + 0.5 * normal(); })};
  learn(columns);
  EXPECT_THAT(model.columns[8].relation.parents, IsEmpty());
  const Table made = with_shuffled_tokens();
  for (const Column& column : columns) expect_like(column, made[column.name()], 0.05);
  Index sums = 0;
  Index lines = 0;
  Index curves = 0;
  for (Index i = 0; i < rows; ++i) {
    const auto cell = [&](const char* name) { return made[name].numbers()[i]; };
    sums += std::abs(cell("total") - cell("a") - cell("b") - cell("c")) < 1e-9 ? 1 : 0;
    lines += std::abs(cell("y") - 20 - 3 * cell("x")) < 0.5 ? 1 : 0;
    curves += std::abs(cell("cube") - std::pow(cell("u") + 0.5, 3)) < 0.01 ? 1 : 0;
  }
  EXPECT_GT(sums, rows - 5);
  // The line needs an x, a y that is no point mass or stray, and a token of y that expects an x.
  EXPECT_GT(lines, 0.95 * rows * (6.0 / 7) * 0.89 * (6.0 / 7));
  EXPECT_GT(curves, 0.99 * rows);
  EXPECT_EQ(count(back["y"], "0"), rows / 10);
  EXPECT_EQ(count(back["y"], ""), 0);

  EXPECT_NEAR(sorted(with_shuffled_tokens({{"y", "23"}})["x"])[rows / 2], 1, 0.02);
  EXPECT_TRUE(refuses_condition({"'total' is computed from", "'relations'"}, {{"total", "300"}}));
  EXPECT_TRUE(refuses_condition({"'u' ranges from"}, {{"u", "2"}}));
  learn(columns, {.relations = false});
  for (const gan::ColumnCode& code : model.columns) EXPECT_THAT(code.relation.parents, IsEmpty());
}

TEST_F(GanEncoding, CentroidsComeFromAMixtureOrATable) {
  const Column x = numbers("x", 15000, [&](Index i) {
    return i % 10 == 0   ? 0
           : i % 10 == 1 ? NAN
                         : std::round(100 * (i % 2 == 0 ? 50 + 5 * normal() : normal())) / 100;
  });
  const auto expect_mixture = [&] {
    expect_like(x, back["x"], 0.015);
    EXPECT_EQ(count(back["x"], "0"), count(x, "0"));
    EXPECT_EQ(count(back["x"], ""), 1500);
    EXPECT_NEAR(model.columns[0].bins.back().pieces[0].deviation, 5, 0.5);
  };
  learn({x}, {.encoding = gan::Encoding::centroids, .bins = 4});
  expect_mixture();
  const auto with_centroids = [&](const std::string& name, const char* last, double deviation) {
    const Table centroids({Column::categorical("VarName", {name, name}),
                           Column::numeric("Weight", {0.5, 0.5}), Column::numeric("MEAN", {0, 50}),
                           Column::numeric(last, {1, deviation})});
    learn({x}, {}, {.centroids = &centroids});
  };
  with_centroids("X", "Std", 5);
  expect_mixture();
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"centroids", "no column 'z'"},
                      [&] { with_centroids("z", "Std", 5); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"'standard_deviation'"},
                      [&] { with_centroids("x", "width", 5); }));
  EXPECT_TRUE(
      refuses(ErrorCode::invalid_data, {"row 1 of the centroids"}, [&] { with_centroids("x", "Std", -5); }));
}

TEST_F(GanEncoding, WideTablesShareTheTokens) {
  std::vector<Column> columns;
  columns.reserve(gan::most_columns + 1);
  for (int j = 0; j < gan::most_columns; ++j)
    columns.push_back(numbers(concat("x", j), 60, [&](Index i) {
      return i < 5 ? NAN : i < 10 ? 0 : i < 20 ? 1 : normal();
    }));
  columns.back() = numbers("twice", 60, [&](Index i) { return 2 * columns[0].numbers()[i]; });
  learn(columns);
  EXPECT_THAT(model.columns.back().relation.parents, ElementsAre(0));
  for (const gan::ColumnCode& code : model.columns) ASSERT_LE(code.shares.size(), 4);
  columns.push_back(numbers("last", 60, [](Index) { return 0; }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"2001 columns"}, [&] { learn(columns); }));
}

TEST_F(GanEncoding, CellsDependOnNeitherThreadsNorPieces) {
  const Column x = numbers("x", 20000, [&](Index) { return normal(); });
  learn({x, numbers("y", 20000, [&](Index i) { return x.numbers()[i] + 0.01 * normal(); }),
         numbers("z", 20000, [&](Index) { return uniform(); })});
  gan::Tokens piece(10, 3);
  std::copy_n(tokens.row(500).data(), 30, piece.data());
  const Table part = gan::decode(model, piece, {}, 1, 500, 1);
  for (const Column& column : part.columns())
    EXPECT_THAT(back[column.name()].numbers().subspan(500, 10), testing::ElementsAreArray(column.numbers()));
  EXPECT_NE(gan::decode(model, piece, {}, 2, 500, 1)["z"].numbers()[0], part["z"].numbers()[0]);
}

TEST_F(GanEncoding, TheModelFileKeepsAllAndRefusesDamage) {
  const Column x = numbers("x", 300, [&](Index) { return normal(); });
  table = Table({x, numbers("y", 300, [&](Index i) { return 2 * x.numbers()[i]; }),
                 texts("job", 300, [](Index i) { return i % 3 == 0 ? "" : "clerk"; }),
                 texts("day", 300, [](Index i) { return concat("2023-06-", 10 + i % 20); }),
                 texts("name", 300, [](Index i) { return concat("person", i); })});
  model = gan::fit(context, table, {.noise = 8, .width = 8, .steps = 2});
  const std::vector<std::byte> bytes = to_bytes(model);
  const auto loaded = from_bytes<gan::Model>(bytes);
  EXPECT_TRUE(loaded.columns == model.columns && loaded.generator == model.generator &&
              loaded.critic == model.critic);
  EXPECT_EQ(loaded.calibration, model.calibration);
  EXPECT_EQ(loaded.quality.shapes, model.quality.shapes);
  EXPECT_EQ(to_bytes(loaded), bytes);
  EXPECT_THAT(std::string(reinterpret_cast<const char*>(bytes.data()), bytes.size()),
              testing::Not(HasSubstr("person")));
  for (const char* phrase :
       {R"("type": "date")", R"("type": "identifier")", R"("parents")", R"("detection")"})
    EXPECT_THAT(describe(loaded), HasSubstr(phrase));

  const auto refuses_edit = [&](std::string_view phrase, const std::function<void(Archive&)>& edit) {
    Archive archive(bytes);
    edit(archive);
    return refuses(ErrorCode::damaged_model, {phrase}, [&] { from_bytes<gan::Model>(archive.bytes()); });
  };
  EXPECT_TRUE(refuses_edit("relation of column 'y'",
                           [](Archive& file) { file.put("relations.parents", std::vector{9}); }));
  EXPECT_TRUE(refuses_edit("cycle", [](Archive& file) { file.put("relations.parents", std::vector{1}); }));
  EXPECT_TRUE(refuses_edit("type of column 'x'",
                           [](Archive& file) { file.put("columns.type", std::vector<Index>(5, 4)); }));
  EXPECT_TRUE(
      refuses_edit("bins of column 'x'", [](Archive& file) { file.put("columns.high", Numbers(5, 0)); }));
  EXPECT_TRUE(refuses_edit("'bins' is longer",
                           [](Archive& file) { file.put("bin_counts", std::vector<Index>(10, 0)); }));
  EXPECT_TRUE(refuses_edit("'critic.1' has a value that is not finite", [](Archive& file) {
    StoredTensor tensor = file.tensor("critic.1", "F32");
    std::ranges::fill(tensor.bytes, std::byte{0xFF});
    file.put_tensor("critic.1", tensor);
  }));
}

}  // namespace
}  // namespace lockstep::test
