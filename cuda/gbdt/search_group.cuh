#pragma once

#include "cuda/launch.cuh"
#include "ops/gbdt/split_gain.hpp"

namespace lockstep::ops::cuda {

/// The threads that search one feature: a warp, or a block of `Warps` warps.
template <int Warps>
class SearchGroup {
 public:
  static constexpr int size = Warps * warp_size;

  __device__ static int rank() { return threadIdx.x % size; }
  __device__ static int warp() { return rank() / warp_size; }
  __device__ static void sync() { Warps == 1 ? __syncwarp() : __syncthreads(); }

  /// Calls take(w, value) for each warp w in turn, with the value of that warp's last lane. A block's alone.
  template <class T, class Take>
  __device__ static void for_each_warp(const T& value, const Take& take) {
    __shared__ alignas(T) std::byte storage[Warps * sizeof(T)];
    auto* values = reinterpret_cast<T*>(storage);
    __syncthreads();
    if (lane_index() == warp_size - 1) values[warp()] = value;
    __syncthreads();
    for (int w = 0; w < Warps; ++w) take(w, values[w]);
  }

  template <class T>
  __device__ static T sum(const T& value) {
    if constexpr (Warps == 1) return warp_sum(value);
    T total{};
    for_each_warp(warp_sum(value), [&](int, const T& part) { total = total + part; });
    return total;
  }

  /// Over the threads before this one.
  __device__ static Sums sum_before(const Sums& value) {
    const Sums through = warp_running_sum(value);
    Sums before = through - value;
    if constexpr (Warps > 1) {
      for_each_warp(through, [&](int w, const Sums& part) { before = w < warp() ? before + part : before; });
    }
    return before;
  }

  __device__ static Threshold best(const Threshold& own) {
    // Scores are not negative, so their bits sort as they do.
    const auto score = std::bit_cast<double>(warp_max(std::bit_cast<std::uint64_t>(own.score)));
    Threshold winner{
        score, static_cast<int>(~warp_max(own.score == score ? ~static_cast<std::uint32_t>(own.order) : 0))};
    if constexpr (Warps > 1) {
      for_each_warp(Threshold{winner},
                    [&](int, const Threshold& other) { winner = other.beats(winner) ? other : winner; });
    }
    return winner;
  }
};

}  // namespace lockstep::ops::cuda
