#pragma once

#include "gbdt/binning.hpp"
#include "gbdt/growth.hpp"
#include "lockstep/gbdt/model.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::gbdt {

/// Binned rows whose margins follow the trees as they are added.
struct TrackedRows {
  ops::BinnedRows bins;
  ops::Margins margins;  ///< [output][row]
};

struct TrainingRows {
  TrackedRows rows;
  ops::Targets targets;
  bool has_zero_weights = false;
};

/// Adds rounds of trees, wholly on the backend. Finished trees wait there until they are fetched.
class Booster {
 public:
  Booster(Runtime& runtime, const Options& options, const Binning& binning, const TrainingRows& training,
          std::vector<TrackedRows> validation, Index first_round, const Schedule& schedule = {});

  /// Enqueues one round. It can be recorded.
  void add_round();

  /// Rounds that can be added between fetches; a fetch may not pass a multiple of this.
  [[nodiscard]] Index ring_capacity() const { return fit_leaves_.ring.capacity; }
  /// In the backend's memory.
  [[nodiscard]] const Index* finished_rounds() const { return fit_leaves_.rounds; }
  /// The trees of rounds [first, first + count).
  std::vector<Tree> fetch(Index first, Index count);

 private:
  /// Sets the trees that an operation works on.
  template <class Operation>
  void run(Operation operation) {
    operation.growth = batch_;
    runtime_.run(operation);
  }
  void start_trees();
  void grow_one_level();
  void reduce_histograms();
  void finish_trees();
  void add_leaf_values(const ops::Margins& margins, Index rows);

  Runtime& runtime_;
  const Binning& binning_;
  Arena arena_;
  TrackedRows training_;
  std::vector<TrackedRows> validation_;
  ops::Growth growth_{};
  ops::Growth batch_{};
  std::uint32_t* leaves_ = nullptr;
  int certain_levels_ = 0;

  ops::SumSoftmax sum_softmax_{};
  ops::ComputeGradients compute_gradients_{};
  ops::StartTrees start_trees_{};
  ops::RoundGradients round_gradients_{};
  ops::PlanSplits plan_splits_{};
  ops::FitLeaves fit_leaves_{};
};

}  // namespace lockstep::gbdt
