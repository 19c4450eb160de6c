// The inner solve: sequential minimal optimisation within a working set. The multiplier with the steepest
// slope rises, and the one that then gains most falls (Fan, Chen and Lin, 2005).
#pragma once

#include "ops/svm/nominate.hpp"

namespace lockstep::ops {

/// A heavy kernel. It writes sets.reached, and counts the problem's steps.
template <class T>
struct TakeSteps {
  Dual dual;
  WorkingSets sets;
  T* blocks;  ///< [problem][capacity][capacity]. Their diagonals gain the ridge.
  double largest_kernel;
  double tolerance;
  Index most_steps;
};

/// What a set's steps have in common. They hold slopes about the middle of the problem's violation, and in
/// units of it, so that floats resolve them however large the labels and epsilon are.
template <class T>
class StepRules {
 public:
  LOCKSTEP_SHARED StepRules(const TakeSteps<T>& op, const Problem& problem)
      : epsilon_(op.dual.epsilon),
        centre_((problem.extremes.rising + problem.extremes.falling) / 2),
        unit_(problem.extremes.violation()),
        per_unit_(1 / unit_),
        per_kernel_(static_cast<T>(1 / op.largest_kernel)) {
    const bool whole = problem.members == problem.active;
    target_ = static_cast<float>(greater(0.9 * op.tolerance / unit_, whole ? whole_residue : residue));
    limit_ = static_cast<int>(lesser<Index>(
        op.most_steps - problem.steps, (whole ? whole_steps_per_slot : steps_per_slot) * op.sets.capacity));
  }

  [[nodiscard]] LOCKSTEP_SHARED int most_steps() const { return limit_; }
  [[nodiscard]] LOCKSTEP_SHARED T held(double slope) const {
    return static_cast<T>((slope - centre_) * per_unit_);
  }
  [[nodiscard]] LOCKSTEP_SHARED bool is_unfinished(T violation) const {
    return static_cast<float>(violation) > target_;
  }

  /// A key holds the leading bits of a number above a slot, so one maximum finds the best slot.
  [[nodiscard]] LOCKSTEP_SHARED static int slot_of(std::uint32_t key) {
    return static_cast<int>(key % largest_working_set);
  }
  [[nodiscard]] LOCKSTEP_SHARED static std::uint32_t rise_key(T slope, int slot) {
    const auto bits = std::bit_cast<std::int32_t>(static_cast<float>(slope));
    return with_slot(bits ^ (static_cast<std::uint32_t>(bits >> 31) | 0x80000000U), slot);
  }
  /// The gain of an unbounded step is violation^2 / (2 curvature).
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t fall_key(T violation, T diagonals, T between, int slot) const {
    const auto rate = static_cast<float>(violation);
    const float curvature = greater<float>(std::numeric_limits<T>::epsilon(),
                                           static_cast<float>((diagonals - 2 * between) * per_kernel_));
#if defined(__CUDA_ARCH__)
    const float gain = __fdividef(rate * rate, curvature);
#else
    const float gain = rate * rate / curvature;
#endif
    return with_slot(std::bit_cast<std::uint32_t>(gain) + largest_working_set, slot) & (rate > 0 ? ~0U : 0U);
  }

  /// How far a pair moves. The least curvature is the rounding of its terms.
  [[nodiscard]] LOCKSTEP_SHARED double distance(const Multiplier& riser, const Multiplier& faller,
                                                T violation, T diagonals, T between) const {
    const T least = std::abs(diagonals) * std::numeric_limits<T>::epsilon() + std::numeric_limits<T>::min();
    return lesser(unit_ * (violation / greater(diagonals - 2 * between, least)),
                  lesser(riser.ceiling() - riser.value, faller.value - faller.floor()));
  }
  /// Each held slope then loses this times the difference of its kernels with the riser and the faller.
  [[nodiscard]] LOCKSTEP_SHARED T rate(double distance) const { return static_cast<T>(distance * per_unit_); }

  struct Moved {
    double value;
    T rising;
    T falling;
  };
  /// Moves one of the pair, exactly onto any bound that stops it. `slope` is its held one in that direction.
  [[nodiscard]] LOCKSTEP_SHARED Moved move(Multiplier a, bool rises, double distance, T slope) const {
    const double before = rises ? a.rising(epsilon_) : a.falling(epsilon_);
    const double end = rises ? a.ceiling() : a.floor();
    const double next = rises ? lesser(a.value + distance, end) : greater(a.value - distance, end);
    a.value = distance == std::abs(end - a.value) ? end : next;
    return {a.value, slope + rate(a.rising(epsilon_) - before), slope + rate(a.falling(epsilon_) - before)};
  }

 private:
  // The share of its violation at which a set is left. One that lacks some active variables is not worth
  // solving well; one that has them all is solved as far as the keys resolve.
  static constexpr double residue = 0.3;
  static constexpr double whole_residue = 1e-3;
  static constexpr int steps_per_slot = 4;
  static constexpr int whole_steps_per_slot = 64;

  LOCKSTEP_SHARED static std::uint32_t with_slot(std::uint32_t bits, int slot) {
    return bits / largest_working_set * largest_working_set | slot;
  }

  double epsilon_;
  double centre_;
  double unit_;
  double per_unit_;
  T per_kernel_;
  float target_;
  int limit_;
};

/// Keeps the multipliers that the steps reached, and makes their changes the task that updates the fits.
struct KeepSteps {
  static constexpr int cost = 10;
  Dual dual;
  WorkingSets sets;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return dual.count; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    Problem& problem = dual.problems[index];
    const int size = problem.members;
    if (size == 0) return;
    const double* reached = sets.reached + Index{index} * sets.capacity;
    const auto variable = [&](int slot) {
      return problem.first + sets.members[Index{index} * sets.capacity + slot];
    };
    const auto change = [&](int slot) { return reached[slot] - dual.values[variable(slot)]; };
    const double distance = team.sum(size, [&](int slot) { return std::abs(change(slot)); });
    const int newly_moved = team.count(size, [&](int slot) {
      return change(slot) != 0 && dual.values[variable(slot)] == dual.past_values[variable(slot)];
    });
    const int changed = team.enumerate(
        size, [&](int slot) { return change(slot) != 0; },
        [&](int slot, int rank) {
          dual.change_points[problem.first + rank] = dual.points[variable(slot)];
          dual.changes[problem.first + rank] = change(slot);
          dual.values[variable(slot)] = reached[slot];
        });
    team.once([&] {
      sets.updates[index] = dual.update(problem, problem.active, changed);
      problem.work += static_cast<double>(problem.active) * changed + size * size;
      problem.moved += newly_moved;
      // A round is idle if its gain is lost in the rounding of the objective, and its violation is no record.
      const double violation = problem.extremes.violation();
      const double gain = violation * distance;
      const bool idle = gain <= 1e-15 * problem.gains && violation >= problem.least_violation;
      problem.idle_rounds = idle ? problem.idle_rounds + 1 : 0;
      problem.least_violation = lesser(problem.least_violation, violation);
      problem.gains += gain;
    });
  }
};

}  // namespace lockstep::ops
