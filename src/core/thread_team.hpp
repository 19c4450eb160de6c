// Host threads, for the backends: the core library itself does not link OpenMP.
#pragma once

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <exception>
#include <functional>

#include "core/floating_point.hpp"
#include "lockstep/api.hpp"

namespace lockstep {

/// OpenMP's threads, with a cheaper meeting point. A parallel region waits at both ends for every thread,
/// even one whose core is busy elsewhere, and a tree needs about fifty. So one region is held open over many
/// loops, and a loop waits only for the threads that joined it.
class ThreadTeam {
 public:
  explicit ThreadTeam(int threads) : threads_(threads) {
    // A forked child inherits OpenMP's record of its workers but not the workers, and would wait for them.
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  }

  [[nodiscard]] int size() const { return threads_; }

  /// How many loops have had more than one job.
  [[nodiscard]] Index shared_loops() const { return shared_loops_; }

  /// Keeps the threads at hand while `body` runs on this one.
  void hold(const std::function<void()>& body) {
    if (held_ || threads_ == 1) return body();
    std::exception_ptr failure;
    held_ = true;
#pragma omp parallel num_threads(threads_)
    if (omp_get_thread_num() == 0) {
      keeping_failure(failure, body);
      held_ = false;
      announce();
    } else {
      serve();
    }
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(job, thread) for each job. Threads take jobs as they come free.
  template <class Work>
  void run(Index jobs, const Work& work) {
    if (jobs <= 1 || threads_ == 1) {
      for (Index job = 0; job < jobs; ++job) work(job, 0);
      return;
    }
    std::exception_ptr failure;
    std::atomic<Index> next = 0;
    share([&](int thread) {
      keeping_failure(failure, [&] {
        for (Index job = next++; job < jobs; job = next++) work(job, thread);
      });
    });
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(begin, end, thread) on pieces of [0, size) that are `grain` long, but for the last.
  template <class Work>
  void run_pieces(Index size, Index grain, const Work& work) {
    run((size + grain - 1) / grain,
        [&](Index job, int thread) { work(job * grain, std::min(size, (job + 1) * grain), thread); });
  }

 private:
  using Loop = std::function<void(int thread)>;

  /// An exception may not leave a parallel region.
  template <class Body>
  static void keeping_failure(std::exception_ptr& failure, const Body& body) {
    try {
      body();
    } catch (...) {
#pragma omp critical(lockstep_failure)
      failure = std::current_exception();
    }
  }

  /// Spins for about as long as sleeping and waking would take, and then sleeps.
  static void await_change(const std::atomic<int>& value, int old) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::microseconds(200);
    while (value == old && std::chrono::steady_clock::now() < deadline) continue;
    value.wait(old);
  }

  void announce() {
    ++announcements_;
    announcements_.notify_all();
  }

  void share(const Loop& loop) {
    ++shared_loops_;
    hold([&] {
      loop_ = &loop;
      announce();
      loop(0);
      // A thread joins before it reads the loop, so it is either counted below or finds none.
      loop_ = nullptr;
      for (int joined = joined_; joined != 0; joined = joined_) await_change(joined_, joined);
    });
  }

  void serve() {
    const StandardFloatingPoint standard;
    for (int seen = announcements_; held_; seen = announcements_) {
      if (loop_ != nullptr) {
        ++joined_;
        if (const Loop* loop = loop_) (*loop)(omp_get_thread_num());
        if (--joined_ == 0) joined_.notify_one();
      }
      await_change(announcements_, seen);
    }
  }

  int threads_;
  Index shared_loops_ = 0;
  std::atomic<bool> held_ = false;
  std::atomic<const Loop*> loop_ = nullptr;
  std::atomic<int> announcements_ = 0;
  alignas(64) std::atomic<int> joined_ = 0;
};

}  // namespace lockstep
