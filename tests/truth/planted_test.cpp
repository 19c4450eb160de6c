// Data made by a known rule, which the trees must find: at the ends of every range too.
#include <sys/mman.h>

#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// One tree whose leaves are the means of their rows.
gbdt::Options one_tree(int leaves) {
  return {.objective = gbdt::Objective::squared_error,
          .rounds = 1,
          .learning_rate = 1,
          .max_leaves = leaves,
          .min_leaf_rows = 1,
          .category_smoothing = 0,
          .category_l2 = 0,
          .min_category_rows = 1};
}

double worst_error(Context& context, const gbdt::Model& model, const Features& x,
                   const std::vector<double>& y) {
  const Matrix<double> predicted = gbdt::predict(context, model, x);
  return std::ranges::max(vector_of(std::ssize(y), [&](Index i) { return std::abs(predicted(i) - y[i]); }));
}

LOCKSTEP_DEVICE_SUITE(Planted);

TEST_P(Planted, ATreeIsFoundExactlyWithNoSplitToSpare) {
  Random random;
  const auto x = matrix_of(3001, 6, [&](Index, Index j) {
    return j == 4 && random.below(5) == 0 ? missing_value : static_cast<float>(random.below(10));
  });
  const auto y = vector_of(3001, [&](Index i) {
    if (x(i, 2) <= 3) return std::isnan(x(i, 4)) || x(i, 4) <= 1 ? 10.1 : 13.7;
    return x(i, 5) == 2 || x(i, 5) == 7 ? -3.3 : -1.9;
  });
  gbdt::Options options = one_tree(31);
  options.categorical = {5};
  const gbdt::Model model = gbdt::fit(context(), x, y, options);
  const std::vector<gbdt::Split>& splits = model.trees[0].splits;
  ASSERT_EQ(splits.size(), 3U);
  EXPECT_EQ(std::pair(splits[0].input, splits[0].threshold), std::pair(2, 3.5));
  EXPECT_EQ(std::tuple(splits[1].input, splits[1].threshold, splits[1].missing_left),
            std::tuple(4, 1.5, true));
  EXPECT_THAT(splits[2].categories, ElementsAre(2, 7));
  EXPECT_LT(worst_error(context(), model, x, y), 1e-6);
}

TEST_P(Planted, BeingMissingIsASignalEvenInAConstantColumn) {
  const auto x = matrix_of(100, 1, [](Index i, Index) { return i % 3 == 0 ? missing_value : 5; });
  const auto y = vector_of(100, [](Index i) { return i % 3 == 0; });
  EXPECT_LT(worst_error(context(), gbdt::fit(context(), x, y, one_tree(2)), x, y), 1e-6);
}

TEST_P(Planted, ClassProbabilitiesConvergeToTheWeightedShares) {
  const auto x = matrix_of(600, 1, [](Index i, Index) { return i / 300; });
  const auto y = vector_of(600, [](Index i) { return i % 3; });
  const auto weights = vector_of(600, [](Index i) { return i < 300 ? 1 + i % 3 : 5 - 2 * (i % 3); });
  const gbdt::Model model = gbdt::fit(
      context(), x, y, {.objective = gbdt::Objective::multiclass, .rounds = 30, .learning_rate = 0.5},
      {.weights = weights});
  const Matrix<double> found = gbdt::predict(context(), model, x);
  for (int k = 0; k < 3; ++k) {
    EXPECT_NEAR(found(0, k), (1 + k) / 6.0, 1e-3);
    EXPECT_NEAR(found(599, k), (5 - 2 * k) / 9.0, 1e-3);
  }
}

