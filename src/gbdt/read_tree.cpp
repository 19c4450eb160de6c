#include "gbdt/read_tree.hpp"

#include <algorithm>

namespace lockstep::gbdt {
namespace {

Split read_split(const Binning& binning, const ops::FittedNode& node, const std::uint32_t* sets,
                 Index index) {
  const ops::Feature& feature = binning.features()[node.branch.feature];
  Split split{.input = feature.input, .gain = node.gain};
  if (!feature.categorical()) {
    split.threshold = binning.threshold(feature, node.branch.bin);
    split.missing_left = node.branch.missing_left;
    return split;
  }
  for (const std::uint32_t bin : ops::CategorySet(sets + index * ops::set_words)) {
    if (bin == ops::missing_bin) {
      split.missing_left = true;
    } else {
      split.categories.push_back(static_cast<std::int32_t>(bin) - 1);
    }
  }
  std::ranges::sort(split.categories);
  return split;
}

}  // namespace

Tree read_tree(const Binning& binning, const ops::FittedNode* nodes, const std::uint32_t* sets) {
  if (nodes[0].branch.feature == ops::none) return {{}, {{nodes[0].values[0], nodes[0].hessians[0]}}};

  struct Side {
    std::int32_t node;
    std::int32_t split;
    int side;
  };
  Tree tree;
  std::vector<Side> stack;
  const auto add_split = [&](std::int32_t node) {
    const auto split = static_cast<std::int32_t>(tree.splits.size());
    tree.splits.push_back(read_split(binning, nodes[node], sets, node));
    stack.push_back({node, split, 1});
    stack.push_back({node, split, 0});
    return split;
  };
  for (add_split(0); !stack.empty();) {
    const auto [node, split, side] = stack.back();
    stack.pop_back();
    const std::int32_t child = nodes[node].branch.child[side];
    const std::int32_t link =
        child != ops::none ? add_split(child) : ~static_cast<std::int32_t>(tree.leaves.size());
    if (child == ops::none) tree.leaves.push_back({nodes[node].values[side], nodes[node].hessians[side]});
    (side == 0 ? tree.splits[split].left : tree.splits[split].right) = link;
  }
  return tree;
}

}  // namespace lockstep::gbdt
