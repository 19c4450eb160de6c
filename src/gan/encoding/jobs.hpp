#pragma once

#include <atomic>
#include <exception>

#include "text/parts.hpp"

namespace lockstep::gan {

/// Calls work(job) for each job of about `cells` cells. The earliest job's error is the one thrown.
template <class Work>
void for_each_job(Index jobs, Index cells, int threads, const Work& work) {
  constexpr Index cells_for_a_thread = 1 << 14;  // a few times the cost of starting one
  const Index parts = std::max<Index>(std::min<Index>({jobs, threads, jobs * cells / cells_for_a_thread}), 1);
  std::vector<std::exception_ptr> failures(jobs);
  std::atomic<Index> next = 0;
  text::in_parts(static_cast<int>(parts), jobs, [&](int, Index, Index) {
    for (Index job = next++; job < jobs; job = next++) {
      try {
        work(job);
      } catch (...) {
        failures[job] = std::current_exception();
      }
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace lockstep::gan
