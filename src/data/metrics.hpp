#pragma once

#include "data/targets.hpp"
#include "lockstep/report.hpp"
#include "ops/metrics.hpp"

namespace lockstep {

/// Scores margins against targets on the backend. Results wait in a ring, so `run` can be recorded.
class Metrics {
 public:
  /// `steps` counts the finished steps in the backend's memory; it is null for a single evaluation.
  Metrics(Runtime& runtime, const std::vector<std::string>& names, const ops::Margins& margins,
          const TargetData& targets, const Index* steps = nullptr, Index capacity = 1);

  void run();
  /// Waits for the backend, and copies the ring.
  void fetch() { fetched_ = ring_.to_host(); }
  /// Of a step, from 0, that was among the last `capacity` when they were fetched.
  [[nodiscard]] std::vector<Score> scores(Index step = 0) const;

  static bool higher_is_better(std::string_view name) { return name == "auc" || name == "accuracy"; }

 private:
  /// An AUC has a result for each output, and the others one.
  [[nodiscard]] int results_of(std::string_view name) const { return name == "auc" ? margins_.outputs : 1; }

  Runtime& runtime_;
  std::vector<std::string> names_;
  ops::Margins margins_;
  ops::Targets targets_;
  double total_weight_;
  double weight_scale_;
  const Index* steps_;
  Index capacity_;
  Arena arena_;
  ops::SortRanking sort_{};
  ops::Softmax* softmax_ = nullptr;
  Array<double> ring_;
  std::vector<double> fetched_;
};

}  // namespace lockstep
