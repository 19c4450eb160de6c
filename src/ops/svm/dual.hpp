// A batch of dual problems. Classification and regression, under either loss, are one problem:
//
//   maximise  sum(y a - epsilon |a| - ridge a^2 / 2) - a' K a / 2   where  sum(a) = 0,  low <= a <= high
//
// A multiplier `a` carries its sign, and a classification has y of -1 or 1 and no epsilon. The problem is
// solved when no multiplier gains more by rising than another loses by falling.
#pragma once

#include "ops/linear/labels.hpp"
#include "ops/random.hpp"
#include "ops/svm/kernel_values.hpp"

namespace lockstep::ops {

inline constexpr int calibration_folds = 5;

struct Multiplier {
  double value;
  double low;
  double high;

  /// A step ends at 0, where the slope jumps.
  [[nodiscard]] LOCKSTEP_SHARED double ceiling() const { return value < 0 ? 0 : high; }
  [[nodiscard]] LOCKSTEP_SHARED double floor() const { return value > 0 ? 0 : low; }
  /// What epsilon and the bounds add to the slope, on the way up and on the way down.
  [[nodiscard]] LOCKSTEP_SHARED double rising(double epsilon) const {
    return value >= high ? -infinity : value < 0 ? epsilon : -epsilon;
  }
  [[nodiscard]] LOCKSTEP_SHARED double falling(double epsilon) const {
    return value <= low ? infinity : value > 0 ? -epsilon : epsilon;
  }
  [[nodiscard]] LOCKSTEP_SHARED bool is_free() const { return value > low && value < high && value != 0; }
};

struct Slopes {
  double rising = -infinity;
  double falling = infinity;

  [[nodiscard]] LOCKSTEP_SHARED double violation() const { return rising - falling; }
};

enum class Verdict : std::int32_t { running, converged, exhausted, stalled };
enum class Standing : std::uint8_t { active, chosen, shelved };

struct Problem {
  Index first = 0;  ///< Its variables' place among the batch's.
  int size = 0;
  int lower_size = 0;  ///< The lower class's variables come first.
  int lower_point = 0;
  int upper_point = 0;
  int held_out = -1;  ///< The fold whose variables cost nothing.

  Verdict verdict = Verdict::running;
  int active = 0;   ///< Variables whose fits are up to date. The others are shelved.
  int listing = 0;  ///< Counts the changes of those.
  int members = 0;  ///< Of the working set.
  Index steps = 0;
  Slopes extremes{infinity,
                  -infinity};  ///< The highest rising and the lowest falling slope among the active.

  double work = 0;  ///< Kernel values spent, and variables moved, since the first was shelved.
  double moved = 0;
  double gains = 0;  ///< A measure of the rise of the objective.
  double least_violation = infinity;
  int idle_rounds = 0;

  double intercept = 0;
  double objective = 0;
  double duality_gap = 0;
  double squared_multipliers = 0;
  double sigmoid[2] = {};

  [[nodiscard]] LOCKSTEP_SHARED int point(int variable) const {
    return variable < lower_size ? lower_point + variable : upper_point + (variable - lower_size);
  }
  [[nodiscard]] LOCKSTEP_SHARED int variable(int point) const {
    return point < upper_point ? point - lower_point : lower_size + (point - upper_point);
  }
};

struct Dual {
  Problem* problems;
  int count;
  bool classifies;
  bool squared;
  double epsilon;

  // For each variable.
  std::int32_t* points;
  double* labels;
  double* costs;  ///< c times the weight.
  double* values;
  double* fits;  ///< K a
  Standing* standings;
  std::int32_t* listed;  ///< A problem's active variables, where those are not all.
  double* past_values;   ///< As the first variable was shelved.
  double* past_fits;
  std::int32_t* change_points;
  double* changes;

  [[nodiscard]] LOCKSTEP_SHARED Multiplier multiplier(Index v) const {
    const double bound = squared && costs[v] > 0 ? infinity : costs[v];
    return {values[v], classifies && labels[v] > 0 ? 0 : -bound, classifies && labels[v] < 0 ? 0 : bound};
  }
  [[nodiscard]] LOCKSTEP_SHARED double ridge(Index v) const {
    return squared && costs[v] > 0 ? 0.5 / costs[v] : 0;
  }
  [[nodiscard]] LOCKSTEP_SHARED double slope(Index v) const {
    return labels[v] - fits[v] - ridge(v) * values[v];
  }
  [[nodiscard]] LOCKSTEP_SHARED Slopes slopes(Index v) const {
    const Multiplier a = multiplier(v);
    return {slope(v) + a.rising(epsilon), slope(v) + a.falling(epsilon)};
  }
  /// A number from 0 within the problem.
  [[nodiscard]] LOCKSTEP_SHARED int active(const Problem& problem, Index place) const {
    return problem.active == problem.size ? static_cast<int>(place) : listed[problem.first + place];
  }
  /// The task that adds the first `columns` changes to the fits of `rows` variables: all, or the listed.
  [[nodiscard]] LOCKSTEP_SHARED KernelTask update(const Problem& problem, int rows, int columns) const {
    const Index first = problem.first;
    return {columns > 0 ? rows : 0,
            columns,
            rows == problem.size ? nullptr : listed + first,
            points + first,
            change_points + first,
            changes + first,
            fits + first};
  }
};

struct StartDual {
  static constexpr int cost = 10;
  Dual dual;
  Index variables;
  Labelled y;
  const std::int32_t* point_rows;
  double c;
  RandomBits fold_key;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return variables; }
  LOCKSTEP_SHARED void operator()(Index v) const {
    const Problem& problem =
        dual.problems[first_where(0, dual.count, [&](int p) { return dual.problems[p].first > v; }) - 1];
    const auto place = static_cast<int>(v - problem.first);
    const bool upper = place >= problem.lower_size;
    const int point = problem.point(place);
    // Points come class by class, and each run of five has one in every fold. So the folds are stratified.
    const Index fold = (Index{point} + keyed_bits(fold_key, point / calibration_folds)) % calibration_folds;
    dual.points[v] = point;
    dual.labels[v] = !dual.classifies ? y.labels[point_rows[point]] : upper ? 1 : -1;
    dual.costs[v] = fold == problem.held_out ? 0 : c * y.weight(point_rows[point]);
    dual.values[v] = dual.fits[v] = dual.past_values[v] = 0;
    dual.standings[v] = Standing::active;
  }
};

}  // namespace lockstep::ops
