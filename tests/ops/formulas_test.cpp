// The formulas that every backend compiles from one source, against the standard library and known answers.
#include <gtest/gtest.h>

#include <algorithm>
#include <numeric>

#include "ops/exact_sum.hpp"
#include "ops/gbdt/rounding.hpp"
#include "ops/math.hpp"
#include "support/samples.hpp"

#ifdef LOCKSTEP_HAS_CUDA
#include <vector_types.h>
#define QUALIFIERS static inline
#include <curand_philox4x32_x.h>
#endif

namespace lockstep::test {
namespace {

/// The largest error, in units of the last place of T, at points drawn from [low, high].
template <class T, class Found, class Exact>
double worst_error(double low, double high, const Found& found, const Exact& exact) {
  Random random;
  long double worst = 0;
  for (int i = 0; i < 20'000; ++i) {
    const auto x = static_cast<T>(random.uniform(low, high));
    const long double expected = exact(static_cast<long double>(x));
    const long double error = std::abs(found(x) - expected) /
                              std::ldexp(1.0L, std::ilogb(expected) + 1 - std::numeric_limits<T>::digits);
    if (std::isnan(error)) return HUGE_VAL;
    worst = std::max(worst, error);
  }
  return static_cast<double>(worst);
}

TEST(Math, ExpIsWithinTwoUnitsInTheLastPlace) {
  const auto found = [](auto x) { return ops::exp(x); };
  const auto exact = [](long double x) { return std::exp(x); };
  for (const double reach : {1e-9, 1.0, 87.0})
    EXPECT_LE(worst_error<float>(-reach, reach, found, exact), 2) << reach;
  for (const double reach : {1e-9, 1.0, 708.0})
    EXPECT_LE(worst_error<double>(-reach, reach, found, exact), 2) << reach;
  EXPECT_EQ(ops::exp(0.0), 1);
}

TEST(Math, ExpSaturatesAtNormalNumbers) {
  for (const double x : {-HUGE_VAL, -1e30, -750.0, 750.0, 1e30, HUGE_VAL}) {
    EXPECT_TRUE(std::isnormal(ops::exp(x)) && std::isnormal(ops::exp(static_cast<float>(x)))) << x;
    EXPECT_TRUE(x < 0 ? ops::exp(x) < 1e-307 : ops::exp(x) > 1e307) << x;
  }
}

TEST(Math, LogIsWithinTwoUnitsInTheLastPlace) {
  const auto found = [](double x) { return ops::log(x); };
  const auto exact = [](long double x) { return std::log(x); };
  for (const auto& [low, high] :
       {std::pair{1 - 1e-9, 1 + 1e-9}, {0.5, 2}, {2, 4096}, {3e-308, 1e-300}, {1e290, 1e300}}) {
    EXPECT_LE(worst_error<double>(low, high, found, exact), 2) << low << " to " << high;
  }
  EXPECT_EQ(ops::log(1), 0);
}

TEST(Math, SoftplusAndSigmoidKeepTheirPrecisionInBothTails) {
  for (const double reach : {1.0, 40.0, 700.0}) {
    EXPECT_LE(worst_error<double>(
                  -reach, reach, [](double x) { return ops::softplus(x); },
                  [](long double x) { return std::log1p(std::exp(x)); }),
              6);
    EXPECT_LE(worst_error<double>(
                  -reach, reach, [](double x) { return ops::sigmoid(x); },
                  [](long double x) { return 1 / (1 + std::exp(-x)); }),
              4);
  }
}

/// Adds the halves separately, as a parallel reduction might, down to runs of `run` terms.
ops::ExactSum sum_in_runs(std::span<const double> terms, std::size_t run) {
  ops::ExactSum sum;
  if (terms.size() <= run) {
    for (const double term : terms) sum.merge(ops::ExactSum(term));
    return sum;
  }
  sum = sum_in_runs(terms.subspan(terms.size() / 2), run);
  sum.merge(sum_in_runs(terms.first(terms.size() / 2), run));
  return sum;
}

TEST(ExactSum, IsTheSameInAnyOrderAndCloseToTheTruth) {
  Random random;
  for (const double decades : {0, 8, 40, 300}) {
    auto terms = vector_of(
        1021, [&](Index) { return random.normal() * std::pow(10, random.uniform(-decades, decades)); });
    const auto exact = static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L));
    const double first = sum_in_runs(terms, terms.size()).value();
    EXPECT_NEAR(first, exact, 1e-15 * std::abs(exact));
    for (const std::size_t run : {1, 2, 31, 33, 2000}) {
      std::ranges::shuffle(terms, random.engine());
      EXPECT_EQ(sum_in_runs(terms, run).value(), first);
    }
  }
}

