// The operations of kernel SVMs against their definitions.
#include <numeric>

#include "ops/svm.hpp"
#include "support/svm_kernel_naive.hpp"

namespace lockstep::test::svm_kernel {
namespace {

LOCKSTEP_DEVICE_SUITE(KernelOperations);

/// The first `dense` columns are dense, and the rest are entries.
template <class T>
ops::KernelPoints<T> points_of(Runtime& runtime, Arena& arena, const Matrix<double>& x, int dense) {
  const auto width =
      static_cast<int>(ops::divide_up(std::max(dense, 1), ops::gpu_term_step)) * ops::gpu_term_step;
  const auto columns = static_cast<int>(x.columns());
  const Index entries = x.rows() * (columns - dense);
  const ops::Placement from{
      {.dense = {{arena.upload(std::vector(x.values().begin(), x.values().end()))}, columns, columns},
       .sparse = {}},
      dense,
      arena.upload(vector_of<std::int32_t>(dense, [](Index j) { return j; })),
      arena.zeros<double>(dense),
      arena.upload(vector_of<std::int32_t>(columns, [&](Index j) { return j < dense ? -1 : j; })),
      1};
  const ops::KernelPoints<T> points{x.rows(),
                                    width,
                                    arena.allocate<T>(x.rows() * width),
                                    arena.allocate<T>(x.rows()),
                                    arena.allocate<ops::Run>(entries > 0 ? x.rows() : 0),
                                    arena.allocate<std::int32_t>(entries),
                                    arena.allocate<T>(entries),
                                    columns};
  runtime.run(ops::PackPoints<T>{from, {x.rows()}, points, arena.zeros<Index>(1)});
  return points;
}

/// Picked rows against picked columns, beside a task with no work: first as sums, and then as a block.
template <class T>
void check_values(Runtime& runtime, int rows, int columns, int dense, int sparse, int degree) {
  SCOPED_TRACE(
      concat(rows, " x ", columns, ", ", dense, " + ", sparse, " terms, degree ", degree, ", ", sizeof(T)));
  const double tolerance = sizeof(T) == 4 ? 3e-6 : 1e-14;
  Random random;
  const auto draw = [&](Index count) {
    return matrix_of<double>(count, dense + sparse, [&](Index, Index j) {
      return j < dense || random.below(3) == 0 ? random.uniform(-1, 1) / std::sqrt(dense + sparse) : 0;
    });
  };
  const Matrix<double> left = draw(50);
  const Matrix<double> right = draw(40);
  const auto items = vector_of<std::int32_t>(rows, [](Index i) { return 2 * i + 1; });
  const auto item_points = vector_of<std::int32_t>(2 * rows, [&](Index) { return random.below(50); });
  const auto column_points = vector_of<std::int32_t>(columns, [&](Index) { return random.below(40); });
  const auto weights = vector_of(columns, [&](Index) { return random.uniform(-1, 1); });
  Arena arena(runtime);
  const Array<double> sums = runtime.upload(std::vector<double>(2 * rows, 7));
  const std::vector<ops::KernelTask> tasks{{},
                                           {rows, columns, arena.upload(items), arena.upload(item_points),
                                            arena.upload(column_points), arena.upload(weights), sums.data()}};
  ops::KernelValues<T> op{{degree, 0.5},
                          points_of<T>(runtime, arena, left, dense),
                          points_of<T>(runtime, arena, right, dense),
                          arena.upload(tasks),
                          2,
                          rows + 1,
                          columns};
  runtime.run(op);
  const std::vector<double> found = sums.to_host();
  const Array<T> blocks = runtime.upload(std::vector<T>(2 * (rows + 1) * columns, 7));
  op.blocks = blocks.data();
  runtime.run(op);
  const std::vector<T> block = blocks.to_host();

  const svm::Options options{.kernel = degree == 0 ? rbf : polynomial,
                             .gamma = degree == 0 ? 0.5 : 1,
                             .degree = degree,
                             .coef0 = 0.5};
  for (int i = 0; i < rows; ++i) {
    double expected = 7;
    for (int j = 0; j < columns; ++j) {
      const double value =
          naive_kernel(options, left.row(item_points[items[i]]), right.row(column_points[j]));
      expected += weights[j] * value;
      ASSERT_NEAR(block[(columns + j) * (rows + 1) + i], value, tolerance * std::max(value, 1.0))
          << i << ", " << j;
    }
    ASSERT_NEAR(found[items[i]], expected, tolerance * (1 + std::sqrt(columns))) << i;
    ASSERT_EQ(found[items[i] - 1], 7);
  }
  EXPECT_EQ(std::ranges::count(block, 7), (rows + 2) * columns);
}

TEST_P(KernelOperations, GiveKernelValuesAndTheirSums) {
  const std::array<std::array<int, 4>, 7> shapes{{{1, 1, 1, 0},
                                                  {31, 33, 3, 0},
                                                  {65, 129, 17, 0},
                                                  {811, 5, 100, 0},
                                                  {13, 300, 0, 20},
                                                  {130, 257, 5, 9},
                                                  {70, 9, 1500, 0}}};
  for (const auto& [rows, columns, dense, sparse] : shapes) {
    for (const int degree : {0, 1, 6}) {
      check_values<float>(runtime(), rows, columns, dense, sparse, degree);
      check_values<double>(runtime(), rows, columns, dense, sparse, degree);
    }
  }
}

TEST(KernelFormulas, NumberThePairsAndCountTheirVotes) {
  const ops::Pairing pairing{4};
  EXPECT_THAT((std::array{pairing.pair(0, 1), pairing.pair(3, 0), pairing.pair(1, 2), pairing.pair(3, 2)}),
              testing::ElementsAre(0, 2, 3, 5));
  // 1 beats 0 and 3, 2 beats 1 and 3 by less, 0 beats 2, and 3 beats 0.
  const std::array decisions{3.0, -1.0, 1.0, 1.0, -2.0, -1.0};
  std::array<double, 4> scores{};
  pairing.vote(decisions.data(), scores.data());
  EXPECT_THAT(scores, testing::Pointwise(testing::DoubleEq(),
                                         {1 - 3.0 / 12, 2 + 4.0 / 15, 2 + 1.0 / 6, 1 - 2.0 / 9}));
}

/// At the minimum of p' Q p on the simplex, every element of Q p is the same.
TEST(KernelFormulas, CoupleChancesToTheLeastMisfit) {
  Random random;
  for (const int classes : {3, 7, 26}) {
    for (const double spread : {0.1, 3.0, 10.0}) {
      ops::Pairing pairing{classes};
      const auto sigmoids = vector_of(2 * pairing.pairs(), [&](Index) { return random.uniform(0.5, 1.5); });
      const auto decisions =
          vector_of(pairing.pairs(), [&](Index) { return random.uniform(-spread, spread); });
      pairing.sigmoids = sigmoids.data();
      std::vector<double> p(classes);
      pairing.couple(std::vector(decisions).data(), p.data());
      EXPECT_NEAR(std::accumulate(p.begin(), p.end(), 0.0), 1, 1e-14);
      std::vector<double> slopes(classes);
      for (int i = 0, pair = 0; i < classes; ++i) {
        for (int j = i + 1; j < classes; ++j, ++pair) {
          const double j_wins =
              1 / (1 + std::exp(-sigmoids[2 * pair] * decisions[pair] - sigmoids[2 * pair + 1]));
          const double misfit = j_wins * p[i] - (1 - j_wins) * p[j];
          slopes[i] += j_wins * misfit;
          slopes[j] -= (1 - j_wins) * misfit;
        }
      }
      EXPECT_LT(std::ranges::max(slopes) - std::ranges::min(slopes), 1e-9) << classes << ", " << spread;
      EXPECT_GT(std::ranges::min(p), 0);
    }
  }
}

}  // namespace
}  // namespace lockstep::test::svm_kernel
