#pragma once

#include "core/progress.hpp"
#include "gmm/batch.hpp"
#include "gmm/passes.hpp"

namespace lockstep::gmm {

/// How one member's run ended.
struct Outcome {
  Mixture mixture;                ///< Empty if it took no part.
  double score = -ops::infinity;  ///< The mixture's log-likelihood or bound, for each row.
  double total_weight = 0;
  std::vector<double> history{};
  Index iterations = 0;
  bool converged = false;
};

/// Counts the iterations of all a fit's runs for the caller, who may cancel.
class Watcher {
 public:
  Watcher(ProgressCallback callback, Index steps, std::string score_name)
      : reporter_(std::move(callback), steps), steps_(steps), score_name_(std::move(score_name)) {}

  [[nodiscard]] bool cancelled() const { return cancelled_; }
  [[nodiscard]] const std::string& score_name() const { return score_name_; }
  void advance(Index iterations, std::optional<double> score);

 private:
  ProgressReporter reporter_;
  Index steps_;
  std::string score_name_;
  Index done_ = 0;
  bool cancelled_ = false;
};

/// Iterates a batch of mixtures over some cells. Each member's verdict is made in the backend's memory, so
/// results do not depend on how often the host looks.
class Ascent {
 public:
  Ascent(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Frame& frame)
      : runtime_(runtime),
        cells_(cells),
        batch_(runtime, cells.adapted(shape), frame, cells.points.single),
        passes_(runtime, cells, cells.adapted(shape), true) {}

  std::vector<Outcome> run(const std::vector<Mixture>& starts, const Rules& rules,
                           Watcher* watcher = nullptr);

 private:
  Runtime& runtime_;
  const Cells& cells_;
  Batch batch_;
  Passes passes_;
};

}  // namespace lockstep::gmm
