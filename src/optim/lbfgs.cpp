#include "optim/lbfgs.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "core/text.hpp"
#include "ops/common.hpp"

namespace lockstep::optim {
namespace {

constexpr double sufficient_fall = 1e-4;
constexpr int most_trials = 20;
constexpr int patience = 5;  // single steps are often short by chance

/// The last few steps, and the direction that they give.
class Directions {
 public:
  Directions(Runtime& runtime, const Objective& objective)
      : runtime_(runtime),
        arena_(runtime),
        vectors_{{objective.size},
                 objective.point,
                 objective.gradient,
                 objective.scaling,
                 arena_.zeros<double>(objective.size),
                 arena_.zeros<double>(objective.size),
                 arena_.allocate<double>(objective.size)},
        products_(arena_.allocate<ops::LbfgsProducts>(ops::Stretches::most)),
        parts_(arena_.allocate<double>(Index{2 * memory + 1} * ops::Stretches::most)) {
    for (Pair& pair : pairs_)
      pair = {arena_.allocate<double>(objective.size), arena_.allocate<double>(objective.size), 0};
  }

  [[nodiscard]] const ops::LbfgsVectors& vectors() const { return vectors_; }
  [[nodiscard]] bool remembers() const { return count_ > 0; }

  /// Accepts the point, finds the next direction, and returns the slope along it.
  double next(bool forgets) {
    std::rotate(pairs_.begin(), pairs_.end() - 1, pairs_.end());
    runtime_.run(ops::LbfgsAccept{vectors_, pairs_[0].step, pairs_[0].change, products_});
    ops::LbfgsProducts sums{};
    for (const ops::LbfgsProducts& part : runtime_.download(products_, vectors_.stretches.count())) {
      sums = {sums.curvature + part.curvature, sums.change_squares + part.change_squares,
              sums.gradient_squares + part.gradient_squares, sums.point_squares + part.point_squares};
    }
    // Where the objective curves down, short steps from an old memory would crawl.
    count_ = forgets || !(sums.curvature > 0) ? 0 : std::min(count_ + 1, memory);
    pairs_[0].curvature = sums.curvature;
    // With no memory, the step is a quarter of the point's own length.
    recur(remembers() ? sums.curvature / sums.change_squares
                      : std::sqrt(sums.point_squares / sums.gradient_squares) / 4);
    const std::vector<double> slope = runtime_.download(parts(2 * count_), vectors_.stretches.count());
    return std::accumulate(slope.begin(), slope.end(), 0.0);
  }

 private:
  static constexpr int memory = 8;

  struct Pair {
    double* step;
    double* change;
    double curvature;
  };

  [[nodiscard]] double* parts(int stage) const { return parts_ + Index{stage} * ops::Stretches::most; }

  /// Newest to oldest: d -= (s . d / s . y) y.  Then d = length D d.  Oldest to newest: d += (that - y . d /
  /// s . y) s.
  void recur(double length) {
    for (int stage = 0; stage <= 2 * count_; ++stage) {
      const bool inward = stage <= count_;
      const int age = inward ? stage - 1 : 2 * count_ - stage;
      const Pair pair = age >= 0 ? pairs_[age] : Pair{};
      const double* next = stage < count_       ? pairs_[stage].step
                           : stage < 2 * count_ ? pairs_[2 * count_ - stage - 1].change
                                                : vectors_.gradient;
      runtime_.run(ops::LbfgsStage{vectors_, inward ? pair.change : pair.step, inward ? nullptr : parts(age),
                                   parts(std::max(stage - 1, 0)), pair.curvature,
                                   stage == count_ ? length : 0, next, parts(stage)});
    }
  }

  Runtime& runtime_;
  Arena arena_;
  ops::LbfgsVectors vectors_;
  ops::LbfgsProducts* products_;
  double* parts_;
  std::array<Pair, memory> pairs_{};  // the newest first
  int count_ = 0;
};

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
  Directions directions(runtime, objective);
  const double first_value = objective.evaluate();
  if (!std::isfinite(first_value)) fail(ErrorCode::invalid_data, "the loss at the start is ", first_value);
  double value = first_value;
  bool forgets = true;
  for (int steps = 0, short_steps = 0; steps < limits.max_steps;) {
    const double slope = directions.next(forgets);
    const std::optional<double> found = search_line(runtime, objective, directions.vectors(), value, slope);
    // Where even the scaled gradient leads nowhere, rounding hides what fall is left.
    if (!found && !directions.remembers()) return StopReason::converged;
    forgets = !found;
    if (!found) {
      objective.evaluate();
      continue;
    }
    short_steps = value - *found < limits.tolerance * std::min(first_value - *found, std::abs(*found))
                      ? short_steps + 1
                      : 0;
    value = *found;
    ++steps;
    if (!on_step(value)) return StopReason::cancelled;
    if (short_steps == patience) return StopReason::converged;
  }
  return StopReason::completed;
}

}  // namespace lockstep::optim
