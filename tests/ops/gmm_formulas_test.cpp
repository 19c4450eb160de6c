// The special functions of the variational bound, against the standard library and known answers.
#include <gtest/gtest.h>

#include <numbers>

#include "ops/math.hpp"
#include "support/samples.hpp"

namespace lockstep::test {
namespace {

/// From the least concentration to more rows than any data has, and closely where the series takes over.
std::vector<double> arguments() {
  std::vector<double> values = vector_of(1150, [](Index i) { return std::pow(10, i / 10.0 - 100); });
  for (int i = 1; i < 400; ++i) values.push_back(i / 16.0);
  values.push_back(std::nextafter(12.0, 0));
  return values;
}

TEST(GmmFormulas, LogGammaIsTheStandardLibrarys) {
  for (const double x : arguments()) {
    const auto expected = static_cast<double>(std::lgamma(static_cast<long double>(x)));
    ASSERT_NEAR(ops::log_gamma(x), expected, 2e-14 * std::max(1.0, std::abs(expected))) << x;
  }
}

TEST(GmmFormulas, DigammaIsTheSlopeOfLogGamma) {
  for (const double x : arguments()) {
    const long double h = x * 2e-4L;
    const auto rise = [&](int steps) { return std::lgamma(x + steps * h) - std::lgamma(x - steps * h); };
    const auto expected = static_cast<double>((8 * rise(1) - rise(2)) / (12 * h));
    ASSERT_NEAR(ops::digamma(x), expected, 1e-12 * std::max(1.0, std::abs(expected))) << x;
  }
}

TEST(GmmFormulas, DigammaHasItsClosedFormsAtWholeAndHalfNumbers) {
  long double whole = -std::numbers::egamma_v<long double>;
  long double half = whole - 2 * std::numbers::ln2_v<long double>;
  for (int n = 1; n < 200; ++n) {
    ASSERT_NEAR(ops::digamma(n), whole, 1e-14) << n;
    ASSERT_NEAR(ops::digamma(n - 0.5), half, 1e-14) << n;
    whole += 1.0L / n;
    half += 1 / (n - 0.5L);
  }
}

}  // namespace
}  // namespace lockstep::test