TEST(ExactSum, ReturnsOneTermUnchangedAndSurvivesCancellation) {
  for (const double term : {0.0, 1.0, -0.1, 5e-324, 2.3e-308, -1.7e308})
    EXPECT_EQ(ops::ExactSum(term).value(), term);
  EXPECT_EQ(ops::ExactSum().value(), 0);
  EXPECT_EQ(sum_in_runs(std::array{0x1p80, 3.0, -0x1p80}, 3).value(), 3);
  EXPECT_EQ(sum_in_runs(std::array{1.0, -(1 - 0x1p-53)}, 3).value(), 0x1p-53);
}

// The vectors that Random123 ships.
TEST(Philox, GivesTheKnownAnswers) {
  using Bits = ops::RandomBits;
  EXPECT_EQ(ops::philox({}, 0), (Bits{0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
  EXPECT_EQ(ops::philox({~0U, ~0U, ~0U, ~0U}, ~0ULL), (Bits{0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD}));
  EXPECT_EQ(ops::philox({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344}, 0x299F31D0A4093822),
            (Bits{0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}));
}

#ifdef LOCKSTEP_HAS_CUDA
TEST(Philox, AgreesWithCurand) {
  std::mt19937 engine;
  const auto word = [&] { return static_cast<std::uint32_t>(engine()); };
  for (int i = 0; i < 1000; ++i) {
    const uint4 counter{word(), word(), word(), word()};
    const uint2 key{word(), word()};
    const uint4 expected = curand_Philox4x32_10(counter, key);
    ASSERT_EQ(ops::philox({counter.x, counter.y, counter.z, counter.w}, std::uint64_t{key.y} << 32 | key.x),
              (ops::RandomBits{expected.x, expected.y, expected.z, expected.w}));
  }
}
#endif

constexpr double fine_step = 1.0 / (1 << ops::rounded_bits);
const ops::Rounding rounding{{1, 1}, ops::draw(1, ops::Purpose::gradient_rounding, 0), 0};

TEST(Rounding, IsUnbiasedEvenForValuesFarBelowItsStep) {
  constexpr int rows = 100'000;
  const double five_deviations = 5 * 0.5 / std::sqrt(rows);
  for (const float value : {0.5F, -0.5F, 0.03F, -1234.9F, 32000.25F, 1e-6F, -1e-6F, 1e6F + 0.125F}) {
    double whole = 0;
    double fine = 0;
    double product = 0;
    for (int row = 0; row < rows; ++row) {
      const auto [sums, remainder] = rounding.round<std::int64_t>({value, std::abs(value)}, row);
      const double error = static_cast<double>(sums.gradient) - value;
      whole += error / rows;
      fine += (error / fine_step + remainder.gradient) / rows;
      product += error * (static_cast<double>(sums.hessian) - std::abs(value)) / rows;
    }
    EXPECT_NEAR(whole, 0, five_deviations) << value;
    EXPECT_NEAR(fine, 0, five_deviations) << value;
    EXPECT_NEAR(product, 0, five_deviations) << value << ": g and h must round independently";
  }
}

TEST(Rounding, NeverClipsAndItsRemainderRestoresTheValue) {
  Random random;
  for (std::uint32_t row = 0; row < 100'000; ++row) {
    const auto size =
        static_cast<float>(row % 4 == 0 ? random.uniform(32760, 32770) : std::exp2(random.uniform(-30, 46)));
    const ops::Gradient value{row % 3 == 0 ? size : -size, size};
    const auto [sums, remainder] = rounding.round<std::int64_t>(value, row);
    const double error = static_cast<double>(sums.gradient) - value.gradient;
    ASSERT_LE(std::abs(error), 1) << size;
    ASSERT_LE(std::abs(error + remainder.gradient * fine_step), fine_step) << size;
    ASSERT_GE(sums.hessian, 0);
    if (!rounding.fits(value)) continue;
    ASSERT_LT(std::max(std::abs(sums.gradient), sums.hessian), 1 << ops::rounded_bits) << size;
    const ops::RoundedRow narrow = rounding.round<std::int32_t>(value, row);
    ASSERT_TRUE(narrow.sums == sums && narrow.remainder.gradient == remainder.gradient) << size;
  }
}

TEST(Rounding, LeavesWholeNumbersAlone) {
  for (const std::uint32_t random : {0U, 1U, 0x7FFFU, 0x8000U, ~0U}) {
    for (const int value : {0, 1, -1, 32766, -32766}) {
      const auto [whole, remainder] = ops::round_randomly<std::int32_t>(static_cast<float>(value), random);
      EXPECT_EQ(whole, value);
      EXPECT_EQ(remainder, 0);
    }
  }
}

}  // namespace
}  // namespace lockstep::test
