// Two-level sequential minimal optimisation, for every pair of classes.
#pragma once

#include "core/progress.hpp"
#include "svm/kernel/points.hpp"

namespace lockstep::svm {

/// The rows that have weight. They are the points, class by class.
struct Groups {
  ops::RowSet rows;
  std::vector<std::int32_t> sizes;  ///< A regression's second is 0.
};

struct SolverInput {
  const Options& options;
  bool classifies;
  ops::KernelFunction kernel;
  double largest_kernel;
  const Groups& groups;
  ops::Labelled y;
  const ProgressReporter& progress;
};

struct SolvedPair {
  int lower;
  int upper;
  ops::Problem problem;
  std::vector<std::pair<std::int32_t, double>> support;  ///< Points whose multipliers are not 0, and those.
};

struct Solution {
  std::vector<SolvedPair> pairs;
  Index steps = 0;  ///< The most of any problem.
  int unfinished_folds = 0;
  bool cancelled = false;
};

template <class T>
Solution solve(Runtime& runtime, const ops::KernelPoints<T>& points, const SolverInput& input);

inline bool is_squared(Loss loss) {
  return loss == Loss::squared_hinge || loss == Loss::squared_epsilon_insensitive;
}

}  // namespace lockstep::svm
