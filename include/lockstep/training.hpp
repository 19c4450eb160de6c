// The choices that the neural families share.
#pragma once

namespace lockstep {

enum class Optimiser { adam, sgd };
enum class RateSchedule { constant, step, cosine };

enum class Precision {
  fast,     ///< Float, but a GPU multiplies operands of ten mantissa bits.
  float32,  ///< Float throughout.
  float64,  ///< Double throughout, for checking gradients.
};

}  // namespace lockstep
