// How the CPU runs the operations that are written once (ops/kinds.hpp).
#pragma once

#include "cpu/backend.hpp"
#include "ops/kinds.hpp"

namespace lockstep::ops::cpu {

/// Long enough to repay handing a job to a thread.
inline constexpr Index job_nanoseconds = 30'000;

template <Map Op>
void execute(CpuBackend& backend, const Op& op) {
  backend.threads().run_pieces(
      op.size(), divide_up(job_nanoseconds, Op::cost), [&](Index begin, Index end, int) {
        const Op local = op;  // a copy, which the operation's own stores cannot alias
        for (Index i = begin; i < end; ++i) local(i);
      });
}

template <Reduce Op>
void execute(CpuBackend& backend, const Op& op) {
  constexpr Index piece = 8192;
  std::vector<typename Op::Value> parts(divide_up(op.size(), piece));
  backend.threads().run_pieces(op.size(), piece, [&](Index begin, Index end, int) {
    const Op local = op;
    typename Op::Value part{};
    for (Index i = begin; i < end; ++i) part.merge(local.term(i));
    parts[begin / piece] = part;
  });
  typename Op::Value total{};
  for (const auto& part : parts) total.merge(part);
  op.finish(total);
}

class ThreadAsTeam : public SerialTeam {
 public:
  static constexpr int independent_sums = 8;

  explicit ThreadAsTeam(double* scratch) : scratch_(scratch) {}

  static bool has_scratch() { return true; }
  [[nodiscard]] double* scratch() const { return scratch_; }

  template <class Test>
  static int count(int n, const Test& test) {
    int passed = 0;
    for (int i = 0; i < n; ++i) passed += test(i) ? 1 : 0;
    return passed;
  }
  template <class F>
  static std::uint64_t max(int n, const F& f) {
    std::uint64_t largest = 0;
    for (int i = 0; i < n; ++i) largest = std::max<std::uint64_t>(largest, f(i));
    return largest;
  }
  template <class F>
  static std::uint32_t kth_largest(int n, int k, int /*bits*/, const F& f) {
    std::vector<std::uint32_t> keys(n);
    for (int i = 0; i < n; ++i) keys[i] = f(i);
    std::nth_element(keys.begin(), keys.begin() + k - 1, keys.end(), std::greater{});
    return keys[k - 1];
  }
  template <class Test, class F>
  static int enumerate(int n, const Test& test, const F& f) {
    int passed = 0;
    for (int i = 0; i < n; ++i) {
      if (test(i)) f(i, passed++);
    }
    return passed;
  }

 private:
  double* scratch_;
};

/// Calls work(team, i) for each team.
template <class Op, class Work>
void run_teams(CpuBackend& backend, const Op& op, const Work& work) {
  const Index teams_per_job = divide_up(job_nanoseconds, std::max(op.width(), 1) * cost_of<Op>());
  backend.threads().run_pieces(op.teams(), teams_per_job, [&](Index begin, Index end, int thread) {
    ThreadAsTeam team(backend.scratch<double>(thread, scratch_size_of(op)).data());
    for (Index i = begin; i < end; ++i) work(team, static_cast<int>(i));
  });
}

template <TeamWork Op>
void execute(CpuBackend& backend, const Op& op) {
  run_teams(backend, op, op);
}

template <StagedWork Op>
void execute(CpuBackend& backend, const Op& op) {
  for (int stage = 0; stage < op.stages(); ++stage)
    run_teams(backend, op, [&](ThreadAsTeam& team, int i) { op(team, i, stage); });
}

}  // namespace lockstep::ops::cpu
