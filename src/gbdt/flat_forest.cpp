#include "gbdt/flat_forest.hpp"

#include "core/text.hpp"
#include "gbdt/model_check.hpp"
#include "ops/gbdt/binned_rows.hpp"

namespace lockstep::gbdt {
namespace {

using ops::CategorySet;
using ops::ForestNode;

/// Appends the split's CategorySet, and returns where it begins.
std::size_t append_set(const Split& split, std::vector<std::uint32_t>& sets) {
  std::vector<std::uint32_t> bins;
  if (split.missing_left) bins.push_back(ops::missing_bin);
  for (const std::int32_t level : split.categories) bins.push_back(level + 1);
  const std::size_t begin = sets.size();
  const auto count = static_cast<int>(bins.size());
  for (int i = 0; i < CategorySet::header_words + count; ++i)
    sets.push_back(CategorySet::word(i, bins.data(), count));
  return begin;
}

}  // namespace

FlatForest::FlatForest(const Model& model) : base_scores(model.base_scores) {
  check_model(model);
  std::vector<std::uint32_t> column_of(model.schema.inputs.size());
  std::size_t node_count = 0;
  for (const Tree& tree : model.trees) {
    node_count += tree.splits.size() + tree.leaves.size();
    for (const Split& split : tree.splits) column_of[split.input] = 1;
  }
  if (node_count > std::numeric_limits<std::int32_t>::max())
    fail(ErrorCode::invalid_data, "the model has ", node_count, " nodes, over the limit of 2^31");
  for (std::int32_t input = 0; input < std::ssize(column_of); ++input) {
    if (column_of[input] == 0) continue;
    column_of[input] = static_cast<std::uint32_t>(inputs.size());
    inputs.push_back(input);
  }

  // Breadth first, which keeps the levels that every row visits together.
  nodes.reserve(node_count);
  std::vector<std::int32_t> queue;
  for (const Tree& tree : model.trees) {
    const auto root = static_cast<std::uint32_t>(nodes.size());
    roots.push_back(root);
    queue.assign(1, tree.splits.empty() ? ~0 : 0);
    for (std::uint32_t i = 0; i < queue.size(); ++i) {
      if (queue[i] < 0) {
        nodes.push_back({tree.leaves[~queue[i]].value, root + i, ForestNode::leaf});
        continue;
      }
      const Split& split = tree.splits[queue[i]];
      const bool categorical = model.schema.inputs[split.input].categorical;
      const std::uint32_t flags = categorical          ? ForestNode::categorical
                                  : split.missing_left ? 0
                                                       : ForestNode::missing_right;
      nodes.push_back({categorical ? static_cast<double>(append_set(split, sets)) : split.threshold,
                       root + static_cast<std::uint32_t>(queue.size()), column_of[split.input] | flags});
      queue.push_back(split.left);
      queue.push_back(split.right);
    }
  }
}

}  // namespace lockstep::gbdt
