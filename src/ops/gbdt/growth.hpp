// The state of trees while they grow, all of it in the backend's memory. docs/architecture.md has the method.
#pragma once

#include "ops/gbdt/category_set.hpp"
#include "ops/gbdt/category_split.hpp"
#include "ops/gbdt/rounding.hpp"
#include "ops/rows.hpp"

namespace lockstep::ops {

inline constexpr std::int32_t none = -1;
inline constexpr int set_words = CategorySet::header_words + most_left_categories;
/// The most nodes that one step expands, over all trees.
inline constexpr int most_tasks = 512;

/// What walking a tree needs of a node. Side s of node n, where it has no child, is leaf 2n + s.
struct alignas(16) Branch {
  std::int32_t feature;  ///< `none` at a root that does not split.
  std::uint16_t bin;
  SplitKind kind;
  bool missing_left;
  std::array<std::int32_t, 2> child;

  /// Subtracting 1 wraps the missing bin round to the far right.
  [[nodiscard]] LOCKSTEP_SHARED bool threshold_sends_right(std::uint32_t row_bin) const {
    const std::uint32_t shift = missing_left ? 0 : 1;
    return row_bin - shift > bin - shift;
  }
  [[nodiscard]] LOCKSTEP_SHARED bool sends_right(std::uint32_t row_bin, const std::uint32_t* set) const {
    return kind == SplitKind::threshold ? threshold_sends_right(row_bin)
                                        : !CategorySet(set).contains(row_bin);
  }
};

/// A node with a split worth making. Its sides are leaves until they get such nodes of their own.
struct Node {
  std::array<Sums, 2> sides;
  double gain;
  std::uint64_t path;  ///< A hash of the sides taken from the root. The greater wins a tie in gain.
  std::uint32_t first_record;
  std::uint32_t records;
  std::int32_t link;  ///< 2 * parent + side, or `none` at the root.
  std::int32_t depth;
  std::int32_t slot;  ///< Holds its histogram while it waits; `none` if that was given up.
};

LOCKSTEP_SHARED std::uint64_t child_path(std::uint64_t path, int side) { return mix(2 * path + 1 + side); }

/// The order to divide one node's rows, and to look for the best split of each side.
/// A tree's first task has no node: its side 0 is the root.
struct alignas(16) Task {
  std::uint64_t moved;  ///< Rows sent left so far, and in the upper half those sent right.
  std::uint32_t first_record;
  std::uint32_t records;
  std::int32_t parent_slot;
  std::int8_t fixed_side;    ///< The side to build, or `none` for the one with fewer rows.
  std::array<bool, 2> open;  ///< Whether the side could be split. An idle task has neither.
  std::int32_t node;
  std::int32_t depth;                    ///< Of the sides.
  std::array<std::int32_t, 2> slots;     ///< For the histogram of the built side, and of the other.
  std::array<std::int32_t, 2> children;  ///< Free nodes, for the sides' splits.

  [[nodiscard]] LOCKSTEP_SHARED bool idle() const { return !open[0] && !open[1]; }
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t left_records() const {
    return static_cast<std::uint32_t>(moved);
  }
  [[nodiscard]] LOCKSTEP_SHARED Run side_records(int side) const {
    const Index middle = Index{first_record} + left_records();
    return side == 0 ? Run{first_record, middle} : Run{middle, middle + static_cast<Index>(moved >> 32)};
  }
  /// Takes room for some of the node's records: left ones fill it from the front, and right ones from the
  /// back. Returns where each go.
  LOCKSTEP_SHARED std::array<Index, 2> reserve(Index lefts, Index rights) {
    const std::uint64_t before = atomic_add(&moved, static_cast<std::uint64_t>(rights << 32 | lefts));
    return {Index{first_record} + static_cast<std::uint32_t>(before),
            Index{first_record} + records - static_cast<Index>(before >> 32) - rights};
  }
  [[nodiscard]] LOCKSTEP_SHARED int built_side() const {
    return fixed_side != none ? fixed_side : left_records() <= moved >> 32 ? 0 : 1;
  }
  /// The other side is the parent's histogram less the built one's, or is built too if the parent's is gone.
  [[nodiscard]] LOCKSTEP_SHARED int built_slots() const {
    return idle() ? 0 : node == none || parent_slot != none ? 1 : 2;
  }
  [[nodiscard]] LOCKSTEP_SHARED int rank_of(int side) const { return side == built_side() ? 0 : 1; }
  [[nodiscard]] LOCKSTEP_SHARED bool builds(int side) const { return rank_of(side) < built_slots(); }
  [[nodiscard]] LOCKSTEP_SHARED std::int32_t slot_of(int side) const {
    return rank_of(side) == 0 ? slots[0] : slots[1];
  }
};

struct TreeState {
  Sums root;
  Rounding rounding;
  SplitRules rules;
  RandomBits row_key;
  RandomBits column_key;
  std::uint32_t least_column_bits;  ///< An input whose keyed bits are lower is not sampled.
  std::int32_t used_nodes;          ///< No node from here on is in the tree.
  std::uint32_t last_weakest_key;   ///< In the tree before, if that used all its leaves; else 0.

