#pragma once

#include "core/runtime.hpp"
#include "ops/nn/pace.hpp"

namespace lockstep::optim {

/// Adam or SGD on a vector of weights, and on a table of which a step touches a few rows. The other rows and
/// their moments stay as they are, and none decays, so that a step's time follows its batch.
template <class T>
class Descent {
 public:
  struct Weights {
    T* values = nullptr;
    Index size = 0;
  };

  Descent(Runtime& runtime, const ops::Pace& pace, Weights dense, Weights table = {}, int row_width = 0);

  /// The gradient holds the dense weights' slopes, and then those of the `count` rows `chosen`.
  void step(const T* gradient, const std::int32_t* chosen = nullptr, Index count = 0);
  /// A step that can be recorded. It advances `counter`, in the backend's memory, which was `first` at the
  /// start.
  void replayable_step(const T* gradient, Index* counter, Index first);

  /// Of the dense weights, where the pace keeps one.
  [[nodiscard]] const T* average() const { return dense_.averages; }

 private:
  ops::Descend<T> prepare(const Weights& weights, int piece);
  void measure(const T* gradient);

  Runtime& runtime_;
  ops::Pace pace_;
  Arena arena_;
  double* norm_parts_;
  ops::DescentRule<T>* counted_rule_;
  ops::Descend<T> dense_;
  ops::Descend<T> table_;
  Index steps_ = 0;
};

}  // namespace lockstep::optim
