#include "gan/encoding/grid.hpp"

#include <algorithm>
#include <numbers>

namespace lockstep::gan {
namespace {

std::vector<double> some_distinct(std::span<const double> sorted) {
  constexpr Index enough = 512;
  Index distinct = 0;
  for (Index i = 0; i < std::ssize(sorted); ++i) distinct += i == 0 || sorted[i] != sorted[i - 1] ? 1 : 0;
  std::vector<double> values;
  for (Index i = 0, seen = 0; i < std::ssize(sorted); ++i) {
    if (i > 0 && sorted[i] == sorted[i - 1]) continue;
    // An even stride over consecutive integers would find only even ones.
    const double phase = static_cast<double>(seen++) * std::numbers::phi;
    if ((phase - std::floor(phase)) * static_cast<double>(distinct) < enough) values.push_back(sorted[i]);
  }
  return values;
}

bool holds(const Grid& grid, std::span<const double> values) {
  Index odd_allowed = values.size() < 20 ? 0 : 1 + std::ssize(values) / 50;
  return std::ranges::none_of(values, [&](double x) {
    // The tolerance lets 0.1 + 0.2 have one decimal.
    const bool fits =
        std::abs(x * grid.scale) < 0x1p53 && std::abs(snap(grid, x) - x) <= 0x1p-51 * std::abs(x);
    return !fits && --odd_allowed < 0;
  });
}

}  // namespace

Grid find_grid(std::span<const double> sorted) {
  const std::vector<double> values = some_distinct(sorted);
  Grid grid{1, 1};
  for (; !holds(grid, values); grid.scale *= 10) {
    if (grid.scale >= 1e14) return {};
  }
  if (values.size() < 2) return grid;
  for (const double factor : {2, 3, 5, 7}) {
    while (grid.step < 1e15 && holds({grid.step * factor, grid.scale}, values)) grid.step *= factor;
  }
  return grid;
}

}  // namespace lockstep::gan
