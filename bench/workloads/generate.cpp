#include <algorithm>
#include <cmath>

#include "workloads.hpp"
#include "workloads/fill.hpp"

namespace lockstep::workloads {
namespace {

constexpr std::uint64_t train_seed = 1;
constexpr std::uint64_t valid_seed = 2;
constexpr Index fewest_scaled_rows = 1000;
/// Below this, a few cores finish before CUDA has started.
constexpr Index fewest_gpu_cells = 16'000'000;

Rows draw(const Formula& formula, std::uint64_t seed, Index count) {
  const Index columns = std::visit([](auto chosen) { return chosen.columns; }, formula);
  Rows rows{Matrix<float>(count, columns), std::vector<float>(count)};
  if constexpr (LOCKSTEP_HAS_CUDA) {
    if (count * columns >= fewest_gpu_cells && fill_on_gpu(formula, seed, rows)) return rows;
  }
  fill_on_cpu(formula, seed, rows);
  return rows;
}

}  // namespace

Index scaled_rows(Index rows, double scale) {
  return std::max<Index>(std::llround(static_cast<double>(rows) * scale), std::min(rows, fewest_scaled_rows));
}

Workload generate(const Recipe& recipe, double scale) {
  Workload workload{.train = draw(recipe.formula, train_seed, scaled_rows(recipe.train_rows, scale)),
                    .valid = draw(recipe.formula, valid_seed, scaled_rows(recipe.valid_rows, scale)),
                    .categorical = {}};
  if (std::holds_alternative<Airline>(recipe.formula)) {
    for (int j = 0; j < Airline::categorical_columns; ++j) workload.categorical.emplace_back(j);
  }
  return workload;
}

}  // namespace lockstep::workloads
