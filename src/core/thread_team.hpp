// Host threads, for the backends: the core library itself does not link OpenMP.
#pragma once

#include <omp.h>
#include <pthread.h>

#include <algorithm>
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

  /// Calls work(job, thread) for each job. Threads take jobs as they come free, so a busy core delays little.
  template <class Work>
  void run(Index jobs, const Work& work) const {
    if (jobs <= 1 || threads_ == 1) {
      for (Index job = 0; job < jobs; ++job) work(job, 0);
      return;
    }
    std::exception_ptr failure;
#pragma omp parallel num_threads(threads_)
    {
      const StandardFloatingPoint standard;
#pragma omp for schedule(dynamic) nowait
      for (Index job = 0; job < jobs; ++job) {
        try {
          work(job, omp_get_thread_num());
        } catch (...) {
#pragma omp critical(lockstep_failure)
          failure = std::current_exception();
        }
      }
    }
    if (failure) std::rethrow_exception(failure);
  }

  /// Calls work(begin, end, thread) on pieces of [0, size) that are `grain` long, but for the last.
  template <class Work>
  void run_pieces(Index size, Index grain, const Work& work) const {
    run((size + grain - 1) / grain,
        [&](Index job, int thread) { work(job * grain, std::min(size, (job + 1) * grain), thread); });
  }

 private:
  int threads_;
};

}  // namespace lockstep
