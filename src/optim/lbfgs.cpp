#include "optim/lbfgs.hpp"

#include <algorithm>
#include <optional>

#include "core/text.hpp"
#include "ops/table.hpp"

namespace lockstep::optim {
namespace {

constexpr double sufficient_fall = 1e-4;
constexpr int most_trials = 20;
constexpr int patience = 5;  // single steps are often short by chance

/// Backtracks from a whole step until the value falls as Armijo's rule asks, and returns that value.
std::optional<double> search_line(Runtime& runtime, const Objective& objective,
                                  const ops::LbfgsVectors& vectors, double value, double slope) {
  double length = 1;
  for (int trial = 0; trial < most_trials && slope < 0; ++trial) {
    runtime.run(ops::LbfgsTrial{vectors, length});
    const double found = objective.evaluate();
    if (found < value + sufficient_fall * length * slope) return found;
    // The minimum of the parabola through what is known.
    const double share = -slope * length / (2 * (found - value - slope * length));
    length *= std::isfinite(found) ? std::clamp(share, 0.1, 0.5) : 0.1;
  }
  runtime.run(ops::LbfgsTrial{vectors, 0});
  return std::nullopt;
}

}  // namespace

StopReason minimise(Runtime& runtime, const Objective& objective, const LbfgsLimits& limits,
                    const std::function<bool(double)>& on_step) {
  const Index size = objective.size;
  if (size > Index{1} << 30)
    fail(ErrorCode::invalid_data, "there are ", size, " parameters, but the limit is 2^30");
  Arena arena(runtime);
  const auto vector = [&](Index count) { return arena.allocate<double>(count * size); };
  const ops::LbfgsVectors vectors{static_cast<int>(size),
                                  objective.point,
                                  objective.gradient,
                                  objective.scaling,
                                  vector(1),
                                  vector(1),
                                  vector(1),
                                  vector(ops::LbfgsVectors::memory),
                                  vector(ops::LbfgsVectors::memory)};
  const auto state = runtime.allocate<ops::LbfgsState>(1);

  const double first_value = objective.evaluate();
  if (!std::isfinite(first_value)) fail(ErrorCode::invalid_data, "the loss at the start is ", first_value);
  double value = first_value;
  bool forgets = true;
  for (int steps = 0, short_steps = 0; steps < limits.max_steps;) {
    runtime.run(ops::LbfgsDirection{vectors, state.data(), forgets});
    const ops::LbfgsState direction = state.to_host()[0];
    const std::optional<double> found = search_line(runtime, objective, vectors, value, direction.slope);
    // Where even the scaled gradient leads nowhere, rounding hides what fall is left.
    if (!found && direction.pairs == 0) return StopReason::converged;
    forgets = !found;
    if (!found) {
      objective.evaluate();
      continue;
    }
    short_steps = value - *found < limits.tolerance * (first_value - *found) ? short_steps + 1 : 0;
    value = *found;
    ++steps;
    if (!on_step(value)) return StopReason::cancelled;
    if (short_steps == patience) return StopReason::converged;
  }
  return StopReason::completed;
}

}  // namespace lockstep::optim
