// Dense products and factorisations against naive ones, and the losses against finite differences.
#include "ops/linear.hpp"
#include "support/devices.hpp"
#include "support/linear_samples.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(LinearAlgebra);

/// A matrix in the backend's memory, with NaN after each row.
template <class T>
struct Padded {
  Padded(Runtime& runtime, Random& random, Index rows, int count, int padding)
      : columns(count), stride(count + padding) {
    // Floats are eighths, whose products and sums are exact in ten bits of mantissa.
    host = matrix_of<double>(rows, columns, [&](Index, Index) {
      return sizeof(T) == 4 ? (random.below(33) - 16) / 8.0 : random.normal();
    });
    memory = runtime.upload(vector_of<T>(rows * stride, [&](Index at) {
      return at % stride < columns ? host(at / stride, at % stride) : NAN;
    }));
  }

  [[nodiscard]] ops::Slab<const T> input() const { return {memory.data(), columns, stride}; }
  [[nodiscard]] ops::Slab<T> output() const { return {memory.data(), columns, stride}; }

  /// The padding must be as it was.
  void expect_holds_host(bool lower_only = false) const {
    const std::vector<T> found = memory.to_host();
    const auto expected = vector_of(memory.size(), [&](Index at) {
      const Index i = at / stride;
      const Index j = at % stride;
      return j >= columns ? NAN : lower_only && j > i ? found[at] : host(i, j);
    });
    EXPECT_LT(scaled_difference(found, expected), 1e-11);
  }

  int columns;
  Index stride;
  Matrix<double> host;
  Array<T> memory;
};

/// Rows, and the columns of two matrices.
const std::vector<std::tuple<int, int, int>> product_sizes = {
    {0, 3, 2},    {1, 1, 1},      {2, 31, 3},   {33, 3, 31},     {31, 33, 1}, {257, 1, 33},
    {4099, 8, 5}, {1021, 64, 33}, {67, 250, 4}, {130, 257, 257}, {5, 400, 7}, {3, 1537, 2}};

TEST_P(LinearAlgebra, SlabsMultiplyIntoOrOntoAThird) {
  Random random;
  for (const auto& [rows, inner, columns] : product_sizes) {
    for (const bool adds : {false, true}) {
      SCOPED_TRACE(testing::Message() << rows << " x " << inner << " x " << columns << ", adds " << adds);
      const Padded<double> left(runtime(), random, rows, inner, random.below(3));
      const Padded<double> right(runtime(), random, inner, columns, random.below(3));
      Padded<double> out(runtime(), random, rows, columns, random.below(3));
      runtime().run(ops::MultiplySlabs{rows, left.input(), right.input(), out.output(), adds});
      for (Index i = 0; i < rows; ++i) {
        for (int k = 0; k < columns; ++k) {
          if (!adds) out.host(i, k) = 0;
          for (int j = 0; j < inner; ++j) out.host(i, k) += left.host(i, j) * right.host(j, k);
        }
      }
      out.expect_holds_host();
    }
  }
}

template <class T>
void check_cross_products(Runtime& runtime, bool symmetric) {
  Random random;
  for (const auto& [rows, left_columns, right_columns] : product_sizes) {
    for (int parts = 1; parts <= (left_columns < 1000 ? 7 : 1); parts += 6) {
      SCOPED_TRACE(testing::Message() << rows << " x " << left_columns << " x " << right_columns << ", "
                                      << parts << " parts, " << sizeof(T) << " bytes");
      const Padded<T> left(runtime, random, rows, left_columns, random.below(3));
      const Padded<T> other(runtime, random, rows, right_columns, random.below(3));
      const Padded<T>& right = symmetric ? left : other;
      Padded<double> sums(runtime, random, left.columns, right.columns, random.below(3));
      ops::CrossProducts<T> op{rows, left.input(), right.input(), sums.output(), parts, nullptr};
      const Array<T> workspace = runtime.upload(std::vector<T>((parts + 1) * op.part_size(), NAN));
      op.workspace = workspace.data();
      runtime.run(op);
      for (Index i = 0; i < rows; ++i) {
        for (int j = 0; j < left.columns; ++j) {
          for (int k = 0; k < right.columns; ++k) sums.host(j, k) += left.host(i, j) * right.host(i, k);
        }
      }
      sums.expect_holds_host(symmetric);
    }
  }
}

TEST_P(LinearAlgebra, CrossProductsAddToTheirSums) {
  for (const bool symmetric : {false, true}) {
    SCOPED_TRACE(symmetric ? "with itself" : "with another");
    check_cross_products<float>(runtime(), symmetric);
    check_cross_products<double>(runtime(), symmetric);
  }
}

/// Positive definite, by Gershgorin's circles.
std::vector<double> dominant_matrix(int order) {
  return vector_of(order * order, [&](Index at) {
    const Index i = at / order;
    const Index j = at % order;
    return i == j ? order + i : std::sin(i * j + i + j);
  });
}

