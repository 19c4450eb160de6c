#include "support/reference_tree.hpp"

#include <algorithm>
#include <cmath>
#include <deque>
#include <queue>

#include "ops/gbdt/growth.hpp"

namespace lockstep::test {
namespace {

long double soft_threshold(long double gradient, double l1) {
  return gradient > l1 ? gradient - l1 : gradient < -l1 ? gradient + l1 : 0;
}

Totals sum_over(const std::vector<Index>& rows, const std::vector<Totals>& values) {
  Totals sum;
  for (const Index row : rows) sum = sum + values[row];
  return sum;
}

struct Choice {
  gbdt::Split split;
  const ReferenceColumn* column = nullptr;  ///< Null where no split is worth making.
  double l2 = 0;                            ///< On its leaves.

  [[nodiscard]] bool sends_left(Index row) const {
    const int place = column->places[row];
    if (place < 0) return split.missing_left;
    if (column->levels > 0) return std::ranges::count(split.categories, place) > 0;
    return column->thresholds[place] <= split.threshold;
  }
};

/// Tries every split of some rows. Of equal gains, the first tried wins.
class Search {
 public:
  Search(const std::vector<Index>& rows, const ReferenceGradients& gradients, const gbdt::Options& options)
      : rows_(rows), gradients_(gradients), options_(options), total_(sum_over(rows, gradients.searched)) {
    best_.split.gain = std::max(options.min_gain, gain_from_rounding());
  }

  Choice best_of(const std::vector<const ReferenceColumn*>& columns) {
    for (const ReferenceColumn* column : columns) {
      column_ = column;
      groups_.assign(1 + std::max<Index>(column->levels, std::ssize(column->thresholds)), {});
      for (const Index row : rows_)
        group(column->places[row]) = group(column->places[row]) + gradients_.searched[row];
      if (column->levels == 0) {
        try_thresholds();
      } else if (column->levels <= 4) {
        for (int level = -1; level < column->levels; ++level)
          offer_levels(group(level), {level}, options_.l2);
      } else {
        try_sets();
      }
    }
    return best_;
  }

 private:
  Totals& group(int place) { return groups_[place + 1]; }

  [[nodiscard]] double gain_from_rounding() const {
    const double g = gradients_.gradient_unit;
    const double h = gradients_.hessian_unit;
    const auto step = static_cast<double>(total_.gradient / total_.hessian);
    return h > 0 ? (g * g / h + step * step * h) / 2048 : 0;
  }

  [[nodiscard]] bool is_leaf_enough(const Totals& side) const {
    return side.rows >= std::max(options_.min_leaf_rows, 1) && side.hessian > 0 &&
           side.hessian >= options_.min_leaf_hessian;
  }
  [[nodiscard]] bool allowed(const Totals& left) const {
    return is_leaf_enough(left) && is_leaf_enough(total_ - left);
  }

  /// Twice the fall in the second-order loss that the best value for these rows brings.
  [[nodiscard]] long double worth(const Totals& side, double l2) const {
    const long double pull = soft_threshold(side.gradient, options_.l1);
    return pull * (pull / (side.hessian + l2));
  }

  /// Whether it is the best so far, in which case the caller says which rows go left.
  bool offer(const Totals& left, double l2) {
    if (!allowed(left)) return false;
    const double gain = static_cast<double>(worth(left, l2) + worth(total_ - left, l2)) -
                        static_cast<double>(worth(total_, options_.l2));
    if (gain <= best_.split.gain) return false;
    best_ = {{.input = column_->input, .gain = gain}, column_, l2};
    return true;
  }

  void try_thresholds() {
    const Totals missing = group(-1);
    Totals below;
    for (int place = 0; place < std::ssize(column_->thresholds); ++place) {
      below = below + group(place);
      for (const bool missing_left : {false, true}) {
        if ((missing_left && missing.rows == 0) ||
            !offer(missing_left ? below + missing : below, options_.l2))
          continue;
        best_.split.threshold = column_->thresholds[place];
        best_.split.missing_left = missing.rows > 0 ? missing_left : below.hessian > (total_ - below).hessian;
      }
    }
  }

  void offer_levels(const Totals& left, const std::vector<int>& levels, double l2) {
    if (!offer(left, l2)) return;
    best_.split.categories = levels;
    best_.split.missing_left = std::erase(best_.split.categories, -1) > 0;
    std::ranges::sort(best_.split.categories);
  }

