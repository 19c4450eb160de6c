#pragma once

#include <deque>

#include "data/metrics.hpp"
#include "gbdt/booster.hpp"
#include "lockstep/data.hpp"

namespace lockstep::gbdt {

/// The validation sets of a fit, and the rule that stops it early.
class Validation {
 public:
  Validation(Runtime& runtime, const Model& model, const Binning& binning, const std::vector<Dataset>& sets);

  [[nodiscard]] const std::vector<TrackedRows>& rows() const { return rows_; }
  /// Makes the metrics keep their results in step with the booster's trees.
  void follow(const Booster& booster);

  /// Enqueues the metrics of the round just added. It can be recorded.
  void score();
  void fetch();
  /// Of a fetched round. Pass each in order.
  std::vector<Score> review(Index round);

  /// Rounds after those reviewed that will run whatever their scores; 0 means stop.
  [[nodiscard]] Index rounds_of_grace() const;
  /// The rounds to keep, the best being the last of them; nothing without early stopping.
  [[nodiscard]] std::optional<Index> best_rounds() const;

 private:
  Runtime& runtime_;
  Arena arena_;
  std::vector<std::string> names_;
  Index patience_;
  std::vector<TrackedRows> rows_;
  std::deque<TargetData> targets_;
  std::deque<Metrics> metrics_;
  Index reviewed_round_ = -1;
  Index best_round_ = -1;
  double best_loss_ = ops::infinity;
};

}  // namespace lockstep::gbdt
