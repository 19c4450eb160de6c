#include "cp/cases.hpp"

namespace lockstep::bench {
namespace {

using workloads::Entries, workloads::Precision, workloads::TensorRecipe;

/// Plain ALS from a random start with no test of convergence, as CP libraries are usually compared.
cp::Options plain(int rank, int sweeps = 200, cp::Options options = {}) {
  options.rank = rank;
  options.max_sweeps = sweeps;
  options.tolerance = 0;
  options.start = cp::Start::random;
  options.line_search = false;
  return options;
}

TensorRecipe cube(Index side, Precision precision = Precision::float32, Entries entries = Entries::uniform) {
  return {{side, side, side}, precision, entries};
}

TensorRecipe sparse(Index stored, Entries entries) {
  return {.shape = {12'000, 9'000, 29'000}, .entries = entries, .stored = stored};
}

CpCase collinear(std::string name, Index side, int rank, Precision precision) {
  TensorRecipe recipe = cube(side, precision, Entries::collinear);
  recipe.planted_rank = rank;
  return {std::move(name), recipe, {.rank = rank}};
}

}  // namespace

std::vector<CpCase> cp_sweep_cases() {
  constexpr cp::Loss poisson = cp::Loss::poisson;
  return {
      {"40-cube-rank10-float", cube(40), plain(10)},
      {"120-cube-rank10-float", cube(120), plain(10)},
      {"400-cube-rank10-float", cube(400), plain(10)},
      {"800-cube-rank10-float", cube(800), plain(10)},
      {"800-cube-rank10-double", cube(800, Precision::float64), plain(10)},
      {"800-cube-rank64-float", cube(800), plain(64)},
      {"160-order4-rank32-float", {{160, 160, 160, 160}}, plain(32)},
      {"sparse-50M-rank32-float", sparse(50'000'000, Entries::uniform), plain(32, 30)},

      // Shapes that no kernel was tuned for.
      {"5x201x61-rank3-double", {{5, 201, 61}, Precision::float64}, plain(3)},
      {"100000x30x20-rank10-float", {{100'000, 30, 20}}, plain(10, 60)},
      {"401x397x403-rank7-float", {{401, 397, 403}}, plain(7, 60)},
      {"37-order5-rank16-float", {{37, 37, 37, 37, 37}}, plain(16, 60)},
      {"400-cube-rank1-float", cube(400), plain(1, 60)},
      {"300-cube-rank200-float", cube(300), plain(200, 30)},
      {"column-major-600x400x250-rank10-float",
       {.shape = {600, 400, 250}, .layout = Layout::column_major},
       plain(10, 60)},

      // The other kinds of fit. A sweep of a Poisson fit is a step of L-BFGS.
      {"nonnegative-400-cube-rank10-float", cube(400), plain(10, 60, {.nonnegative = true})},
      {"missing-400-cube-rank10-float", cube(400, Precision::float32, Entries::tenth_missing), plain(10, 30)},
      {"5-restarts-400-cube-rank10-float", cube(400), plain(10, 60, {.restarts = 5})},
      {"poisson-400-cube-rank10-float", cube(400, Precision::float32, Entries::counts),
       plain(10, 30, {.loss = poisson})},
      {"poisson-sparse-10M-rank16-float", sparse(10'000'000, Entries::counts),
       plain(16, 30, {.loss = poisson})},
  };
}

std::vector<CpCase> cp_fit_cases() { return {{"800-cube-rank10-float-from-host", cube(800), plain(10)}}; }

std::vector<CpCase> cp_race_cases() {
  return {
      collinear("collinear-50-cube-rank5-double", 50, 5, Precision::float64),
      collinear("collinear-50-cube-rank5-float", 50, 5, Precision::float32),
      collinear("collinear-400-cube-rank10-float", 400, 10, Precision::float32),
  };
}

}  // namespace lockstep::bench
