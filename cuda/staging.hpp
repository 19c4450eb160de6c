#pragma once

#include <vector>

#include "core/backend.hpp"
#include "core/thread_team.hpp"
#include "cuda/handles.hpp"

namespace lockstep::ops::cuda {

/// Uploads through pinned buffers that several threads fill. One thread copying pageable memory reaches
/// a sixth of the bus's speed, and pinning the caller's own pages would cost more than the copy.
class Staging {
 public:
  Staging(int device, int threads);

  void upload(cudaStream_t stream, void* memory, Index items, Index item_bytes, const Producer& produce);

 private:
  /// A thread fills one buffer while its other is in flight.
  struct Lane {
    std::array<Event, 2> sent;
    int next = 0;
  };

  int device_;
  ThreadTeam threads_;
  PinnedMemory buffers_;
  std::vector<Lane> lanes_;
};

}  // namespace lockstep::ops::cuda
