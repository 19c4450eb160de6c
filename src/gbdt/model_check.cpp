#include "gbdt/model_check.hpp"

#include <algorithm>

#include "core/archive.hpp"
#include "data/schema.hpp"

namespace lockstep::gbdt {
namespace {

bool is_sound(const Split& split, const Schema& schema) {
  if (split.input < 0 || split.input >= std::ssize(schema.inputs) || std::isnan(split.threshold))
    return false;
  const Index levels = std::ssize(schema.inputs[split.input].levels);
  return std::ranges::all_of(split.categories,
                             [&](std::int32_t level) { return level >= 0 && level < levels; });
}

/// Each leaf, and each split but the first, is the child of exactly one earlier split.
bool is_sound(const Tree& tree, const Schema& schema) {
  const Index splits = std::ssize(tree.splits);
  if (std::ssize(tree.leaves) != splits + 1) return false;
  std::vector<bool> reached(2 * splits + 1);
  for (Index i = 0; i < splits; ++i) {
    if (!is_sound(tree.splits[i], schema)) return false;
    for (const Index child : {tree.splits[i].left, tree.splits[i].right}) {
      if (child < ~splits || child >= splits || (child >= 0 && child <= i) || reached[child - ~splits])
        return false;
      reached[child - ~splits] = true;
    }
  }
  return std::ranges::all_of(tree.leaves, [](const Leaf& leaf) { return std::isfinite(leaf.value); });
}

bool outputs_fit_objective(const Model& model) {
  const Index classes = std::ssize(model.schema.target.levels);
  const bool classifies = model.schema.target.categorical;
  switch (model.options.objective) {
    case Objective::squared_error:
      return !classifies && model.outputs() == 1;
    case Objective::binary:
      return classifies && classes == 2 && model.outputs() == 1;
    case Objective::multiclass:
      return classifies && classes >= 2 && model.outputs() == classes;
    default:
      return false;
  }
}

}  // namespace

void check_model(const Model& model) {
  if (model.base_scores.empty()) fail(ErrorCode::invalid_argument, "the model has not been fitted");
  if (!is_sound(model.schema)) fail_damaged("its columns are out of order");
  if (!outputs_fit_objective(model) || std::ssize(model.trees) % model.outputs() != 0) {
    fail_damaged("its objective, classes and trees do not agree");
  }
  if (!std::ranges::all_of(model.base_scores, [](double score) { return std::isfinite(score); })) {
    fail_damaged("a base score is not finite");
  }
  for (std::size_t t = 0; t < model.trees.size(); ++t) {
    if (!is_sound(model.trees[t], model.schema)) fail_damaged("tree ", t, " is malformed");
  }
}

}  // namespace lockstep::gbdt
