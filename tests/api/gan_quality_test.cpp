// The scores of the GAN's quality report, on tables whose answers are known.
#include "gan/quality/compare.hpp"
#include "lockstep/gan.hpp"
#include "ops/gan.hpp"
#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

using testing::DoubleNear, testing::ElementsAre, testing::IsNan;

LOCKSTEP_DEVICE_SUITE(GanQuality);

constexpr double missing = ops::not_a_number;

/// Columns match by position, and are numbers where the held-out ones are.
gan::Quality compare(Context& context, const Table& held_out, const Table& synthetic,
                     const Table* training = nullptr) {
  std::vector<gan::ComparedColumn> columns;
  for (std::size_t j = 0; j < held_out.columns().size(); ++j) {
    columns.push_back({&held_out.columns()[j], &synthetic.columns()[j],
                       training != nullptr ? &training->columns()[j] : nullptr});
    if (held_out.columns()[j].is_numeric())
      columns.back().numbers = [](const Column& own) {
        return std::vector(own.numbers().begin(), own.numbers().end());
      };
  }
  return gan::compare(context, columns, 0);
}

Column letters(std::string name, std::string_view cells) {
  std::vector<std::string> values;
  for (const char cell : cells) values.emplace_back(cell == '.' ? 0 : 1, cell);
  return Column::categorical(std::move(name), values);
}

/// Four columns that depend on each other. `blur` moves the numbers of the same rows a little.
Table related(Index rows, unsigned seed, double blur = 0) {
  Random random(seed);
  const auto x = vector_of(rows, [&](Index) { return random.normal(); });
  const auto y = vector_of(rows, [&](Index i) { return x[i] + 0.2 * random.normal(); });
  const auto z = vector_of(rows, [&](Index i) { return x[i] > 1 ? missing : random.uniform(); });
  std::string sign;
  for (const double value : x) sign += value > 0 ? 'p' : 'n';
  return Table({Column::numeric("x", vector_of(rows, [&](Index i) { return x[i] + blur * random.normal(); })),
                Column::numeric("y", y), Column::numeric("z", z), letters("sign", sign)});
}

TEST_P(GanQuality, TheSearchFindsTheNearestDistanceAndItsTies) {
  constexpr Index tile = ops::SearchStretches::tile;
  Random random;
  const auto cell = [&](Index) { return random.below(12) / 2.0; };
  for (const auto& [rows, columns] : {std::pair<Index, int>{1, 1}, {33, 7}, {512, 2}, {1031, 3}}) {
    const auto queries = vector_of<float>(2 * tile * columns, cell);
    const auto points = vector_of<float>(rows * columns, cell);
    Arena arena(runtime());
    ops::SearchStretches search{arena.upload(queries), arena.upload(points), 2, rows, columns, nullptr};
    search.found = arena.allocate<ops::Nearest>(search.size() * tile);
    runtime().run(search);
    runtime().run(ops::MergeStretches{search.found, search.stretches(), 2 * tile});
    const std::vector<ops::Nearest> found = runtime().download(search.found, 2 * tile);
    for (Index q = 0; q < 2 * tile; ++q) {
      const auto distances = vector_of<float>(rows, [&, width = columns](Index i) {
        float sum = 0;
        for (Index j = 0; j < width; ++j)
          sum += std::min(
              2.0F, std::abs(queries[(q / tile * width + j) * tile + q % tile] - points[i * width + j]));
        return sum;
      });
      ASSERT_EQ(found[q].distance, std::ranges::min(distances)) << rows << " rows, query " << q;
      ASSERT_EQ(found[q].ties, std::ranges::count(distances, found[q].distance))
          << rows << " rows, query " << q;
    }
  }
}