TEST_P(Planted, SeparableClassesStayFiniteLongAfterTheyAreLearned) {
  const auto x = matrix_of(64, 1, [](Index i, Index) { return i; });
  const auto y = vector_of(64, [](Index i) { return i >= 32; });
  for (const gbdt::Objective objective : {gbdt::Objective::binary, gbdt::Objective::multiclass}) {
    const gbdt::Model model = gbdt::fit(
        context(), x, y,
        {.objective = objective, .rounds = 150, .learning_rate = 1, .max_leaves = 2, .min_leaf_hessian = 0});
    EXPECT_LT(gbdt::evaluate(context(), model, {x, y}, {"logloss"})[0].value, 1e-6);
  }
}

TEST_P(Planted, OneHotColumnsInCsrAreEachFound) {
  CsrMatrix<float> x;
  x.columns = 5000;
  std::vector<double> y;
  for (int i = 0; i < 10'000; ++i) {
    x.indices.push_back(i % 5000);
    x.values.push_back(1);
    x.offsets.push_back(i + 1);
    y.push_back(i % 5000 == 0 ? 3 : i % 5000 == 4999 ? -2 : 0);
  }
  Context own(GetParam());
  EXPECT_LT(worst_error(own, gbdt::fit(own, x, y, one_tree(3)), x, y), 1e-6);
  EXPECT_LT(own.peak_memory(), x.rows() * x.columns / 4) << "it should not cost a byte a cell";
}

TEST_P(Planted, EveryAllowedNumberOfBinsIsUsedAndTheOthersAreRefused) {
  const auto x =
      matrix_of(2040, 1, [](Index i, Index) { return i == 0 ? missing_value : static_cast<float>(i); });
  const auto y = vector_of(2040, [](Index i) { return i; });
  gbdt::Options options = one_tree(400);
  for (const int bins : {2, 7, 255, 256}) {
    options.max_bins = bins;
    const gbdt::Model model = gbdt::fit(context(), x, y, options);
    EXPECT_EQ(std::ssize(model.trees[0].leaves), std::min(bins, 255) + 1);
    EXPECT_LE(worst_error(context(), model, x, y), 1020.0 / std::min(bins, 255)) << bins;
  }
  for (const int bins : {1, 257, 4096}) {
    options.max_bins = bins;
    EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"max_bins", number_text(bins), "2 to 256"},
                        [&] { gbdt::fit(context(), x, y, options); }));
  }
}

