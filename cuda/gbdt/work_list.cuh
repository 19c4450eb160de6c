#pragma once

#include "cuda/launch.cuh"

namespace lockstep::ops::cuda {

/// Items of uneven weight, laid end to end. Every block builds the same list in its shared memory from what
/// an earlier kernel wrote, and takes its own stretch. So a fixed grid balances work that the host never
/// sees.
template <int Threads, int Capacity>
class WorkList {
 public:
  /// The whole block calls this.
  template <class Weight>
  __device__ void build(int items, const Weight& weight) {
    Index total = 0;
    for (int i = threadIdx.x; i - static_cast<int>(threadIdx.x) < items; i += Threads) {
      const bool warp_has_items = i - lane_index() < items;
      const Index in_warp = warp_has_items ? warp_running_sum<Index>(i < items ? weight(i) : 0) : 0;
      if (lane_index() == warp_size - 1) warp_totals_[warp_index()] = in_warp;
      __syncthreads();
      if (warp_has_items) {
        const Index through_warp =
            warp_running_sum(lane_index() < Threads / warp_size ? warp_totals_[lane_index()] : 0);
        const Index before_warp = shuffle(through_warp, warp_index()) - warp_totals_[warp_index()];
        if (i < items) ends_[i] = total + before_warp + in_warp;
        total += shuffle(through_warp, warp_size - 1);
      }
      __syncthreads();
    }
  }

  /// begin(items) is the total weight.
  __device__ Index begin(int item) const { return item > 0 ? ends_[item - 1] : 0; }

  __device__ int item_at(int items, Index position) const {
    return first_where(0, items, [&](int i) { return ends_[i] > position; });
  }

 private:
  Index ends_[Capacity];
  Index warp_totals_[Threads / warp_size];
};

}  // namespace lockstep::ops::cuda