TEST_P(GanQuality, ShapesAndTrendsFollowTheirFormulas) {
  const Table real({Column::numeric("x", {0, 1, 1, 10, missing}), letters("c", "aabb.")});
  const Table synthetic({Column::numeric("x", {1, 1, 1, 12}), letters("c", "baaz")});
  const gan::Quality quality = compare(context(), real, synthetic);
  EXPECT_THAT(quality.column_shapes, ElementsAre(0.75, 0.75));
  // The tables share the cells (1, a) and (1, b), each with a fifth of the real rows.
  EXPECT_NEAR(quality.trends, 0.4, 1e-12);
  EXPECT_THAT((std::array{quality.detection, quality.memorised, quality.copies}), testing::Each(IsNan()));

  const auto beside_a_count = [](std::vector<double> y) {
    return Table({Column::numeric("x", {1e300, 2e300, 3e300, 4e300}), Column::numeric("y", std::move(y))});
  };
  const Table line = beside_a_count({1, 2, 3, missing});
  EXPECT_NEAR(compare(context(), line, beside_a_count({1, 3, 2, 4})).trends, 0.9, 1e-12);  // r = 0.8
  EXPECT_NEAR(compare(context(), line, beside_a_count({2, 2, 2, 2})).trends, 0.5, 1e-12);
}

TEST_P(GanQuality, CategoriesMatchByValue) {
  const Table text({Column::categorical("code", {"7.0", "8", "", "9"})});
  const Table numbers({Column::numeric("code", {9, 8, 7, missing})});
  EXPECT_EQ(compare(context(), text, numbers).shapes, 1);
}

TEST_P(GanQuality, FreshRowsShuffledColumnsAndCopiesAreToldApart) {
  const Table held_out = related(600, 1);
  const Table training = related(2400, 2);
  const Table fresh = related(2400, 3);
  const gan::Quality ideal = compare(context(), held_out, fresh, &training);
  EXPECT_GT(ideal.shapes, 0.94);
  EXPECT_GT(ideal.trends, 0.94);
  EXPECT_GT(ideal.detection, 0.88);
  EXPECT_NEAR(ideal.memorised, 0, 0.15);
  EXPECT_EQ(ideal.copies, 0);

  std::vector<Column> columns;
  std::vector<Index> order = vector_of<Index>(fresh.rows(), std::identity{});
  Random random;
  for (const Column& column : fresh.columns()) {
    std::ranges::shuffle(order, random.engine());
    columns.push_back(column.take(order));
  }
  const gan::Quality shuffled = compare(context(), held_out, Table(columns));
  EXPECT_EQ(shuffled.shapes, ideal.shapes);
  EXPECT_LT(shuffled.trends, 0.8);
  EXPECT_LT(shuffled.detection, 0.2);

  const gan::Quality copied = compare(context(), held_out, training, &training);
  EXPECT_EQ(copied.memorised, 1);
  EXPECT_EQ(copied.copies, 1);
  const gan::Quality blurred = compare(context(), held_out, related(2400, 2, 1e-4), &training);
  EXPECT_GT(blurred.memorised, 0.99);
  EXPECT_EQ(blurred.copies, 0);
}

TEST_P(GanQuality, TiesFallEvenly) {
  const Table held_out({letters("c", "ab")});
  const Table training({letters("c", "aaabbb")});
  const gan::Quality quality = compare(context(), held_out, Table({letters("c", "abaz")}), &training);
  EXPECT_NEAR(quality.memorised, 0, 1e-12);
  EXPECT_EQ(quality.copies, -0.25);
}

TEST_P(GanQuality, CopiesCountAmongMoreTrainingRowsThanAreSearched) {
  const Table training = related(5000, 2);
  const gan::Quality quality = compare(context(), related(10, 1), training, &training);
  EXPECT_EQ(quality.memorised, 1);
  EXPECT_EQ(quality.copies, 1);
}

TEST_P(GanQuality, TenRowsWithConstantAndEmptyColumnsAreScored) {
  const auto table = [](Index rows, double first) {
    return Table(
        {Column::numeric("x", vector_of(rows, [&](Index i) { return first + static_cast<double>(i % 10); })),
         Column::numeric("constant", std::vector(rows, 0.1)),
         Column::numeric("empty", std::vector(rows, missing)), letters("blank", std::string(rows, '.'))});
  };
  const Table training = table(90, 0);
  const gan::Quality same = compare(context(), table(10, 0), table(50, 0), &training);
  EXPECT_THAT((std::array{same.shapes, same.trends, same.memorised, same.copies}),
              ElementsAre(1, 1, DoubleNear(0, 1e-12), 0));
  const gan::Quality moved = compare(context(), table(10, 0), table(50, 100), &training);
  EXPECT_THAT(moved.column_shapes, ElementsAre(0, 1, 1, 1));
  EXPECT_LT(moved.detection, 0.3);

  const Table nothing({training["empty"]});
  const gan::Quality alone = compare(context(), nothing, nothing, &nothing);
  EXPECT_THAT((std::array{alone.shapes, alone.trends, alone.detection, alone.memorised}),
              ElementsAre(1, IsNan(), 1, 0));
}

