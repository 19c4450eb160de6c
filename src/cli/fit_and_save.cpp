// The part of a fit that is the same for every family: progress, Ctrl-C, the file and the summary.
#include <chrono>
#include <iostream>

#include "cli/family.hpp"
#include "cli/interrupt.hpp"
#include "cli/messages.hpp"
#include "cli/progress.hpp"
#include "core/text.hpp"

namespace lockstep::cli {
namespace {

std::string_view ending(StopReason reason) {
  if (reason == StopReason::early_stopping) return ", stopped early";
  if (reason == StopReason::stalled) return ", stalled";
  return reason == StopReason::converged ? ", converged" : "";
}

void print_summary(const Family& family, const std::string& device, double seconds) {
  const FitReport& report = family.report();
  tell(family.name(), family.headline());
  if (const std::string remark = family.remark(); !remark.empty()) tell(family.name(), remark);
  tell(family.name(), concat(counted(report.steps, family.step_name()), " in ", duration_text(seconds),
                             " on ", device, ending(report.stop_reason)));
  for (const std::string& warning : report.warnings) tell("warning", warning);
}

/// An unfinished model must not pass for the one at `out`, nor replace any other file.
void save_unfinished(const Family& family, const std::string& out) {
  std::string path = out + ".partial";
  for (int n = 2; std::filesystem::exists(path); ++n) path = concat(out, ".partial", n);
  family.save(path);
  const std::string advice =
      family.has(Ability::training_on) ? concat("; --from ", path, " trains on from it") : "";
  tell("interrupted", concat("the model so far is in ", path, advice));
}

}  // namespace

Exit fit_and_save(const Family& family, const Context& context, const std::string& out,
                  const std::function<void(const ProgressCallback&)>& fit) {
  const InterruptGuard interrupt;
  const auto start = std::chrono::steady_clock::now();
  bool has_stepped = false;
  {
    ProgressLine line(family.step_name());
    fit([&](const Progress& progress) {
      has_stepped = has_stepped || progress.step > 0;
      line.show(progress);
      return !interrupt.raised();
    });
  }
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  const bool is_unfinished = family.report().stop_reason == StopReason::cancelled;
  if (is_unfinished && !has_stepped) {
    tell("interrupted", concat("no ", family.step_name(), " was finished, so there is nothing to save"));
    return Exit::interrupted;
  }
  if (is_unfinished) {
    save_unfinished(family, out);
    return Exit::interrupted;
  }
  family.save(out);
  if (family.has_standard_errors()) print_statistics(family);
  std::cout.flush();  // Warnings come last.
  print_summary(family, context.device(), elapsed.count());
  return Exit::success;
}

}  // namespace lockstep::cli
