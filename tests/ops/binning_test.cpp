// From values to bins: sorts, cuts and the binned rows.
#include <set>

#include "gbdt/cuts.hpp"
#include "ops/gbdt.hpp"
#include "support/boosting_parts.hpp"
#include "support/devices.hpp"
#include "support/naive_model.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

TEST(SortKeys, OrderAsTheNumbersDoWithOneZeroAndNanLast) {
  const std::array ascending{-HUGE_VAL, -1e308, -1.0, -5e-324, 0.0, 5e-324, 1.0, 1e308, HUGE_VAL};
  std::uint64_t previous = 0;
  for (const double value : ascending) {
    EXPECT_GT(ops::sort_key(value), previous) << value;
    previous = ops::sort_key(value);
    EXPECT_EQ(ops::value_of_key(previous), value);
  }
  EXPECT_EQ(ops::sort_key(-0.0), ops::sort_key(0.0));
  EXPECT_GT(ops::sort_key(-ops::not_a_number), previous);
}

LOCKSTEP_DEVICE_SUITE(Sorts);

TEST_P(Sorts, SortEachSegmentAlone) {
  Random random;
  const std::vector<std::vector<Index>> layouts{
      {0},
      {1},
      {0, 0, 33, 1, 0, 31, 4099, 2, 0},
      {70'001, 5},
      {1021, 1021, 1021},
      vector_of<Index>(1500, [&](Index) { return random.below(9); })};
  for (const std::vector<Index>& sizes : layouts) {
    std::vector<Index> offsets{0};
    for (const Index size : sizes) offsets.push_back(offsets.back() + size);
    auto keys = vector_of<std::uint64_t>(
        offsets.back(), [&](Index i) { return i % 3 == 0 ? ~0ULL - random.below(4) : random.engine()(); });
    Arena arena(runtime());
    const ops::SortSegments op{arena.upload(keys), offsets.back(), arena.upload(offsets), std::ssize(sizes),
                               arena.allocate<std::uint64_t>(offsets.back())};
    runtime().run(op);
    for (std::size_t s = 0; s < sizes.size(); ++s)
      std::sort(keys.begin() + offsets[s], keys.begin() + offsets[s + 1]);
    EXPECT_TRUE(runtime().download(op.keys, op.size) == keys)
        << sizes.size() << " segments of " << op.size << " keys";
  }
}

/// The cuts of one column, which must be the same whether it is dense or CSR.
std::vector<double> cuts_of(Runtime& runtime, const std::vector<double>& values, int bins) {
  const auto dense = matrix_of<double>(std::ssize(values), 1, [&](Index i, Index) { return values[i]; });
  const auto find = [&](const Features& x) {
    const Source source(x);
    Reader reader(runtime, source);
    return gbdt::find_cuts(runtime, reader, std::array{0}, bins).at(0).cuts;
  };
  std::vector<double> cuts = find(dense);
  EXPECT_EQ(find(without_zeros(dense)), cuts);
  EXPECT_LT(std::ssize(cuts), bins);
  EXPECT_TRUE(std::ranges::adjacent_find(cuts, std::greater_equal{}) == cuts.end());
  return cuts;
}

Index bin_of(const std::vector<double>& cuts, double value) {
  return std::ranges::lower_bound(cuts, value) - cuts.begin();
}

std::vector<Index> bin_sizes(const std::vector<double>& values, const std::vector<double>& cuts) {
  std::vector<Index> sizes(cuts.size() + 1);
  for (const double value : values) ++sizes[bin_of(cuts, value)];
  return sizes;
}

LOCKSTEP_DEVICE_SUITE(Cuts);

TEST_P(Cuts, LieMidwayBetweenAFewDistinctValuesHoweverRare) {
  std::vector<double> values(1000, 0);
  values.insert(values.end(), {-3, 1, 2, 10});
  EXPECT_THAT(cuts_of(runtime(), values, 5), ElementsAre(-1.5, 0.5, 1.5, 6));
}

TEST_P(Cuts, IgnoreNanAndTheSignOfZero) {
  EXPECT_THAT(cuts_of(runtime(), {0.0, -0.0, missing_value}, 255), IsEmpty());
  EXPECT_THAT(cuts_of(runtime(), {missing_value, missing_value}, 255), IsEmpty());
  EXPECT_THAT(cuts_of(runtime(), {7}, 255), IsEmpty());
  EXPECT_THAT(cuts_of(runtime(), {missing_value, 2, -0.0, missing_value, 0.0}, 2), ElementsAre(1));
}

TEST_P(Cuts, SeparateInfinitiesAndNeighbouringDoubles) {
  const double largest = std::numeric_limits<double>::max();
  const std::vector<double> values{-HUGE_VAL, -largest,    -5e-324,     0,       5e-324,
                                   1,         1 + 0x1p-52, 1 + 0x1p-51, largest, HUGE_VAL};
  EXPECT_EQ(bin_sizes(values, cuts_of(runtime(), values, 255)), std::vector<Index>(values.size(), 1));
  EXPECT_THAT(bin_sizes({-HUGE_VAL, HUGE_VAL}, cuts_of(runtime(), {-HUGE_VAL, HUGE_VAL}, 2)),
              ElementsAre(1, 1));
}

TEST_P(Cuts, ShareDistinctValuesEvenly) {
  Random random;
  for (const Index rows : awkward_sizes) {
    const auto values = vector_of(rows, [&](Index) { return std::exp(5 * random.normal()) - 1; });
    for (const int bins : {2, 7, 32, 255}) {
      const std::vector<Index> sizes = bin_sizes(values, cuts_of(runtime(), values, bins));
      EXPECT_EQ(std::ssize(sizes), std::min<Index>(rows, bins));
      EXPECT_LE(std::ranges::max(sizes) - std::ranges::min(sizes), 1)
          << rows << " rows in " << bins << " bins";
    }
  }
}

TEST_P(Cuts, GiveAHeavyValueItsOwnBinAndShareTheRestEvenly) {
  Random random;
  for (const double heavy : {-9.0, 0.0, 0.4, 9.0}) {
    const auto values = vector_of(10'000, [&](Index i) { return i % 10 != 0 ? heavy : random.normal(); });
    const std::vector<double> cuts = cuts_of(runtime(), values, 21);
    std::vector<Index> sizes = bin_sizes(values, cuts);
    EXPECT_EQ(sizes.size(), 21U);
    EXPECT_EQ(std::erase(sizes, 9000), 1U) << heavy;
    EXPECT_LE(std::ranges::max(sizes), 60) << heavy;
  }
}

// Each heavy value has a few others on both sides, so that giving every run its own bin would use them up.
TEST_P(Cuts, ReachTheTopOfAColumnWithManyHeavyValues) {
  const auto values = vector_of(
      24'000, [](Index i) { return std::floor(i / 1000.0) + (i % 1000 < 5 ? (i % 1000 + 1) / 10.0 : 0); });
  const std::vector<double> cuts = cuts_of(runtime(), values, 32);
  std::set<Index> bins;
  for (int heavy = 0; heavy < 24; ++heavy) bins.insert(bin_of(cuts, heavy));
  EXPECT_EQ(bins.size(), 24U);
}

TEST_P(Cuts, AreEvenOnSortedRowsTooManyToReadAll) {
  const auto values = vector_of(2 * gbdt::sampled_rows + 31, [](Index i) { return i + 1; });
  const std::vector<Index> sizes = bin_sizes(values, cuts_of(runtime(), values, 16));
  EXPECT_EQ(sizes.size(), 16U);
  EXPECT_LE(std::ranges::max(sizes) - std::ranges::min(sizes), 8);
}

void expect_naive_bins(Runtime& runtime, const Scenario& scenario) {
  SCOPED_TRACE(
      concat(scenario.rows, " rows, ", scenario.numeric_columns, " columns", scenario.sparse ? ", CSR" : ""));
  const Problem training = scenario.generate(1);
  const FitPlan plan(runtime, scenario.view(training), scenario.full_options());
  const std::vector<ops::Feature>& features = plan.binning().features();

  // Other rows bring unseen categories. Infinities lie beyond every cut.
  Problem fresh = scenario.generate(2);
  fresh.x(0, 0) = infinite_value;
  fresh.x(scenario.rows - 1, 0) = -infinite_value;
  fresh.sparse = without_zeros(fresh.x);
  const Source source(scenario.view(fresh).x);
  Reader reader(runtime, source);
  Arena arena(runtime);
  ops::BinnedRows rows = plan.binning().apply(runtime, arena, reader);
  auto tiles = runtime.download(rows.tiles, rows.rows * rows.tile_count() * rows.tile_width);
  auto columns = runtime.download(rows.columns, rows.rows * rows.lanes);
  auto entries = runtime.download(rows.entries, rows.entry_count);
  auto spans = runtime.download(rows.spans, rows.spans != nullptr ? rows.rows : 0);
  rows.features = features.data();
  rows.tiles = tiles.data();
  rows.columns = columns.data();
  rows.entries = entries.data();
  rows.spans = spans.empty() ? nullptr : spans.data();

  for (int f = 0; f < rows.feature_count; ++f) {
    const ops::Feature& feature = features[f];
    for (Index i = 0; i < rows.rows; ++i) {
      const double value = fresh.x(i, feature.input);
      int bin = std::isnan(value)       ? 0
                : feature.categorical() ? naive_level(plan.model().schema.inputs[feature.input], value) + 1
                                        : 1;
      while (!feature.categorical() && bin > 0 && value > plan.binning().threshold(feature, bin)) ++bin;
      ASSERT_EQ(rows.bin(i, f), static_cast<std::uint32_t>(bin))
          << "row " << i << ", input " << feature.input;
      if (f >= rows.lanes) continue;
      ASSERT_EQ(rows.tile_row(f / rows.tile_width, i)[f % rows.tile_width], bin)
          << "row " << i << ", lane " << f;
    }
  }
}

LOCKSTEP_DEVICE_SUITE(Bins);

TEST_P(Bins, AreThoseOfALinearSearchInEveryLayout) {
  for (const bool sparse : {false, true}) {
    for (const auto& [rows, columns] :
         {std::pair{2, 1}, {31, 7}, {33, 8}, {257, 15}, {101, 31}, {67, 33}, {1021, 67}}) {
      expect_naive_bins(runtime(), {.name = "",
                                    .rows = rows,
                                    .numeric_columns = columns,
                                    .levels = {3, 900},
                                    .classes = 0,
                                    .sparse = sparse});
    }
  }
}

}  // namespace
}  // namespace lockstep::test
