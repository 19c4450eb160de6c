#include "gbdt/growth.hpp"

#include <algorithm>

namespace lockstep::gbdt {
namespace {

constexpr int default_leaves = 31;
constexpr int most_trees_at_once = 32;
constexpr Index most_histogram_bytes = Index{4} << 30;
// Classes' trees grow together until their rows would fill a GPU, or would leave a CPU thread's cache.
constexpr Index gpu_rows_at_once = Index{1} << 24;
constexpr Index cpu_thread_rows_at_once = Index{1} << 15;

int nodes_at(int depth) { return 1 << std::clamp(depth, 0, 30); }

/// Other limits tighten this where they can, since it sizes every array.
int leaf_limit(const Options& options, Index rows) {
  int leaves = options.max_leaves > 0  ? options.max_leaves
               : options.max_depth > 0 ? most_leaves
                                       : default_leaves;
  if (options.max_depth > 0) leaves = std::min(leaves, nodes_at(options.max_depth));
  return static_cast<int>(
      std::clamp<Index>(rows / std::max(options.min_leaf_rows, 1), 2, std::max(leaves, 2)));
}

/// Ranks have different rows and free memory, but must take the same steps.
Index least_over_ranks(Runtime& runtime, Index value) {
  std::array negated{-value};
  runtime.ranks().allreduce(negated, Reduction::max);
  return -negated[0];
}

}  // namespace

ops::Growth allocate_growth(Runtime& runtime, Arena& arena, const ops::BinnedRows& data,
                            int categorical_features, Index all_rows, int outputs, const Options& options,
                            const Schedule& schedule) {
  const int leaves = leaf_limit(options, all_rows);
  const int depth = options.max_depth > 0 ? std::min(options.max_depth, leaves - 1) : leaves - 1;
  const bool counts_rows = options.min_leaf_rows > 1 || categorical_features > 0;

  // Each node that waits has a histogram, and needs two more when its turn comes.
  const int most_waiting = std::min(leaves / 2, nodes_at(depth - 2));
  const Index slot_bytes = std::max<Index>(1, Index{data.bins} * (sizeof(ops::Bin) + (counts_rows ? 4 : 0)));
  const Index free_bytes = runtime.free_memory();
  const Index slots_in_all =
      least_over_ranks(runtime, std::min(most_histogram_bytes, free_bytes / 4) / slot_bytes);
  const BackendTraits& traits = runtime.traits();
  const Index rows_at_once =
      std::min(traits.is_gpu ? gpu_rows_at_once : cpu_thread_rows_at_once * traits.threads,
               free_bytes / 4 / growth_bytes_per_row);
  const Index fitting_trees =
      std::min({rows_at_once / std::max<Index>(data.rows, 1), slots_in_all / (Index{3} * most_waiting),
                Index{ops::most_tasks / most_waiting}});
  const Index at_most = schedule.trees_at_once.value_or(
      std::clamp<Index>(least_over_ranks(runtime, fitting_trees), 1, most_trees_at_once));
  const auto trees =
      static_cast<int>(ops::divide_up(outputs, ops::divide_up(outputs, at_most)));  // equal batches

  int tasks = std::min(most_waiting, ops::most_tasks / trees);
  const int wanted_slots = most_waiting + 2 * tasks;
  const auto slots = static_cast<int>(std::clamp<Index>(
      schedule.histogram_slots.value_or(std::min<Index>(slots_in_all / trees, wanted_slots)), 2,
      wanted_slots));
  tasks = std::clamp(slots / 3, 1, tasks);
  const int nodes = leaves - 1 + 2 * tasks;

  const Index rows = trees * data.rows;
  const Index all_nodes = Index{trees} * nodes;
  const Index sides = Index{2} * trees * tasks;
  const Index bins = Index{trees} * slots * data.bins;
  return {
      .data = data,
      .trees = trees,
      .first_output = 0,
      .max_splits = leaves - 1,
      .max_depth = depth,
      .node_capacity = nodes,
      .task_capacity = tasks,
      .slot_capacity = slots,
      .categorical_features = categorical_features,
      .states = arena.zeros<ops::TreeState>(trees),
      .gradients = arena.allocate<ops::Gradient>(rows),
      .remainders = arena.allocate<ops::Remainder>(rows),
      .record_pools = {arena.allocate<ops::Record>(rows), arena.allocate<ops::Record>(rows)},
      .keys = arena.zeros<std::uint32_t>(all_nodes),
      .ranks = arena.allocate<std::uint32_t>(all_nodes),
      .waiting = arena.zeros<bool>(all_nodes),
      .nodes = arena.zeros<ops::Node>(all_nodes),
      .branches = arena.zeros<ops::Branch>(all_nodes),
      .sets = arena.allocate<std::uint32_t>(categorical_features > 0 ? all_nodes * ops::set_words : 0),
      .tasks = arena.zeros<ops::Task>(sides / 2),
      .task_counts = arena.zeros<std::int32_t>(trees),
      .pool = {arena.allocate<ops::Bin>(bins), arena.allocate<std::uint32_t>(counts_rows ? bins : 0)},
      .slot_taken = arena.allocate<std::uint8_t>(Index{trees} * slots),
      .candidates = arena.allocate<ops::Candidate>(sides * data.feature_count),
      .proposals = arena.allocate<std::uint32_t>(sides * categorical_features * ops::most_left_categories)};
}

}  // namespace lockstep::gbdt