TEST_P(GanQuality, AWideTableIsScoredFromSamplesOfItsPairsAndColumns) {
  const auto table = [](unsigned seed, double common) {
    Random random(seed);
    const auto factor = vector_of(40, [&](Index) { return random.normal(); });
    std::vector<Column> columns;
    columns.reserve(300);
    for (int j = 0; j < 300; ++j)
      columns.push_back(
          Column::numeric("", vector_of(40, [&](Index i) { return common * factor[i] + random.normal(); })));
    return Table(std::move(columns));
  };
  const gan::Quality quality = compare(context(), table(1, 100), table(2, 0));
  EXPECT_EQ(quality.column_shapes.size(), 300);
  EXPECT_NEAR(quality.trends, 0.5, 0.01);
  EXPECT_LT(quality.detection, 0.2);
}

TEST_P(GanQuality, EvaluateMatchesColumnsSkipsIdentifiersAndReadsDatesAsNumbers) {
  const auto table = [](int first, const Table& others) {
    std::vector<std::string> names;
    std::vector<std::string> days;
    for (int i = first; i < first + others.rows(); ++i) {
      names.push_back(concat("user-", i));
      days.push_back(concat(1950 + i % 71, "-", 10 + i % 3, "-", 10 + i % 19));
    }
    return Table({Column::text("name", names), Column::text("day", days), others["x"], others["sign"]});
  };
  const Table training = table(0, related(500, 1));
  const gan::Model model =
      gan::fit(context(), training,
               {.identifiers = {"name"}, .noise = 8, .width = 16, .steps = 5, .batch = 32, .holdout = 0});
  const Table held_out = table(500, related(200, 2));
  const gan::Quality quality = gan::evaluate(context(), model, held_out, &training);
  EXPECT_EQ(quality.held_out_rows, 200);
  EXPECT_THAT(quality.column_shapes,
              ElementsAre(IsNan(), testing::Gt(0.8), testing::Gt(0.8), testing::Gt(0.8)));

  const Table reordered({held_out["sign"], Column::numeric("extra", std::vector(200, 1.0)), held_out["x"],
                         held_out["day"], held_out["name"]});
  const gan::Quality again = gan::evaluate(context(), model, reordered, &training);
  EXPECT_THAT((std::array{again.shapes, again.trends, again.detection, again.memorised}),
              ElementsAre(quality.shapes, quality.trends, quality.detection, quality.memorised));

  const Table no_rows = held_out.take({});
  const Table no_x({held_out["name"], held_out["day"], held_out["sign"]});
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"gan::evaluate", "'x'"},
                      [&] { gan::evaluate(context(), model, no_x); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"held-out", "no rows"},
                      [&] { gan::evaluate(context(), model, no_rows); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"training", "no rows"},
                      [&] { gan::evaluate(context(), model, held_out, &no_rows); }));
}

TEST_P(GanQuality, AFitReportsOnALoneColumnThatIsConstantEmptyOrAnIdentifier) {
  const auto report = [&](const Column& column) {
    const gan::Model model = gan::fit(context(), Table({column}), {.noise = 8, .width = 8, .steps = 1});
    return from_bytes<gan::Model>(to_bytes(model)).quality;
  };
  for (const double cell : {0.1, missing}) {
    const gan::Quality quality = report(Column::numeric("x", std::vector(100, cell)));
    EXPECT_THAT(
        (std::array{quality.shapes, quality.trends, quality.detection, quality.memorised, quality.copies}),
        ElementsAre(1, IsNan(), 1, 0, 0));
  }
  const gan::Quality quality =
      report(Column::text("name", vector_of<std::string>(100, [](Index i) { return concat("user-", i); })));
  EXPECT_EQ(quality.held_out_rows, 10);
  EXPECT_THAT(quality.column_shapes, ElementsAre(IsNan()));
  EXPECT_THAT(quality.detection, IsNan());
}

}  // namespace
}  // namespace lockstep::test
