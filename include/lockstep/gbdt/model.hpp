#pragma once

#include <vector>

#include "lockstep/gbdt/options.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::gbdt {

/// Sends a row left if its number is at most `threshold`, or its category is among `categories`.
/// A missing value, or a category that training never saw, follows `missing_left`.
struct Split {
  std::int32_t input = 0;  ///< Into Schema::inputs.
  double threshold = 0;
  std::vector<std::int32_t> categories{};  ///< Into that input's levels, ascending.
  bool missing_left = false;
  std::int32_t left = 0;  ///< A later split, or ~i for leaf i.
  std::int32_t right = 0;
  double gain = 0;

  bool operator==(const Split&) const = default;
};

struct Leaf {
  double value = 0;    ///< Added to the score; the learning rate is already in it.
  double hessian = 0;  ///< Summed over the training rows that reached it.

  bool operator==(const Leaf&) const = default;
};

/// Splits and leaves are in depth-first order, left first. A tree without splits has one leaf.
struct Tree {
  std::vector<Split> splits;
  std::vector<Leaf> leaves;

  bool operator==(const Tree&) const = default;
};

struct Model {
  Options options;  ///< As used: the objective is settled, and `rounds` counts earlier fits too.
  Schema schema;
  std::vector<double> base_scores;  ///< One for each output.
  std::vector<Tree> trees;          ///< Tree t adds to output t % outputs().
  FitReport report;

  /// The number of classes under the multiclass objective, and otherwise 1.
  [[nodiscard]] Index outputs() const { return std::ssize(base_scores); }
  [[nodiscard]] Index rounds() const { return trees.empty() ? 0 : std::ssize(trees) / outputs(); }
};

}  // namespace lockstep::gbdt