// Each bin sums more than 2^31 units. The largest labels that 16 bits hold are just under a power of two.
TEST_P(Planted, SeventyThousandEqualRowsAtFullGradientDoNotWrap) {
  constexpr Index rows = 140'000;
  const auto weights = std::vector(rows, 1.9997F);
  for (const bool sorted : {true, false}) {
    const auto x =
        matrix_of(rows, 2, [&](Index i, Index j) { return (sorted ? i / 70'000 : i % 2) * (j + 1); });
    const auto y = vector_of(rows, [&](Index i) { return 2 * x(i, 0) - 1; });
    const gbdt::Model model = gbdt::fit(context(), x, y, one_tree(4), {.weights = weights});
    ASSERT_EQ(model.trees[0].splits.size(), 1U);
    EXPECT_NEAR(model.trees[0].splits[0].gain, rows * 1.9997, 0.1);
    EXPECT_NEAR(model.trees[0].leaves[0].hessian, 70'000 * 1.9997, 0.1);
    EXPECT_LT(worst_error(context(), model, x, y), 1e-6);
  }
}

// Only the pages that hold a cell are ever touched.
TEST_P(Planted, CellsMoreThanTwoToThe32ApartAreRead) {
  constexpr Index rows = 40;
  constexpr Index stride = (Index{1} << 27) + 1;
  constexpr std::size_t bytes = rows * stride * sizeof(float);
  void* memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (memory == MAP_FAILED)
    GTEST_SKIP() << "this system does not lend " << bytes << " bytes of address space";
  const std::shared_ptr<float> cells(static_cast<float*>(memory),
                                     [](float* mapped) { munmap(mapped, bytes); });
  const auto y = vector_of(rows, [&](Index i) { return cells.get()[i * stride] = static_cast<float>(i); });
  const MatrixView<float> x(cells.get(), rows, 1, stride, 1);
  EXPECT_LT(worst_error(context(), gbdt::fit(context(), x, y, one_tree(rows)), x, y), 1e-5);
}

TEST_P(Planted, EachCategoryCodeTakesItsOwnBranchAlsoAfterReloading) {
  for (const int levels : {255, 256, 257, 600}) {
    const auto x = matrix_of(Index{3} * levels, 1, [&](Index i, Index) { return i % levels; });
    for (const int code : {0, 31, 32, 63, 64, 254, 255, 256, 510, 511, 512}) {
      if (code >= levels) continue;
      SCOPED_TRACE(concat("code ", code, " of ", levels));
      const auto y = vector_of(x.rows(), [&](Index i) { return i % levels == code; });
      gbdt::Options options = one_tree(2);
      options.categorical = {0};
      const auto model = from_bytes<gbdt::Model>(to_bytes(gbdt::fit(context(), x, y, options)));
      ASSERT_THAT(model.trees[0].splits.at(0).categories, ElementsAre(code));
      EXPECT_LT(worst_error(context(), model, x, y), 1e-6);
    }
  }
}

TEST_P(Planted, AFewCategoriesAreFoundAmongTensOfThousands) {
  for (const int levels : {257, 5000, 70'000}) {
    const std::vector<int> chosen{1, 256, levels - 1 - levels % 257, levels - 3};
    const auto x = matrix_of(levels + 31, 1, [&](Index i, Index) { return i % levels; });
    const auto y = vector_of(x.rows(), [&](Index i) { return std::ranges::count(chosen, i % levels) > 0; });
    gbdt::Options options = one_tree(2);
    options.categorical = {0};
    const gbdt::Model model = gbdt::fit(context(), x, y, options);
    EXPECT_EQ(std::ssize(model.schema.inputs[0].levels), levels);
    EXPECT_LT(worst_error(context(), model, x, y), 1e-6) << levels;
  }
}

TEST_P(Planted, RowsOfWeightZeroHaveNoSay) {
  const auto x = matrix_of(90, 1, [](Index i, Index) { return i % 3; });
  const auto y = vector_of(90, [](Index i) { return i % 3 == 2 ? 1e15 : 0.25; });
  const auto weights = vector_of(90, [](Index i) { return i % 3 != 2; });
  const gbdt::Model model = gbdt::fit(context(), x, y, one_tree(4), {.weights = weights});
  EXPECT_THAT(model.trees[0].splits, IsEmpty());
  EXPECT_LT(worst_error(context(), model, x, std::vector(90, 0.25)), 1e-12);
}

LOCKSTEP_DEVICE_SUITE(SlowPlanted);

// Column j is column 0 moved up by j rows, so the view is small. Its bins take 9 GB, which a GPU fills in
// moments; a CPU is left most of the columns to ignore.
TEST_P(SlowPlanted, TheLastOfJustOverTwoToThe32CellsIsFound) {
  constexpr Index rows = Index{1} << 21;
  constexpr int columns = 2048 + 33;
  Random random;
  const auto cells = vector_of<float>(rows + columns, [&](Index) { return random.below(2); });
  const MatrixView<float> x(cells.data(), rows, columns, 1, 1);
  const auto y = vector_of(rows, [&](Index i) { return 2 * x(i, columns - 1) + x(i, columns - 2); });
  const bool has_room = runtime().traits().is_gpu && runtime().free_memory() > Index{12} << 30;
  const auto ignored = vector_of<ColumnId>(has_room ? 0 : 2048, [](Index j) { return static_cast<int>(j); });
  const gbdt::Model model = gbdt::fit(context(), x, y, one_tree(4), {.ignore = ignored});
  EXPECT_LT(worst_error(context(), model, x, y), 1e-6);
}

}  // namespace
}  // namespace lockstep::test
