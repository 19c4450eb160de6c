#include "gbdt/booster.hpp"

#include <algorithm>
#include <numeric>

#include "gbdt/read_tree.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::gbdt {
namespace {

constexpr Index ring_bytes = Index{32} << 20;
constexpr Index most_ring_rounds = 128;
constexpr double classification_max_step = 10;
// A GPU would rather do spare work than take another step; a CPU would not.
constexpr std::uint32_t gpu_patience = ops::key_octave / 4;
constexpr std::uint32_t cpu_patience = ops::key_octave / 16;

/// This rank's first row among all ranks' rows, and their number.
ops::Run global_rows(Runtime& runtime, Index rows) {
  std::vector<Index> sizes(runtime.ranks().size());
  sizes[runtime.ranks().rank()] = rows;
  runtime.ranks().allreduce(sizes, Reduction::sum);
  return {std::reduce(sizes.begin(), sizes.begin() + runtime.ranks().rank()),
          std::reduce(sizes.begin(), sizes.end())};
}

ops::SplitRules rules_of(const Options& options) {
  return {.l1 = options.l1,
          .l2 = options.l2,
          .min_hessian = options.min_leaf_hessian,
          .min_rows = options.min_leaf_rows > 1 ? static_cast<double>(options.min_leaf_rows) : 0,
          .min_gain = options.min_gain,
          .category_l2 = options.category_l2,
          .category_smoothing = options.category_smoothing,
          .min_level_rows = std::max(options.category_smoothing, 1.0),
          .min_group_rows = static_cast<double>(options.min_category_rows)};
}

double max_step_of(const Options& options, ops::Link link) {
  if (options.max_step > 0) return options.max_step;
  return link == ops::Link::identity ? ops::infinity : classification_max_step;
}

}  // namespace

Booster::Booster(Runtime& runtime, const Options& options, const Binning& binning,
                 const TrainingRows& training, std::vector<TrackedRows> validation, Index first_round,
                 const Schedule& schedule)
    : runtime_(runtime),
      binning_(binning),
      arena_(runtime),
      training_(training.rows),
      validation_(std::move(validation)) {
  const auto& [bins, margins] = training_;
  const auto [first_row, all_rows] = global_rows(runtime, bins.rows);
  const auto categorical =
      static_cast<int>(std::ranges::count_if(binning.features(), &ops::Feature::categorical));
  growth_ = allocate_growth(runtime, arena_, bins, categorical, all_rows, margins.outputs, options, schedule);
  const Index trees = growth_.trees;
  const Index leaves = 2 * trees * growth_.node_capacity;
  certain_levels_ = std::min(growth_.max_depth,
                             static_cast<int>(std::bit_width(static_cast<unsigned>(growth_.max_splits))));

  Index most_rows = bins.rows;
  for (const TrackedRows& rows : validation_) most_rows = std::max(most_rows, rows.bins.rows);
  leaves_ = arena_.allocate<std::uint32_t>(trees * most_rows);

  const Index round_nodes = Index{margins.outputs} * growth_.node_capacity;
  const Index node_words = categorical > 0 ? ops::set_words : 0;
  const Index capacity = std::clamp<Index>(
      ring_bytes / (round_nodes * (Index{sizeof(ops::FittedNode)} + 4 * node_words)), 1, most_ring_rounds);
  const ops::Magnitudes magnitudes{arena_.zeros<std::int32_t>(2 * trees),
                                   arena_.zeros<std::int32_t>(2 * trees * ops::Magnitudes::exponents)};
  const std::uint32_t stride = ops::Magnitudes::stride(all_rows);
  Index* rounds = arena_.upload(std::vector<Index>(margins.outputs, first_round));

  sum_softmax_ = {margins, bins.rows,
                  arena_.allocate<ops::Softmax>(margins.link == ops::Link::softmax ? bins.rows : 0)};
  compute_gradients_ = {.growth = growth_,
                        .margins = margins,
                        .targets = training.targets,
                        .softmax = sum_softmax_.terms,
                        .magnitudes = magnitudes,
                        .first_row = static_cast<std::uint32_t>(first_row),
                        .sample_stride = stride};
  start_trees_ = {.growth = growth_,
                  .magnitudes = magnitudes,
                  .rounds = rounds,
                  .rules = rules_of(options),
                  .seed = options.seed,
                  .first_row = static_cast<std::uint32_t>(first_row),
                  .row_bits = static_cast<int>(std::bit_width(static_cast<std::uint64_t>(all_rows))),
                  .sampled_rows = static_cast<int>(ops::divide_up(all_rows, stride)),
                  .sampled_features = std::max(
                      1, static_cast<int>(std::lround(options.column_fraction * bins.feature_count)))};
  round_gradients_ = {.growth = growth_,
                      .targets = training.targets,
                      .all_rows = options.row_fraction == 1 && !training.has_zero_weights,
                      .most_row_bits = static_cast<std::uint32_t>(options.row_fraction * (0x1p32 - 1))};
  plan_splits_ = {
      .growth = growth_,
      .patience = schedule.patience.value_or(runtime.traits().is_gpu ? gpu_patience : cpu_patience),
      .several_ranks = runtime.ranks().size() > 1};
  fit_leaves_ = {.growth = growth_,
                 .remainder_sums = arena_.zeros<ops::Bin>(leaves),
                 .leaf_values = arena_.allocate<double>(leaves),
                 .rounds = rounds,
                 .ring = {arena_.zeros<ops::FittedNode>(capacity * round_nodes),
                          arena_.zeros<std::uint32_t>(capacity * round_nodes * node_words), capacity},
                 .outputs = margins.outputs,
                 .learning_rate = options.learning_rate,
                 .max_step = max_step_of(options, margins.link)};
}

