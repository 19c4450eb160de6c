// Shapes and starts on which a fit could end early, or far from the answer.
#include <numeric>
#include <random>

#include "support/devices.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(CpConvergence);

TEST_P(CpConvergence, ShortLastModesFitAsTheirSparseFormDoes) {
  std::mt19937 random(1);
  for (const std::vector<Index>& shape : {std::vector<Index>{198, 3, 3}, {128, 2, 4}, {152, 2, 2}}) {
    SparseTensor<double> sparse{shape, {}, {}};
    for (Index n = 0; n < shape[0] * shape[1] * shape[2]; ++n) {
      sparse.values.push_back(std::normal_distribution<double>()(random));
      for (const Index i : {n / shape[2] / shape[1], n / shape[2] % shape[1], n % shape[2]}) {
        sparse.coordinates.push_back(static_cast<std::int32_t>(i));
      }
    }
    const cp::Options options{.rank = 2, .max_sweeps = 2, .start = cp::Start::random, .line_search = false};
    EXPECT_NEAR(cp::fit(context(), Tensor<double>{shape, sparse.values}, options).relative_error,
                cp::fit(context(), sparse, options).relative_error, 1e-10);
  }
}

// At its optimum, a Poisson model's entries add up to the counts.
TEST_P(CpConvergence, APoissonModelOfFarMoreCellsThanEntriesKeepsTheirSum) {
  std::mt19937 random(1);
  SparseTensor<double> x{std::vector<Index>(6, 2000), {}, std::vector<double>(500, 1)};
  for (int i = 0; i < 6 * 500; ++i) x.coordinates.push_back(static_cast<std::int32_t>(random() % 2000));
  const cp::Model model = cp::fit(context(), x, {.loss = cp::Loss::poisson, .max_sweeps = 100});
  double sum = model.weights[0];
  for (const Matrix<double>& factor : model.factors)
    sum *= std::reduce(factor.values().begin(), factor.values().end());
  EXPECT_NEAR(sum, 500, 1);
}

TEST_P(CpConvergence, ARidgeDoesNotShrinkARandomStartToZero) {
  std::mt19937 random(1);
  cp::Model planted{.weights = {600}, .factors = std::vector(4, Matrix<double>(20, 1))};
  for (Matrix<double>& factor : planted.factors) {
    for (Index i = 0; i < factor.rows(); ++i) factor(i) = random() % 2 == 0 ? 0.25 : -0.25;
  }
  const Tensor<double> x = cp::reconstruct(context(), planted);
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    EXPECT_LT(cp::fit(context(), x, {.start = cp::Start::random, .ridge = 100, .seed = seed}).relative_error,
              0.01);
  }
}

}  // namespace
}  // namespace lockstep::test
