#include "gmm/cases.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace lockstep::bench {
namespace {

using enum gmm::Covariance;
using workloads::BlobRecipe, workloads::Precision;

constexpr Index thousand = 1000;
constexpr Index million = 1'000'000;

/// A small problem runs more iterations, so that their time stands clear of the set-up's noise.
constexpr Index most_small_cells = 10 * million;
constexpr int small_iterations = 100;
constexpr int large_iterations = 15;

/// Such as "10Mx16-k32-full", and then whatever is not row-major, complete floats.
std::string name_of(const BlobRecipe& recipe, gmm::Options options) {
  const std::vector<Option> fields = options.fields();
  const std::string rows =
      recipe.rows % million == 0 ? concat(recipe.rows / million, "M") : concat(recipe.rows / thousand, "k");
  std::string name = concat(rows, "x", recipe.columns, "-k", options.components, "-",
                            option_text(*std::ranges::find(fields, "covariance", &Option::name)));
  if (recipe.precision == Precision::float64) name += "-double";
  if (recipe.layout == Layout::column_major) name += "-column-major";
  if (recipe.missing_share > 0) name += "-missing";
  return name;
}

/// Fits as many components as were planted.
GmmCase em(const BlobRecipe& recipe, gmm::Covariance covariance) {
  const gmm::Options options{.components = recipe.components, .covariance = covariance};
  return {name_of(recipe, options), recipe, options};
}

GmmCase variational(GmmCase task) {
  task.name += "-variational";
  task.options.method = gmm::Method::variational;
  return task;
}

/// Plants fewer clusters than the fit may have, which leaves it components to merge.
GmmCase planting(int clusters, GmmCase task) {
  task.name += concat("-planted", clusters);
  task.recipe.components = clusters;
  return task;
}

GmmCase from_host(GmmCase task) {
  task.name += "-from-host";
  task.from_host = true;
  return task;
}

GmmCase per_column(GmmCase task) {
  task.name += "-per-column";
  task.per_column = true;
  return task;
}

BlobRecipe tenth_missing(BlobRecipe recipe) {
  recipe.missing_share = 0.1;
  return recipe;
}

}  // namespace

std::vector<GmmCase> gmm_iteration_cases() {
  const std::vector<GmmCase> headline{
      em({10 * million, 16, 32}, full),
      em({10 * million, 64, 64}, diagonal),
      em({million, 128, 16}, full),
      em({100 * thousand, 8, 8}, full),
  };
  // Shapes that no kernel was tuned for.
  std::vector<GmmCase> cases{
      em({10 * million, 1, 10}, full),
      em({10 * million, 3, 10}, full),
      em({million, 37, 10}, full),
      em({2 * million, 37, 10}, diagonal),
      em({100 * thousand, 300, 10}, full),
      em({million, 300, 10}, diagonal),
      em({10 * million, 16, 2}, full),
      em({million, 16, 100}, full),
      em({200 * thousand, 16, 1000}, full),
      em({million, 16, 1000}, diagonal),
      em({2 * million, 16, 32, Precision::float64}, full),
      em({2 * million, 64, 64, Precision::float64}, diagonal),
      em({2 * million, 16, 32}, tied),
      em({2 * million, 64, 64}, spherical),
      em({2 * million, 16, 32, Precision::float32, Layout::column_major}, full),
      em(tenth_missing({million, 16, 32}), full),
      em(tenth_missing({million, 64, 64}), diagonal),
  };
  auto place = cases.begin();
  for (const GmmCase& task : headline) place = cases.insert(place, {task, variational(task)}) + 2;

  for (GmmCase& task : cases) {
    const BlobRecipe& recipe = task.recipe;
    const bool is_small = recipe.rows * recipe.columns * recipe.components <= most_small_cells;
    task.options.max_iterations = is_small ? small_iterations : large_iterations;
    task.options.tolerance = 0;
    task.options.merge = false;
  }
  return cases;
}

std::vector<GmmCase> gmm_fit_cases() {
  return {
      em({10 * million, 16, 32}, full),
      from_host(em({10 * million, 16, 32}, full)),
      em({million, 64, 64}, diagonal),
      em({100 * thousand, 8, 8}, full),
      em({million, 3, 10}, full),
      em({million, 37, 10, Precision::float64}, full),
      planting(8, variational(em({million, 8, 20}, full))),
      per_column(em({100 * thousand, 100, 10}, diagonal)),
  };
}

std::vector<GmmCase> gmm_scoring_cases() {
  return {
      em({million, 16, 32}, full),
      from_host(em({million, 16, 32}, full)),
      em({500 * thousand, 64, 64}, diagonal),
      em({2 * million, 1, 10}, full),
      em({2 * million, 3, 2}, full),
      em({500 * thousand, 37, 10, Precision::float64}, full),
      em({50 * thousand, 300, 10}, full),
      em({20 * thousand, 16, 1000}, diagonal),
  };
}

}  // namespace lockstep::bench