void Booster::add_round() {
  const int outputs = training_.margins.outputs;
  if (training_.margins.link == ops::Link::softmax) runtime_.run(sum_softmax_);
  for (batch_ = growth_; batch_.first_output < outputs; batch_.first_output += growth_.trees) {
    batch_.trees = std::min(growth_.trees, outputs - batch_.first_output);
    start_trees();
    // A GPU takes longer over the loop's test than over a level with no tasks. So the levels that any full
    // tree has come before the loop, and the rest in pairs.
    const auto grow = [&](int levels) {
      for (int level = 0; level < levels; ++level) grow_one_level();
    };
    grow(certain_levels_);
    runtime_.repeat_while_any(batch_.task_counts, batch_.trees, [&] { grow(2); });
    finish_trees();
  }
}

void Booster::start_trees() {
  const Index pairs = Index{2} * batch_.trees;
  run(compute_gradients_);  // g and h of each row, and their exponents
  runtime_.allreduce(start_trees_.magnitudes.largest, pairs, Reduction::max);
  runtime_.allreduce(start_trees_.magnitudes.counts, pairs * ops::Magnitudes::exponents);
  run(start_trees_);      // the unit of g and of h
  run(round_gradients_);  // (row, g, h) records in 16-bit units, and G and H of the root
  for (int tree = 0; tree < batch_.trees; ++tree) runtime_.allreduce(&batch_.states[tree].root.gradient, 3);
}

void Booster::grow_one_level() {
  run(ops::BuildChildren{});  // divide each task's records, and sum the smaller side's by bin
  reduce_histograms();
  run(ops::ScoreFeatures{});  // other side = parent - smaller side; gain = GL^2 / HL + GR^2 / HR - G^2 / H
  run(ops::ChooseSplits{});   // each side's best feature becomes a node
  run(plan_splits_);          // keep the best max_leaves - 1 nodes; those not yet divided are the next tasks
}

void Booster::reduce_histograms() {
  if (runtime_.ranks().size() == 1) return;
  const std::vector<ops::Task> tasks = runtime_.download(batch_.tasks, batch_.all_tasks());
  for (int index = 0; index < batch_.all_tasks(); ++index) {
    for (int built = 0; built < tasks[index].built_slots(); ++built) {
      const ops::Histogram histogram =
          batch_.histogram(index / batch_.task_capacity, tasks[index].slots[built]);
      runtime_.allreduce(reinterpret_cast<std::int64_t*>(histogram.bins), Index{2} * batch_.data.bins);
      if (histogram.counts != nullptr) runtime_.allreduce(histogram.counts, batch_.data.bins);
    }
  }
}

void Booster::finish_trees() {
  run(ops::FindLeaves{{}, training_.bins, leaves_, fit_leaves_.remainder_sums});
  runtime_.allreduce(&fit_leaves_.remainder_sums->gradient, Index{4} * batch_.trees * batch_.node_capacity);
  run(fit_leaves_);  // value = -rate * G / (H + l2), with what rounding took put back
  add_leaf_values(training_.margins, training_.bins.rows);
  for (const auto& [bins, margins] : validation_) {
    run(ops::FindLeaves{{}, bins, leaves_, nullptr});
    add_leaf_values(margins, bins.rows);
  }
}

void Booster::add_leaf_values(const ops::Margins& margins, Index rows) {
  runtime_.run(ops::AddLeafValues{margins.values + batch_.first_output * rows, rows, batch_.trees,
                                  Index{2} * batch_.node_capacity, leaves_, fit_leaves_.leaf_values});
}

std::vector<Tree> Booster::fetch(Index first, Index count) {
  const ops::TreeRing& ring = fit_leaves_.ring;
  const Index tree_nodes = growth_.node_capacity;
  const Index first_node = first % ring.capacity * fit_leaves_.outputs * tree_nodes;
  const Index node_count = count * fit_leaves_.outputs * tree_nodes;
  const Index words = ring.sets != nullptr ? ops::set_words : 0;
  const auto nodes = runtime_.download(ring.nodes + first_node, node_count);
  const auto sets = runtime_.download(ring.sets + first_node * words, node_count * words);
  std::vector<Tree> trees;
  for (Index root = 0; root < node_count; root += tree_nodes) {
    trees.push_back(read_tree(binning_, nodes.data() + root, sets.data() + root * words));
  }
  return trees;
}

}  // namespace lockstep::gbdt
