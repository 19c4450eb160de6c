// Host threads, for the backends: the core library itself does not link OpenMP.
#pragma once

#include <omp.h>
#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/floating_point.hpp"
#include "lockstep/api.hpp"

namespace lockstep {

class ThreadTeam {
 public:
  explicit ThreadTeam(int threads) : threads_(threads) {
    // A forked child inherits OpenMP's record of its workers but not the workers, and would wait for them.
    [[maybe_unused]] static const int registered =
        pthread_atfork([] { omp_pause_resource_all(omp_pause_soft); }, nullptr, nullptr);
  }

  [[nodiscard]] int size() const { return threads_; }

  /// Keeps the threads at hand while `body` runs on this one. A parallel region waits at both ends for every
  /// thread, even one whose core is busy elsewhere; inside one, `run` waits only for jobs that have begun.
  template <class Body>
  void hold(const Body& body) const {
    if (held_ || threads_ == 1) return body();
    std::exception_ptr failure;
    held_ = true;
#pragma omp parallel num_threads(threads_)
#pragma omp master
    keeping_failure(failure, body);
    held_ = false;
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(job, thread) for each job. Threads take jobs as they come free.
  template <class Work>
  void run(Index jobs, const Work& work) const {
    if (jobs <= 1 || threads_ == 1) {
      for (Index job = 0; job < jobs; ++job) work(job, 0);
      return;
    }
    std::exception_ptr failure;
    std::atomic<Index> next = 0;
    const auto take_jobs = [&](int thread) {
      keeping_failure(failure, [&] {
        for (Index job = next++; job < jobs; job = next++) work(job, thread);
      });
    };
    hold([&] {
      for (int thread = 1; thread < std::min<Index>(threads_, jobs); ++thread) {
#pragma omp task default(shared) firstprivate(thread)
        {
          const StandardFloatingPoint standard;
          take_jobs(thread);
        }
      }
      take_jobs(0);
#pragma omp taskwait
    });
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(begin, end, thread) on pieces of [0, size) that are `grain` long, but for the last.
  template <class Work>
  void run_pieces(Index size, Index grain, const Work& work) const {
    run((size + grain - 1) / grain,
        [&](Index job, int thread) { work(job * grain, std::min(size, (job + 1) * grain), thread); });
  }

 private:
  /// An exception may not leave an OpenMP construct.
  template <class Body>
  static void keeping_failure(std::exception_ptr& failure, const Body& body) {
    try {
      body();
    } catch (...) {
#pragma omp critical(lockstep_failure)
      failure = std::current_exception();
    }
  }

  int threads_;
  mutable bool held_ = false;
};

}  // namespace lockstep
