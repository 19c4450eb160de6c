#include "blobs.hpp"

#include <algorithm>
#include <cmath>

#include "workloads/blob_formulas.hpp"

namespace lockstep::workloads {
namespace {

constexpr Index fewest_scaled_rows = 1000;
constexpr Index fewest_scaled_rows_each = 10;

template <class T>
Blobs generate_as(const BlobRecipe& recipe, std::optional<int> gpu) {
  const auto draw = [&](Index vectors, Stream::Purpose purpose, double deviation) {
    return tabulate(gpu, vectors * recipe.columns, NormalValues{{recipe.seed, purpose}, deviation});
  };
  const double unit = 1 / std::sqrt(recipe.columns);
  const auto centres = draw(recipe.components, Stream::centres, 4 * unit);
  const auto shears = draw(Index{recipe.components} * recipe.columns, Stream::shears, 0.3 * unit);
  const auto normals = draw(recipe.rows, Stream::values, 1);

  const bool by_column = recipe.layout == Layout::column_major;
  const BlobCells<T> formula{recipe.seed,       recipe.rows,  recipe.columns,
                             recipe.components, by_column,    recipe.missing_share,
                             centres.get(),     shears.get(), normals.get()};
  const std::shared_ptr<const T> cells = tabulate(gpu, recipe.rows * recipe.columns, formula);
  const auto view = by_column ? column_major<T> : row_major<T>;
  return {view(cells.get(), recipe.rows, recipe.columns, gpu ? Memory::device : Memory::host), cells};
}

}  // namespace

BlobRecipe scaled(BlobRecipe recipe, double scale) {
  const Index fewest = std::max(fewest_scaled_rows, fewest_scaled_rows_each * recipe.components);
  recipe.rows =
      std::max<Index>(std::llround(static_cast<double>(recipe.rows) * scale), std::min(recipe.rows, fewest));
  return recipe;
}

Blobs generate(const BlobRecipe& recipe, std::optional<int> gpu) {
  return recipe.precision == Precision::float32 ? generate_as<float>(recipe, gpu)
                                                : generate_as<double>(recipe, gpu);
}

}  // namespace lockstep::workloads
