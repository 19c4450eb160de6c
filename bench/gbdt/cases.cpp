#include "gbdt/cases.hpp"

namespace lockstep::bench {
namespace {

using workloads::Recipe;

/// The settings under which boosting libraries are usually compared, and which each of them can express.
gbdt::Options compared(gbdt::Options options, double min_leaf_hessian = 1, int min_leaf_rows = 1) {
  options.learning_rate = 0.1;
  options.max_bins = 255;
  options.min_leaf_rows = min_leaf_rows;
  options.min_leaf_hessian = min_leaf_hessian;
  options.l2 = 1;
  return options;
}

// Shapes that no kernel was tuned for.
constexpr Recipe tiny{"tiny", workloads::Wide{.columns = 10}, 1000, 10'000};
constexpr Recipe hundred{"hundred", workloads::Wide{.columns = 100}, 1'000'000, 100'000};
constexpr Recipe airports{"airports", workloads::Airline{.airports = 5000}, 1'000'000, 100'000};
constexpr Recipe letters{"letters", workloads::Multiclass{.classes = 26}, 100'000, 20'000};

}  // namespace

std::vector<GbdtCase> gbdt_cases() {
  using workloads::airline, workloads::higgs, workloads::multiclass, workloads::small, workloads::wide;
  return {
      {.name = "higgs-leaves",
       .recipe = higgs,
       .options = compared({.rounds = 500, .max_leaves = 255}, 100),
       .times_prediction = true},
      {.name = "higgs-weighted-missing",
       .recipe = higgs,
       .options = compared({.rounds = 500, .max_leaves = 255}, 100, 20),
       .layout = with_tenth_missing,
       .weighted = true},
      {"higgs-depth", higgs, compared({.rounds = 100, .max_depth = 8})},
      {"higgs-validated", higgs, compared({.rounds = 100, .max_depth = 8, .metrics = {"auc"}})},
      {"higgs-sampled", higgs,
       compared({.rounds = 100, .max_depth = 8, .row_fraction = 0.5, .column_fraction = 0.5})},
      {"higgs-defaults", higgs},
      {"airline", airline, compared({.rounds = 100, .max_leaves = 512})},
      {"airline-one-hot", airline, compared({.rounds = 100, .max_leaves = 255}), as_one_hot},
      {"wide", wide, compared({.rounds = 100, .max_leaves = 255}, 100)},
      {"multiclass", multiclass,
       compared({.objective = gbdt::Objective::multiclass, .rounds = 100, .max_depth = 8})},
      {"small-leaves", small, compared({.rounds = 500, .max_leaves = 31})},
      {"small-depth", small, compared({.rounds = 500, .max_depth = 6})},
      {"small-regression", small,
       compared({.objective = gbdt::Objective::squared_error, .rounds = 100, .max_leaves = 100})},
      {"tiny", tiny},
      {"column-major-double", hundred, {.max_leaves = 63}, as_column_major_double},
      {"table-5000-levels", airports, {.max_leaves = 63}, as_table},
      {"26-classes", letters, {.objective = gbdt::Objective::multiclass}},
  };
}

}  // namespace lockstep::bench