  void try_sets() {
    std::vector<std::pair<long double, int>> order;
    for (int level = -1; level < column_->levels; ++level) {
      const Totals& own = group(level);
      if (own.rows == 0 || static_cast<double>(own.rows) < options_.category_smoothing) continue;
      order.emplace_back(own.gradient / (own.hessian + options_.category_smoothing), level);
    }
    std::ranges::sort(order);
    for (int end = 0; end < 2; ++end, std::ranges::reverse(order)) {
      std::vector<int> levels;
      Totals left;
      Index rows_in_group = 0;
      for (std::size_t i = 0; i < 32 && 2 * i < order.size(); ++i) {
        levels.push_back(order[i].second);
        left = left + group(order[i].second);
        rows_in_group += group(order[i].second).rows;
        if (std::min(rows_in_group, total_.rows - left.rows) < options_.min_category_rows || !allowed(left))
          continue;
        // A group that L1 cancels on both sides is too small, like one that the rules forbid.
        if (worth(left, 0) + worth(total_ - left, 0) > 0) rows_in_group = 0;
        offer_levels(left, levels, options_.l2 + options_.category_l2);
      }
    }
  }

  const std::vector<Index>& rows_;
  const ReferenceGradients& gradients_;
  const gbdt::Options& options_;
  Totals total_;
  const ReferenceColumn* column_ = nullptr;
  std::vector<Totals> groups_;
  Choice best_;
};

struct Node {
  std::vector<Index> rows;
  int depth = 0;
  std::uint64_t path = 0;
  double l2 = 0;
  Choice choice{};
  std::array<const Node*, 2> children{};
};

/// Appends the node and all below it, and returns its link.
std::int32_t write(const Node& node, const ReferenceGradients& gradients, const gbdt::Options& options,
                   gbdt::Tree& tree) {
  if (node.children[0] == nullptr) {
    const Totals sums = sum_over(node.rows, gradients.exact);
    const double limit = options.max_step > 0                                  ? options.max_step
                         : options.objective == gbdt::Objective::squared_error ? HUGE_VAL
                                                                               : 10;
    const auto step =
        static_cast<double>(-soft_threshold(sums.gradient, options.l1) / (sums.hessian + node.l2));
    tree.leaves.push_back(
        {options.learning_rate * std::clamp(step, -limit, limit), static_cast<double>(sums.hessian)});
    return -static_cast<std::int32_t>(tree.leaves.size());
  }
  const auto link = static_cast<std::int32_t>(tree.splits.size());
  tree.splits.push_back(node.choice.split);
  const std::int32_t left = write(*node.children[0], gradients, options, tree);
  const std::int32_t right = write(*node.children[1], gradients, options, tree);
  tree.splits[link].left = left;
  tree.splits[link].right = right;
  return link;
}

}  // namespace

gbdt::Tree grow_reference_tree(const std::vector<const ReferenceColumn*>& columns,
                               const ReferenceGradients& gradients, const gbdt::Options& options) {
  const auto comes_later = [](const Node* a, const Node* b) {
    return std::pair(a->choice.split.gain, a->path) < std::pair(b->choice.split.gain, b->path);
  };
  std::priority_queue<Node*, std::vector<Node*>, decltype(comes_later)> queue;
  std::deque<Node> nodes;
  const auto add_leaf = [&](Node leaf) {
    Node& node = nodes.emplace_back(std::move(leaf));
    if (options.max_depth == 0 || node.depth < options.max_depth)
      node.choice = Search(node.rows, gradients, options).best_of(columns);
    if (node.choice.column != nullptr) queue.push(&node);
    return &node;
  };

  add_leaf({.rows = gradients.rows, .l2 = options.l2});
  const int most_leaves = options.max_leaves > 0  ? options.max_leaves
                          : options.max_depth > 0 ? gbdt::most_leaves
                                                  : 31;
  for (int leaves = 1; leaves < most_leaves && !queue.empty(); ++leaves) {
    Node& node = *queue.top();
    queue.pop();
    std::array<std::vector<Index>, 2> sides;
    for (const Index row : node.rows) sides[node.choice.sends_left(row) ? 0 : 1].push_back(row);
    for (int side = 0; side < 2; ++side) {
      node.children[side] = add_leaf(
          {std::move(sides[side]), node.depth + 1, ops::child_path(node.path, side), node.choice.l2});
    }
  }
  gbdt::Tree tree;
  write(nodes.front(), gradients, options, tree);
  return tree;
}

}  // namespace lockstep::test
