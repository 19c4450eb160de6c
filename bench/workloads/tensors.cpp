#include "tensors.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "workloads/tensor_formulas.hpp"

namespace lockstep::workloads {
namespace {

constexpr double fewest_scaled_entries = 100'000;
/// Shorter sides would leave a fit of modest rank without a unique solution.
constexpr Index shortest_scaled_side = 8;

Index entries_of(const TensorRecipe& recipe) {
  if (recipe.stored > 0) return recipe.stored;
  return std::reduce(recipe.shape.begin(), recipe.shape.end(), Index{1}, std::multiplies{});
}

template <class T>
std::shared_ptr<const T> planted_values(const TensorRecipe& recipe, std::optional<int> gpu) {
  const int rank = recipe.planted_rank;
  PlantedValues<T> formula{recipe.seed, {}, {}, rank};
  std::array<ArrayOf<CollinearFactor>, 3> factors;
  for (std::size_t mode = 0; mode < factors.size(); ++mode) {
    const Index size = recipe.shape.at(mode);
    factors[mode] = tabulate(gpu, size * rank, CollinearFactor{3 * recipe.seed + mode, size, rank});
    formula.shape[mode] = size;
    formula.factors[mode] = factors[mode].get();
  }
  return tabulate(gpu, entries_of(recipe), formula);
}

template <class T>
std::shared_ptr<const T> values_of(const TensorRecipe& recipe, std::optional<int> gpu) {
  if (recipe.entries == Entries::collinear) return planted_values<T>(recipe, gpu);
  if (recipe.entries == Entries::counts) {
    return tabulate(gpu, entries_of(recipe), CountValues<T>{recipe.seed, recipe.stored > 0 ? 1 : 0});
  }
  const double missing_share = recipe.entries == Entries::tenth_missing ? 0.1 : 0;
  return tabulate(gpu, entries_of(recipe), UniformValues<T>{recipe.seed, missing_share});
}

template <class T>
GeneratedTensor generate_as(const TensorRecipe& recipe, std::optional<int> gpu) {
  const Memory memory = gpu ? Memory::device : Memory::host;
  const std::shared_ptr<const T> values = values_of<T>(recipe, gpu);
  const Index value_bytes = entries_of(recipe) * Index{sizeof(T)};
  if (recipe.stored == 0) {
    return {TensorView<T>{values.get(), recipe.shape, recipe.layout, memory}, value_bytes, {values}};
  }
  SkewedCoordinates formula{recipe.seed, static_cast<int>(recipe.shape.size()), {}};
  std::ranges::copy(recipe.shape, formula.shape.begin());
  const Index indices = recipe.stored * formula.order;
  const auto coordinates = tabulate(gpu, indices, formula);
  return {SparseTensorView<T>{coordinates.get(), values.get(), recipe.stored, recipe.shape, memory},
          value_bytes + indices * Index{sizeof(std::int32_t)},
          {values, coordinates}};
}

}  // namespace

TensorRecipe scaled(TensorRecipe recipe, double scale) {
  const auto entries = static_cast<double>(entries_of(recipe));
  scale = std::max(scale, std::min(1.0, fewest_scaled_entries / entries));
  if (recipe.stored > 0) {
    recipe.stored = std::llround(entries * scale);
    return recipe;
  }
  const double side_scale = std::pow(scale, 1 / static_cast<double>(recipe.shape.size()));
  for (Index& size : recipe.shape) {
    size = std::max<Index>(std::llround(static_cast<double>(size) * side_scale),
                           std::min(size, shortest_scaled_side));
  }
  return recipe;
}

GeneratedTensor generate(const TensorRecipe& recipe, std::optional<int> gpu) {
  return recipe.precision == Precision::float32 ? generate_as<float>(recipe, gpu)
                                                : generate_as<double>(recipe, gpu);
}

}  // namespace lockstep::workloads
