#pragma once

#include <chrono>
#include <utility>

#include "lockstep/report.hpp"

namespace lockstep {

/// Times a fit and tells the caller's callback of it.
class ProgressReporter {
 public:
  ProgressReporter(ProgressCallback callback, Index steps) : callback_(std::move(callback)), steps_(steps) {}

  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(Clock::now() - start_).count();
  }

  /// False if the caller cancels.
  [[nodiscard]] bool continues(Index step, std::span<const Score> scores = {}) const {
    return !callback_ || callback_({step, steps_, seconds(), scores});
  }

 private:
  using Clock = std::chrono::steady_clock;

  ProgressCallback callback_;
  Index steps_;
  Clock::time_point start_ = Clock::now();
};

/// Appends each score to its curve, where every step has the same scores.
inline void record_scores(std::vector<Curve>& history, std::span<const Score> scores) {
  history.resize(scores.size());
  for (std::size_t i = 0; i < scores.size(); ++i) {
    history[i].name = scores[i].name;
    history[i].values.push_back(scores[i].value);
  }
}

}  // namespace lockstep
