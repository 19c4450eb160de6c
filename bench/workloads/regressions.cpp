#include "regressions.hpp"

#include "workloads/regression_formulas.hpp"

namespace lockstep::workloads {
namespace {

Memory memory_of(std::optional<int> gpu) { return gpu ? Memory::device : Memory::host; }

template <class T>
Regression generate_dense(const RegressionRecipe& recipe, std::optional<int> gpu) {
  const auto coefficients =
      tabulate(gpu, Index{recipe.columns} * recipe.classes, PlantedCoefficients{recipe});
  const auto cells = allocate<T>(gpu, recipe.rows * recipe.columns);
  const auto labels = tabulate(gpu, recipe.rows, DenseRows<T>{recipe, coefficients.get(), cells.get()});
  const auto view = recipe.layout == Layout::column_major ? column_major<T> : row_major<T>;
  return {view(cells.get(), recipe.rows, recipe.columns, memory_of(gpu)),
          {labels.get(), recipe.rows, 1, memory_of(gpu)},
          {cells, labels}};
}

template <class T>
Regression generate_words(const RegressionRecipe& recipe, std::optional<int> gpu) {
  const WordOffsets start_of{recipe.seed, recipe.words};
  const auto offsets = tabulate(gpu, recipe.rows + 1, start_of);
  const Index room = start_of(recipe.rows);
  const auto indices = allocate<std::int32_t>(gpu, room);
  const auto values = allocate<T>(gpu, room);
  const auto labels =
      tabulate(gpu, recipe.rows, WordRows<T>{recipe, offsets.get(), indices.get(), values.get()});
  return {CsrView<T>{offsets.get(), indices.get(), values.get(), recipe.rows, recipe.columns, memory_of(gpu)},
          {labels.get(), recipe.rows, 1, memory_of(gpu)},
          {offsets, indices, values, labels}};
}

Regression generate_airline(const RegressionRecipe& recipe) {
  const auto cells = allocate<float>(std::nullopt, recipe.rows * Airline::columns);
  const auto labels = tabulate_on_host(recipe.rows, [&](Index i) {
    float* x = cells.get() + i * Airline::columns;
    draw_row(Airline{}, row_draws(recipe.seed, Stream::values, i), x);
    double margin = -1 + x[6] / 2400 + x[7] / 6000;
    for (int j = 0; j < Airline::categorical_columns; ++j) margin += 0.25 * std::sin(12.9 * x[j] + 7.2 * j);
    return draw_label(recipe, i, &margin);
  });
  return {
      row_major(cells.get(), recipe.rows, Airline::columns), {labels.get(), recipe.rows}, {cells, labels}};
}

template <class T>
Regression generate_as(const RegressionRecipe& recipe, std::optional<int> gpu) {
  if (recipe.design == Design::airline) return generate_airline(recipe);
  return recipe.design == Design::words ? generate_words<T>(recipe, gpu) : generate_dense<T>(recipe, gpu);
}

}  // namespace

RegressionRecipe scaled(RegressionRecipe recipe, double scale) {
  recipe.rows = scaled_rows(recipe.rows, scale);
  return recipe;
}

Regression generate(const RegressionRecipe& recipe, std::optional<int> gpu) {
  return recipe.precision == Precision::float32 ? generate_as<float>(recipe, gpu)
                                                : generate_as<double>(recipe, gpu);
}

}  // namespace lockstep::workloads