TEST_P(LinearAlgebra, AFactorSolvesForEverySide) {
  Random random;
  for (const auto& [order, count] :
       {std::pair(1, 1), {3, 2}, {31, 33}, {33, 1}, {64, 3}, {257, 5}, {600, 1}}) {
    const std::vector<double> matrix = dominant_matrix(order);
    const std::vector<double> solutions = vector_of(order * count, [&](Index) { return random.normal(); });
    std::vector<double> products;
    for (int side = 0; side < count; ++side) {
      for (auto row = matrix.begin(); row != matrix.end(); row += order)
        products.push_back(std::inner_product(row, row + order, &solutions[side * order], 0.0));
    }
    const Array<double> factor = runtime().upload(matrix);
    const Array<double> sides = runtime().upload(products);
    const auto failed = runtime().upload(std::vector<std::int32_t>{7});
    runtime().run(ops::FactorMatrix{factor.data(), order, failed.data()});
    runtime().run(ops::SolveFactored{factor.data(), order, sides.data(), count});
    EXPECT_EQ(failed.to_host()[0], 0) << order;
    EXPECT_LT(scaled_difference(sides.to_host(), solutions), 1e-12) << order;
  }
}

TEST_P(LinearAlgebra, AMatrixThatIsNotPositiveDefiniteFailsToFactor) {
  for (const int order : {1, 33, 257}) {
    for (const double last : {0.0, -1.0, std::nan("")}) {
      std::vector<double> matrix = dominant_matrix(order);
      matrix.back() = last;
      const Array<double> factor = runtime().upload(matrix);
      const auto failed = runtime().zeros<std::int32_t>(1);
      runtime().run(ops::FactorMatrix{factor.data(), order, failed.data()});
      EXPECT_NE(failed.to_host()[0], 0) << "order " << order << ", last entry " << last;
    }
  }
}

/// The loss as a pass would choose it.
ops::LossTerm loss_at(ops::RowLoss loss, double label, double margin) {
  loss.y.labels = &label;
  return loss.unweighted(0, margin);
}

/// Checks the slope, and returns the finite difference of the slopes.
double check_slope(const ops::RowLoss& loss, double label, double margin) {
  constexpr double step = 1e-6;
  const ops::LossTerm at = loss_at(loss, label, margin);
  const ops::LossTerm below = loss_at(loss, label, margin - step);
  const ops::LossTerm above = loss_at(loss, label, margin + step);
  EXPECT_NEAR(at.slope, (above.value - below.value) / (2 * step),
              1e-7 * (1 + std::abs(at.value) + std::abs(at.slope)))
      << "label " << label << ", margin " << margin;
  return (above.slope - below.slope) / (2 * step);
}

ops::RowLoss loss_of(const glm::Options& kind, bool expected = false) {
  const double power =
      std::array<double, 9>{0, 0, 0, 0, 1, 2, 3, 0, kind.power}[static_cast<int>(kind.family)];
  return {.y = {}, .likelihood = {kind.family, kind.link, power, kind.theta}, .expected = expected};
}

TEST(LinearLosses, ALikelihoodsSlopeIsItsDerivativeAndItsCurvatureIsFishers) {
  for (const glm::Options& kind : single_output_kinds()) {
    SCOPED_TRACE(name_of(kind));
    const ops::RowLoss loss = loss_of(kind, true);
    const bool is_share = kind.family == glm::Family::binomial;
    for (const double near_mean : is_share ? std::array{0.01, 0.4, 0.85} : std::array{0.2, 1.0, 7.0}) {
      const double margin = ops::margin_near(kind.link, near_mean);
      for (const double luck : {0.0, 0.5, 0.99}) check_slope(loss, label_for(kind, 0, luck), margin);
      // Fisher's curvature is the observed one where the label is the mean, and does not depend on the label.
      const double mean = ops::mean_at(kind.link, margin).value;
      EXPECT_NEAR(loss_at(loss, mean, margin).slope, 0, 1e-12);
      EXPECT_LT(scaled_difference(loss_at(loss, 1, margin).curvature, check_slope(loss, mean, margin), 0),
                1e-7);
    }
  }
}

TEST(LinearLosses, TheLogLinksCurvatureIsTheObservedOneUpToPowerTwo) {
  for (const double power : {1.0, 1.3, 2.0}) {
    const ops::RowLoss loss =
        loss_of({.family = glm::Family::tweedie, .link = glm::Link::log, .power = power});
    for (const double margin : {-200.0, -30.0, -1.0, 0.0, 2.0, 30.0, 200.0})
      EXPECT_LT(scaled_difference(loss_at(loss, 2, margin).curvature, check_slope(loss, 2, margin)), 1e-7)
          << power << " at " << margin;
  }
}