  [[nodiscard]] LOCKSTEP_SHARED bool samples(const Feature& feature) const {
    return keyed_bits(column_key, feature.input) >= least_column_bits;
  }
};

/// One bin of a histogram. Its rows are counted apart, and only where a rule needs them.
struct alignas(16) Bin {
  std::int64_t gradient;
  std::int64_t hessian;
};

struct Histogram {
  Bin* bins = nullptr;
  std::uint32_t* counts = nullptr;

  [[nodiscard]] LOCKSTEP_SHARED Sums load(Index i) const {
    const Bin bin = bins[i];
    return {bin.gradient, bin.hessian, counts != nullptr ? counts[i] : 0};
  }
  LOCKSTEP_SHARED void store(Index i, const Sums& sums) const {
    bins[i] = {sums.gradient, sums.hessian};
    if (counts != nullptr) counts[i] = static_cast<std::uint32_t>(sums.rows);
  }
};

/// The trees of one round that grow together. Each array holds theirs one after another.
struct Growth {
  BinnedRows data;
  int trees;
  int first_output;
  int max_splits;
  int max_depth;
  int node_capacity;
  int task_capacity;
  int slot_capacity;
  int categorical_features;

  TreeState* states;
  Gradient* gradients;                  ///< [tree][row]
  Remainder* remainders;                ///< [tree][row]
  std::array<Record*, 2> record_pools;  ///< A node's records lie in the pool of its depth's parity.

  /// The least gain on the path to each node, as its leading bits; 0 for a node that is not in the tree.
  std::uint32_t* keys;
  std::uint32_t* ranks;  ///< PlanSplits' working copy of the keys.
  bool* waiting;         ///< Whether the node's sides have yet to be examined.
  Node* nodes;
  Branch* branches;
  std::uint32_t* sets;

  Task* tasks;
  std::int32_t* task_counts;
  Histogram pool;
  std::uint8_t* slot_taken;
  Candidate* candidates;     ///< [task][side][feature]
  std::uint32_t* proposals;  ///< [task][side][categorical feature][most_left_categories]: a candidate's bins.

  [[nodiscard]] LOCKSTEP_SHARED int all_tasks() const { return trees * task_capacity; }
  [[nodiscard]] LOCKSTEP_SHARED Index node_index(int tree, int node) const {
    return Index{tree} * node_capacity + node;
  }
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t* set(int tree, int node) const {
    return categorical_features > 0 ? sets + node_index(tree, node) * set_words : nullptr;
  }
  [[nodiscard]] LOCKSTEP_SHARED Record* records(int tree, int depth) const {
    return (depth % 2 == 0 ? record_pools[0] : record_pools[1]) + tree * data.rows;
  }
  [[nodiscard]] LOCKSTEP_SHARED Histogram histogram(int tree, int slot, Index first_bin = 0) const {
    const Index first = (Index{tree} * slot_capacity + slot) * data.bins + first_bin;
    return {pool.bins + first, pool.counts != nullptr ? pool.counts + first : nullptr};
  }
  [[nodiscard]] LOCKSTEP_SHARED const Sums& side_sums(int tree, const Task& task, int side) const {
    return task.node == none ? states[tree].root : nodes[node_index(tree, task.node)].sides[side];
  }
  [[nodiscard]] LOCKSTEP_SHARED Candidate* side_candidates(int task, int side) const {
    return candidates + Index{2 * task + side} * data.feature_count;
  }
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t* proposal(int task, int side, const Feature& feature) const {
    return proposals +
           (Index{2 * task + side} * categorical_features + feature.category_slot) * most_left_categories;
  }
  /// The full value of a record that holds the escape code.
  [[nodiscard]] LOCKSTEP_SHARED RoundedRow escaped(int tree, std::uint32_t row) const {
    return states[tree].rounding.round<std::int64_t>(gradients[tree * data.rows + row], row);
  }
  [[nodiscard]] LOCKSTEP_SHARED bool can_split(int tree, const Sums& sums, int depth) const {
    const SplitRules& rules = states[tree].rules;
    return depth < max_depth && static_cast<double>(sums.hessian) >= 2 * rules.min_hessian &&
           static_cast<double>(sums.rows) >= 2 * rules.min_rows;
  }
};

}  // namespace lockstep::ops
