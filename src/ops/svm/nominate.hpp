// Candidates for a working set, found in one pass with no sort.
#pragma once

#include "ops/svm/dual.hpp"

namespace lockstep::ops {

inline constexpr int largest_working_set = 1024;

/// The most eager to rise and to fall of every so-many-th active variable.
struct Nominees {
  Slopes slopes;
  std::int32_t riser = -1;
  std::int32_t faller = -1;
  std::int32_t settled = 0;  ///< How many could have been shelved in the last round.
};

struct WorkingSets {
  int capacity;
  Nominees* nominees;     ///< [problem][buckets()]
  std::int32_t* members;  ///< [problem][capacity], the newest last.
  double* reached;        ///< Their multipliers after the steps.
  KernelTask* blocks;     ///< For each problem, the kernel among its members.
  KernelTask* updates;    ///< For each problem, the change of its fits.

  [[nodiscard]] LOCKSTEP_SHARED int buckets() const { return 2 * capacity; }
};

/// Whether a variable could make no violating pair.
LOCKSTEP_SHARED bool is_settled(const Slopes& own, const Slopes& extremes) {
  return own.rising < extremes.falling && own.falling > extremes.rising;
}

struct Nominate {
  static constexpr int cost = 50;
  Dual dual;
  WorkingSets sets;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return Index{dual.count} * sets.buckets(); }
  LOCKSTEP_SHARED void operator()(Index at) const {
    const Problem& problem = dual.problems[at / sets.buckets()];
    if (problem.verdict != Verdict::running) return;
    Nominees best;
    LOCKSTEP_OVERLAP
    for (Index place = at % sets.buckets(); place < problem.active; place += sets.buckets()) {
      const int v = dual.active(problem, place);
      const Slopes own = dual.slopes(problem.first + v);
      best.riser = own.rising > best.slopes.rising ? v : best.riser;
      best.faller = own.falling < best.slopes.falling ? v : best.faller;
      best.slopes = {greater(best.slopes.rising, own.rising), lesser(best.slopes.falling, own.falling)};
      best.settled += is_settled(own, problem.extremes) ? 1 : 0;
    }
    sets.nominees[at] = best;
  }
};

}  // namespace lockstep::ops