TEST(LinearLosses, BinomialLossesStayFiniteAndExactFarInTheTails) {
  using glm::Link;
  const auto binomial = [](Link link) { return loss_of({.family = glm::Family::binomial, .link = link}); };
  for (const Link link : {Link::logit, Link::probit, Link::cloglog}) {
    SCOPED_TRACE(name_of({.link = link}));
    for (const double margin : {-800.0, -300.0, -40.0, -30.0, -9.0, 0.0, 9.0, 30.0, 40.0, 300.0}) {
      for (const double label : {0.0, 0.25, 1.0}) {
        check_slope(binomial(link), label, margin);
        EXPECT_GE(loss_at(binomial(link), label, margin).curvature, 0) << margin;
      }
    }
  }
  EXPECT_LT(scaled_difference(loss_at(binomial(Link::logit), 1, 50).value, std::exp(-50), 0), 1e-13);
  EXPECT_LT(scaled_difference(loss_at(binomial(Link::logit), 0, -50).slope, std::exp(-50), 0), 1e-13);
  // From scipy.special.log_ndtr.
  EXPECT_NEAR(loss_at(binomial(Link::probit), 1, -40).value, 804.6084420137539, 1e-10);
  EXPECT_NEAR(loss_at(binomial(Link::probit), 0, 20).value, 203.91715537109727, 1e-10);
}

TEST(LinearLosses, AMeanOutOfRangeCostsInfinitelyUnlessItsRowHasNoWeight) {
  using enum glm::Family;
  using glm::Link;
  for (const auto& [family, link, margin] : {std::tuple(poisson, Link::identity, -1.0),
                                             {poisson, Link::sqrt, -1.0},
                                             {gamma, Link::inverse, 0.0},
                                             {gamma, Link::inverse, -2.0},
                                             {inverse_gaussian, Link::inverse_squared, -1.0},
                                             {binomial, Link::log, 0.1}}) {
    const ops::LossTerm term = loss_at(loss_of({.family = family, .link = link}), 1, margin);
    EXPECT_EQ(term.value, HUGE_VAL) << name_of({.family = family, .link = link});
    EXPECT_THAT(ops::weighted(term, 0), testing::FieldsAre(0, 0, 0));
  }
}

TEST(LinearLosses, OneFormulaGivesEachSvmLossAndItsDerivatives) {
  const double anchor = 0.3;
  for (const bool classifies : {true, false}) {
    const double epsilon = classifies ? 0 : 0.2;
    const auto hinge = [&](double smoothing, double bound, const double* anchors = nullptr) {
      return ops::RowLoss{
          .y = {}, .is_hinge = true, .hinge = {epsilon, smoothing, bound, classifies}, .anchors = anchors};
    };
    for (const double label : {-1.0, 1.0}) {
      for (const double margin : {-1e4, -2.0, -1.13, -0.93, -0.67, 0.0, 0.67, 0.93, 1.13, 2.0, 1e4}) {
        const double excess =
            std::max(0.0, classifies ? 1 - label * margin : std::abs(label - margin) - epsilon);
        EXPECT_NEAR(loss_at(hinge(1e-9, 1), label, margin).value, excess, 1e-9);
        EXPECT_LT(scaled_difference(loss_at(hinge(0.5, HUGE_VAL), label, margin).value, excess * excess),
                  1e-14);
        for (const ops::RowLoss& loss : {hinge(0.5, 1), hinge(0.5, 1, &anchor), hinge(0.5, HUGE_VAL)})
          EXPECT_NEAR(loss_at(loss, label, margin).curvature, check_slope(loss, label, margin), 1e-5)
              << label << " at " << margin;
      }
    }
  }
}

TEST_P(LinearAlgebra, TheSoftmaxLossHasItsDerivativesAlongALine) {
  Arena arena(runtime());
  const std::vector<double> base{0.5, -1, 2, 900, -900, 0, -750, -751, -749};
  const std::vector<double> trial{1, 0.3, -1, 901, -902, 1, -750, -749, -752};
  const ops::RowLoss loss{.y = {arena.upload<double>({2, 1, 0}), arena.upload<double>({0.5, 2, 1})},
                          .outputs = 3};
  const auto along = [&](double length) {
    auto* sums = arena.allocate<ops::Tally<3>>(1);
    runtime().run(ops::LossAlongLine{loss, {3}, arena.upload(base), arena.upload(trial), length, sums});
    return runtime().download(sums, 1)[0];
  };
  for (const int order : {0, 1})
    EXPECT_NEAR(along(0.4).at[order + 1], (along(0.4001).at[order] - along(0.3999).at[order]) / 2e-4, 1e-6);
  const ops::SoftmaxLosses rows{
      loss, {3}, arena.upload(base), arena.zeros<double>(9), arena.zeros<double>(3), arena.zeros<double>(3)};
  runtime().run(rows);
  const std::vector<double> values{0.5 * std::log(1 + std::exp(-1.5) + std::exp(-3)), 3600,
                                   std::log(1 + std::exp(-1) + std::exp(1))};
  EXPECT_LT(scaled_difference(runtime().download(rows.values, 3), values), 1e-14);
  EXPECT_NEAR(along(0).at[0], values[0] + values[1] + values[2], 1e-11);
  const std::vector<double> slopes = runtime().download(rows.slopes, 9);
  const std::vector<double> changes = vector_of(9, [&](Index at) { return trial[at] - base[at]; });
  EXPECT_NEAR(std::inner_product(slopes.begin(), slopes.end(), changes.begin(), 0.0), along(0).at[1], 1e-12);
}

}  // namespace
}  // namespace lockstep::test
