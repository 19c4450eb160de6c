#pragma once

#include <cfenv>

namespace lockstep {

/// Rounds to nearest and keeps subnormals on this thread while it lives, whatever the host program has set.
class StandardFloatingPoint {
 public:
  StandardFloatingPoint() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  StandardFloatingPoint(const StandardFloatingPoint&) = delete;
  StandardFloatingPoint& operator=(const StandardFloatingPoint&) = delete;
  ~StandardFloatingPoint() { std::fesetenv(&saved_); }

 private:
  std::fenv_t saved_{};
};

}  // namespace lockstep
