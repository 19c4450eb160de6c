// How the kernels of networks share out their work.
#pragma once

#include "cpu/backend.hpp"
#include "cpu/nn/tiles.hpp"

namespace lockstep::ops::cpu {

/// How many threads this many multiplications repay.
template <class T>
int threads_for(CpuBackend& backend, Index multiplications) {
  constexpr Index least_vectors = 200'000;
  return static_cast<int>(
      std::clamp<Index>(multiplications / (least_vectors * lanes<T>), 1, backend.threads().size()));
}

/// Calls work(job, thread) for each job, with subnormals flushed. One thread does all unless `shares`.
template <class Work>
void run_jobs(CpuBackend& backend, Index jobs, bool shares, const Work& work) {
  backend.threads().run_pieces(jobs, shares ? 1 : std::max<Index>(jobs, 1),
                               [&](Index begin, Index end, int thread) {
                                 const FlushedSubnormals flushed;
                                 for (Index job = begin; job < end; ++job)
                                   work(static_cast<int>(job), thread);
                               });
}

/// Packs weights that all threads will read. A turned matrix has a row for each column.
template <class T>
void pack_weights(CpuBackend& backend, const Panels<T>& panels, const LayerRows<T>& weights, bool turned) {
  // Copying a value takes about as long as this many multiplications.
  constexpr int copy_cost = 16;
  const int threads = threads_for<T>(backend, panels.size() * copy_cost);
  backend.threads().run_pieces(panels.columns, piece_size(panels.columns, threads, Panels<T>::width),
                               [&](Index begin, Index end, int) {
                                 const Panels<T> part = panels.part(begin, end - begin);
                                 turned ? part.pack_turned([&](int j) { return weights.row(begin + j); })
                                        : part.pack([&](int k) { return weights.row(k) + begin; });
                               });
}

}  // namespace lockstep::ops::cpu
