#pragma once

#include <optional>
#include <string>
#include <vector>

#include "lockstep/report.hpp"

namespace lockstep::cli {

/// "0.42 s", "3 min 20 s" or "2 h 5 min".
std::string duration_text(double seconds);

/// "valid.auc 0.96712"
std::string score_text(const Score& score);

/// One line of standard error that rewrites itself and leaves no trace. Off a terminal it shows nothing.
class ProgressLine {
 public:
  explicit ProgressLine(std::string step_name);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void show(const Progress& progress);

 private:
  void draw(std::string line) const;

  std::string step_name_;
  bool is_terminal_;
  double next_draw_ = 0;
  std::vector<Score> scores_;           // The last that were given: a call within a long step has none.
  std::optional<Progress> first_step_;  // The pace is taken from here, to leave out the preparation.
};

}  // namespace lockstep::cli
