// The start of a round: whether a problem is finished, which variables rest, and which are worked on.
#pragma once

#include "ops/svm/nominate.hpp"

namespace lockstep::ops {

/// Gives a problem its verdict, or its next working set. A verdict needs every variable, so shelved ones
/// first take a round to catch up.
struct ChooseSet {
  static constexpr int cost = 50;
  static constexpr int most_idle_rounds = 30;
  Dual dual;
  WorkingSets sets;
  double tolerance;
  Index most_steps;

  [[nodiscard]] LOCKSTEP_SHARED int teams() const { return dual.count; }
  [[nodiscard]] LOCKSTEP_SHARED static int width() { return 512; }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const { return (sets.capacity + sets.buckets()) / 2; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    Problem& problem = dual.problems[index];
    if (problem.verdict != Verdict::running) return;
    const Nominees* nominees = sets.nominees + Index{index} * sets.buckets();
    const auto highest = [&](const auto& f) {
      return value_of_key(team.max(sets.buckets(), [&](int b) { return sort_key(f(nominees[b].slopes)); }));
    };
    const Slopes extremes{highest([](const Slopes& own) { return own.rising; }),
                          -highest([](const Slopes& own) { return -own.falling; })};
    const Verdict verdict = extremes.violation() <= tolerance         ? Verdict::converged
                            : problem.steps >= most_steps             ? Verdict::exhausted
                            : problem.idle_rounds >= most_idle_rounds ? Verdict::stalled
                                                                      : Verdict::running;
    const int shelved = problem.size - problem.active;
    const int last_members = problem.members;
    team.once([&] {
      problem.extremes = extremes;
      problem.verdict = shelved == 0 ? verdict : Verdict::running;
      problem.members = 0;
      sets.blocks[index] = sets.updates[index] = {};
    });
    if (shelved > 0 && (verdict != Verdict::running || problem.work > patience * shelved * problem.moved)) {
      restore(team, problem, sets.updates[index]);
    } else if (verdict == Verdict::running) {
      const double settled = team.sum(sets.buckets(), [&](int b) { return nominees[b].settled; });
      if (problem.active > sets.capacity && settled > shelved_share * problem.active &&
          problem.idle_rounds == 0)
        shelve(team, problem);
      choose(team, index, last_members);
    }
  }

 private:
  // Tuned on problems with from 400 to 7,000 support vectors, most of them free or most at a bound.
  static constexpr double shelved_share = 0.3;  // of the active, which repays listing them anew
  static constexpr double patience = 16;        // work before a restore, as a multiple of its cost
  static constexpr double kept_share = 0.4;     // of a working set
  static constexpr int key_bits = 12;

  template <class Team>
  LOCKSTEP_SHARED void shelve(Team& team, Problem& problem) const {
    const Index first = problem.first;
    const bool begins = problem.active == problem.size;
    team.for_each(problem.active, [&](int place) {
      const Index v = first + dual.active(problem, place);
      if (is_settled(dual.slopes(v), problem.extremes)) dual.standings[v] = Standing::shelved;
      if (!begins) return;
      dual.past_values[v] = dual.values[v];
      dual.past_fits[v] = dual.fits[v];
    });
    const int active = team.enumerate(
        problem.size, [&](int v) { return dual.standings[first + v] != Standing::shelved; },
        [&](int v, int rank) { dual.listed[first + rank] = v; });
    team.once([&] {
      problem.active = active;
      ++problem.listing;
      if (begins) problem.work = problem.moved = 0;
    });
  }

  /// A shelved variable's fit becomes its past one plus K times all that has changed since.
  template <class Team>
  LOCKSTEP_SHARED void restore(Team& team, Problem& problem, KernelTask& update) const {
    const Index first = problem.first;
    const int shelved = team.enumerate(
        problem.size, [&](int v) { return dual.standings[first + v] == Standing::shelved; },
        [&](int v, int rank) {
          dual.listed[first + rank] = v;
          dual.fits[first + v] = dual.past_fits[first + v];
          dual.standings[first + v] = Standing::active;
        });
    const int changed = team.enumerate(
        problem.size, [&](int v) { return dual.values[first + v] != dual.past_values[first + v]; },
        [&](int v, int rank) {
          dual.change_points[first + rank] = dual.points[first + v];
          dual.changes[first + rank] = dual.values[first + v] - dual.past_values[first + v];
        });
    team.once([&] {
      update = dual.update(problem, shelved, changed);
      problem.active = problem.size;
      problem.idle_rounds = lesser(problem.idle_rounds, most_idle_rounds - 1);  // they may bring progress
      ++problem.listing;
    });
  }

  /// The newest free members stay, lest successive sets undo each other's work. The nominees with the
  /// steepest slopes, up and down, fill the rest.
  template <class Team>
  LOCKSTEP_SHARED void choose(Team& team, int index, int last_members) const {
    Problem& problem = dual.problems[index];
    std::int32_t* members = sets.members + Index{index} * sets.capacity;
    Standing* standings = dual.standings + problem.first;
    auto* chosen = reinterpret_cast<std::int32_t*>(team.scratch());
    std::int32_t* keys = chosen + sets.capacity;
    int size = 0;
    const auto take = [&](int count, int limit, const auto& test, const auto& variable) {
      const int passed = team.enumerate(count, test, [&](int i, int rank) {
        if (size + rank < limit) standings[chosen[size + rank] = variable(i)] = Standing::chosen;
      });
      size = lesser(size + passed, limit);
    };
    if (problem.active <= sets.capacity) {
      take(
          problem.active, sets.capacity, [](int) { return true; },
          [&](int i) { return dual.active(problem, i); });
    } else {
      const auto newest = [&](int i) { return members[last_members - 1 - i]; };
      take(
          last_members, static_cast<int>(sets.capacity * kept_share),
          [&](int i) { return dual.multiplier(problem.first + newest(i)).is_free(); }, newest);
      const Nominees* nominees = sets.nominees + Index{index} * sets.buckets();
      const Slopes extremes = problem.extremes;
      for (int side = 0; side < 2; ++side) {
        const auto nominee = [&](int b) { return side == 0 ? nominees[b].riser : nominees[b].faller; };
        team.for_each(sets.buckets(), [&](int b) {
          const Slopes own = nominees[b].slopes;
          const double behind = side == 0 ? extremes.rising - own.rising : own.falling - extremes.falling;
          const bool eligible = nominee(b) >= 0 && standings[nominee(b)] == Standing::active;
          keys[b] = eligible
                        ? 1 + static_cast<int>(((1 << key_bits) - 2) / (1 + behind / extremes.violation()))
                        : 0;
        });
        const int limit = side == 0 ? (size + sets.capacity) / 2 : sets.capacity;
        const auto least =
            static_cast<int>(team.kth_largest(sets.buckets(), limit - size, key_bits,
                                              [&](int b) { return static_cast<std::uint32_t>(keys[b]); }));
        take(
            sets.buckets(), limit, [&](int b) { return keys[b] > least; }, nominee);
        take(
            sets.buckets(), limit, [&](int b) { return keys[b] == least && least > 0; }, nominee);
      }
    }
    std::int32_t* points = dual.change_points + problem.first;
    team.for_each(size, [&](int slot) {
      members[slot] = chosen[slot];
      points[slot] = dual.points[problem.first + chosen[slot]];
      standings[chosen[slot]] = Standing::active;
    });
    team.once([&] {
      problem.members = size;
      sets.blocks[index] = {size, size, nullptr, points, points};
    });
  }
};

}  // namespace lockstep::ops
