#pragma once

#include "core/runtime.hpp"
#include "lockstep/training.hpp"
#include "ops/nn/descent.hpp"

namespace lockstep::optim {

struct DescentOptions {
  Optimiser optimiser;
  double momentum;
  double beta2;
  double epsilon;
  double weight_decay;
  double clip_norm;   ///< 0 for none.
  double clip_value;  ///< Likewise.
};

/// Adam or SGD on a vector of weights, and on a table of which a step touches a few rows. The other rows and
/// their moments stay as they are, and none decays, so that a step's time follows its batch.
template <class T>
class Descent {
 public:
  struct Weights {
    T* values = nullptr;
    Index size = 0;
  };

  Descent(Runtime& runtime, const DescentOptions& options, Weights dense, Weights table = {},
          int row_width = 0);

  /// The gradient holds the dense weights' slopes, and then those of the `count` rows `chosen`.
  void step(const T* gradient, double rate, const std::int32_t* chosen = nullptr, Index count = 0);

 private:
  ops::Descend<T> prepare(const Weights& weights, int piece);

  Runtime& runtime_;
  DescentOptions options_;
  Arena arena_;
  double* norm_parts_;
  ops::Descend<T> dense_;
  ops::Descend<T> table_;
  Index steps_ = 0;
};

}  // namespace lockstep::optim
