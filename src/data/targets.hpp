#pragma once

#include "data/levels.hpp"
#include "ops/data.hpp"

namespace lockstep {

/// Labels and weights may be this large, so that their product is a finite float.
inline constexpr double largest_target = 1e18;
inline constexpr Index most_classes = 4096;

enum class TargetKind { automatic, numbers, classes };

/// Settles whether the target classifies, and finds its classes. Text and two-valued targets do by default.
void learn_target(Runtime& runtime, const Values& y, TargetKind kind, Field& target);

/// Throws unless there are `rows` of them. `what` names them, in the plural.
Source rows_of(const Values& values, Index rows, std::string_view what);

/// The value that a check found, for a message.
std::string value_text(const Source& source, const ops::Fault& fault);

/// Checked weights in the backend's memory, or none where none are given.
template <class T>
Array<T> read_weights(Runtime& runtime, const Values& weights, Index rows);

/// Checked labels and weights in the backend's memory.
class TargetData {
 public:
  TargetData(Runtime& runtime, const Field& target, Index rows, const Values& y, const Values& weights);

  [[nodiscard]] const ops::Targets& view() const { return view_; }
  [[nodiscard]] const ops::TargetSummary& summary() const { return summary_; }
  /// The summed weight of each of the classes.
  [[nodiscard]] std::vector<double> class_weights(Runtime& runtime, int classes) const;

 private:
  Arena arena_;
  ops::Targets view_;
  ops::TargetSummary summary_;
};

}  // namespace lockstep
