#pragma once

#include "lockstep/options.hpp"

namespace lockstep::gbdt {

enum class Objective { automatic, squared_error, binary, multiclass };

inline constexpr int most_leaves = 131'072;

/// fields() explains each member.
struct Options {
  Objective objective = Objective::automatic;
  int rounds = 100;
  double learning_rate = 0.1;
  int max_leaves = 0;
  int max_depth = 0;
  int max_bins = 255;
  int min_leaf_rows = 20;
  double min_leaf_hessian = 1e-3;
  double min_gain = 0;
  double l1 = 0;
  double l2 = 0;
  double max_step = 0;
  double row_fraction = 1;
  double column_fraction = 1;
  std::vector<ColumnId> categorical{};
  double category_smoothing = 10;
  double category_l2 = 10;
  int min_category_rows = 100;
  std::vector<std::string> metrics{};
  int early_stopping = 0;
  std::uint64_t seed = 0;

  std::vector<Option> fields() {
    constexpr Range amount{0, 1e30};
    constexpr Range count{0, 1e9};
    constexpr Range fraction{0, 1, true};
    // clang-format off
    return {
        {"objective", Choice(&objective, {"auto", "squared_error", "binary", "multiclass"}), {},
         "The loss. auto classifies a text or two-valued target, and regresses on other numbers."},
        {"rounds", &rounds, {1, 1e7},
         "Boosting rounds. Each adds one tree, or one for each class."},
        {"learning_rate", &learning_rate, fraction,
         "The factor on each leaf's value."},
        {"max_leaves", &max_leaves, {0, most_leaves},
         "Leaves of a tree, which grows best split first. 0 is 31, or as many as max_depth allows if that is set."},
        {"max_depth", &max_depth, {0, most_leaves},
         "Splits between the root and a leaf. 0 is no limit."},
        {"max_bins", &max_bins, {2, 256},
         "Bins of a numeric column. Missing values have their own, so at most 255 hold numbers."},
        {"min_leaf_rows", &min_leaf_rows, count,
         "The fewest training rows in a leaf: counted exactly, whatever their weights, after sampling."},
        {"min_leaf_hessian", &min_leaf_hessian, amount,
         "The least sum of weighted Hessians in a leaf."},
        {"min_gain", &min_gain, amount,
         "A split must raise the sum of G^2 / (H + l2) over the leaves by more than this."},
        {"l1", &l1, amount,
         "L1 penalty on leaf values."},
        {"l2", &l2, amount,
         "L2 penalty on leaf values."},
        {"max_step", &max_step, amount,
         "The largest leaf value before the learning rate. 0 is no limit in regression, and 10 log-odds in classification."},
        {"row_fraction", &row_fraction, fraction,
         "The chance that a row takes part in a round."},
        {"column_fraction", &column_fraction, fraction,
         "The share of the columns that a tree may split on."},
        {"categorical", &categorical, {},
         "Columns whose numbers are category codes. Text columns are always categorical."},
        {"category_smoothing", &category_smoothing, amount,
         "Categories are ordered by G / (H + this), and those with fewer rows than this stay on the right."},
        {"category_l2", &category_l2, amount,
         "Added to l2 at a split on a set of categories."},
        {"min_category_rows", &min_category_rows, count,
         "A set of categories grows in groups of at least this many rows, and leaves as many outside."},
        {"metrics", Choices{&metrics, {"rmse", "logloss", "auc", "accuracy"}}, {},
         "Scores for each validation set after each round. None is the objective's own loss."},
        {"early_stopping", &early_stopping, count,
         "Stop after this many rounds without a better first metric on the first validation set, and keep the best round. 0 is off."},
        {"seed", &seed, {},
         "Keys the sampling and the rounding of gradients."},
    };
    // clang-format on
  }
};

}  // namespace lockstep::gbdt
