// The kinds of operation that are written once. Each backend has one generic way to run each kind;
// any other operation is a heavy kernel, which every backend implements for itself.
#pragma once

#include <cstddef>
#include <type_traits>

#include "ops/shared.hpp"

namespace lockstep::ops {

/// Calls op(i) for each i below size(), in any order. `cost` is roughly the nanoseconds for one on a CPU.
template <class Op>
concept Map = requires(const Op& op, Index i) {
  op(i);
  op.size();
  Op::cost;
};

/// Merges op.term(i) into a Value{} and passes it to op.finish, in an order that is fixed for the backend.
/// Backends get the same bits where Value::merge is exact.
template <class Op>
concept Reduce = requires(const Op& op, typename Op::Value value, Index i) {
  value.merge(op.term(i));
  op.finish(value);
  op.size();
};

/// Calls op(team, i) for each i below teams(). A team is one CPU thread, or a GPU block of about width()
/// threads that all follow the same control flow and share these loops. Only once, for_each and enumerate's f
/// may write: every thread has finished reading before they do, and sees what they wrote afterwards.
///
///   team.once(f)                 f(), on one thread
///   team.for_each(n, f)          f(i) for i below n
///   team.for_each(n, m, f)       f(i, j) for i below n and j below m
///   team.sum(n, f)               of the doubles f(i), in an order that is fixed for the backend
///   team.count(n, test)          how many i pass
///   team.max(n, f)               the largest 64-bit unsigned f(i), or 0
///   team.kth_largest(n, k, bits, f)   of the f(i), which are unsigned and at most 32 `bits` wide
///   team.enumerate(n, test, f)   f(i, how many passed before i) for each i that passes; returns the count
///
/// team.scratch() is the op.scratch_size() doubles of fast memory that the operation may ask for. Beyond
/// assured_scratch it must check team.has_scratch(). Team::independent_sums is how many sums one item should
/// carry to keep its thread busy. `cost`, if given, is for each unit of the width.
template <class Op>
concept TeamWork = requires(const Op& op) {
  op.teams();
  op.width();
};

/// Team work in stages, each of which sees all that the one before wrote: op(team, i, stage) for each i below
/// teams(). A GPU runs them all in one kernel. The width is at most 256, and the scratch is assured.
template <class Op>
concept StagedWork = TeamWork<Op> && requires(const Op& op) {
  op.stages();
};

/// The doubles of scratch that every team can have.
inline constexpr Index assured_scratch = 6000;

template <class Op>
Index scratch_size_of(const Op& op) {
  if constexpr (requires { op.scratch_size(); }) return op.scratch_size();
  return 0;
}

template <class Op>
constexpr int cost_of() {
  if constexpr (requires { Op::cost; }) return Op::cost;
  return 1;
}

/// The plain loops of a team of one thread.
struct SerialTeam {
  template <class F>
  LOCKSTEP_SHARED static void once(const F& f) {
    f();
  }
  template <class F>
  LOCKSTEP_SHARED static void for_each(int n, const F& f) {
    for (int i = 0; i < n; ++i) f(i);
  }
  template <class F>
  LOCKSTEP_SHARED static void for_each(int n, int m, const F& f) {
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < m; ++j) f(i, j);
    }
  }
  template <class F>
  LOCKSTEP_SHARED static double sum(int n, const F& f) {
    double total = 0;
    for (int i = 0; i < n; ++i) total += f(i);
    return total;
  }
};

template <class... Ops>
struct List {
  template <class... More>
  constexpr List<Ops..., More...> operator+(List<More...> /*more*/) const {
    return {};
  }

  template <class Op>
  static constexpr bool contains = (std::is_same_v<Op, Ops> || ...);

  template <class Op>
  static constexpr std::size_t index_of() {
    static_assert(contains<Op>, "the operation is missing from its group's list");
    std::size_t index = 0;
    (void)((std::is_same_v<Op, Ops> || (++index, false)) || ...);
    return index;
  }
};

}  // namespace lockstep::ops
