#include "cli/progress.hpp"

#include <sys/ioctl.h>
#include <unistd.h>

#include <iostream>

#include "core/text.hpp"

namespace lockstep::cli {
namespace {

std::string rounded(double value, std::chars_format format, int digits) {
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), value, format, digits).ptr};
}

}  // namespace

std::string duration_text(double seconds) {
  if (seconds < 10) return rounded(seconds, std::chars_format::fixed, seconds < 1 ? 2 : 1) + " s";
  const auto whole = static_cast<Index>(seconds);
  if (whole < 60) return concat(whole, " s");
  if (whole < 3600) return concat(whole / 60, " min ", whole % 60, " s");
  return concat(whole / 3600, " h ", whole % 3600 / 60, " min");
}

std::string score_text(const Score& score) {
  return concat(score.name, " ", rounded(score.value, std::chars_format::general, 6));
}

ProgressLine::ProgressLine(std::string step_name)
    : step_name_(std::move(step_name)), is_terminal_(isatty(STDERR_FILENO) != 0) {}

ProgressLine::~ProgressLine() {
  if (is_terminal_) draw("");
}

void ProgressLine::show(const Progress& progress) {
  constexpr double seconds_between_draws = 0.1;
  if (!first_step_ && progress.step > 0) first_step_ = {progress.step, progress.steps, progress.seconds, {}};
  if (!progress.scores.empty()) scores_.assign(progress.scores.begin(), progress.scores.end());
  if (!is_terminal_ || progress.seconds < next_draw_) return;
  next_draw_ = progress.seconds + seconds_between_draws;
  if (!first_step_) return draw("preparing the data");

  std::string line = concat(step_name_, " ", progress.step, " of ", progress.steps);
  if (progress.step > first_step_->step) {
    const double pace =
        (progress.seconds - first_step_->seconds) / static_cast<double>(progress.step - first_step_->step);
    line += concat(", about ", duration_text(pace * static_cast<double>(progress.steps - progress.step)),
                   " left");
  }
  for (const Score& score : scores_) line += ", " + score_text(score);
  draw(std::move(line));
}

void ProgressLine::draw(std::string line) const {
  // A line that wraps cannot be rewritten.
  winsize window{};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 && line.size() >= window.ws_col) {
    line.resize(window.ws_col - 1);
  }
  std::cerr << concat("\r", line, "\x1B[K");
}

}  // namespace lockstep::cli
