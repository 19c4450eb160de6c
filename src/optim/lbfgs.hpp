#pragma once

#include <functional>

#include "core/runtime.hpp"
#include "lockstep/report.hpp"

namespace lockstep::optim {

/// A smooth function of `size` doubles in the backend's memory.
struct Objective {
  Index size;
  double* point;
  const double* gradient;
  const double* scaling;  ///< A guess at the inverse Hessian's diagonal, up to a factor.
  /// Returns the value at `point`, and writes the gradient and the scaling there.
  std::function<double()> evaluate;
};

struct LbfgsLimits {
  int max_steps;
  double tolerance;  ///< Stop when steps gain less than this share of the value, and of its fall.
};

/// Moves the point downhill by L-BFGS. `on_step` gets the value after each step, and cancels by returning
/// false.
StopReason minimise(Runtime& runtime, const Objective& objective, const LbfgsLimits& limits,
                    const std::function<bool(double)>& on_step);

}  // namespace lockstep::optim
