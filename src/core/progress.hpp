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

}  // namespace lockstep
