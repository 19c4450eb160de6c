// How the GPU runs the operations that are written once (ops/kinds.hpp).
#pragma once

#include <cooperative_groups.h>

#include "cuda/launch.cuh"
#include "ops/kinds.hpp"

namespace lockstep::ops::cuda {

inline constexpr int generic_threads = 256;

template <class Op>
__global__ void __launch_bounds__(generic_threads) map_kernel(const __grid_constant__ Op op) {
  await_previous_kernel();
  const Index size = op.size();
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += Index{gridDim.x} * blockDim.x)
    op(i);
}

template <Map Op>
void execute(CudaBackend& backend, const Op& op) {
  launch(backend, map_kernel<Op>, {blocks_for(backend, op.size(), generic_threads, 32), generic_threads}, op);
}

/// Merges term(i) over this block's share of [0, size). Thread 0 gets the result.
template <class Value, class Term>
__device__ Value merge_terms(Index size, const Term& term) {
  __shared__ alignas(Value) std::byte storage[generic_threads / warp_size * sizeof(Value)];
  auto* warps = reinterpret_cast<Value*>(storage);
  Value value{};
  for (Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += Index{gridDim.x} * blockDim.x)
    value.merge(term(i));
  const auto merged = [](Value a, const Value& b) { return a.merge(b), a; };
  value = warp_reduce(value, merged);
  if (lane_index() == 0) warps[warp_index()] = value;
  __syncthreads();
  if (warp_index() != 0) return value;
  return warp_reduce(lane_index() < generic_threads / warp_size ? warps[lane_index()] : Value{}, merged);
}

template <class Op>
__global__ void __launch_bounds__(generic_threads)
    reduce_kernel(const __grid_constant__ Op op, typename Op::Value* parts) {
  await_previous_kernel();
  const auto part = merge_terms<typename Op::Value>(op.size(), [&](Index i) { return op.term(i); });
  if (threadIdx.x == 0) parts[blockIdx.x] = part;
}

template <class Op>
__global__ void __launch_bounds__(generic_threads)
    finish_kernel(const __grid_constant__ Op op, typename Op::Value* parts, Index count) {
  await_previous_kernel();
  const auto total = merge_terms<typename Op::Value>(count, [&](Index i) { return parts[i]; });
  if (threadIdx.x == 0) op.finish(total);
}

template <Reduce Op>
void execute(CudaBackend& backend, const Op& op) {
  auto* parts = static_cast<typename Op::Value*>(backend.scratch());
  const Index blocks = std::min<Index>(blocks_for(backend, op.size(), generic_threads, 4),
                                       CudaBackend::scratch_bytes / sizeof(*parts));
  launch(backend, reduce_kernel<Op>, {blocks, generic_threads}, op, parts);
  launch(backend, finish_kernel<Op>, {1, generic_threads}, op, parts, blocks);
}

inline constexpr int widest_team = 512;

/// A block of whole warps.
class BlockTeam {
 public:
  static constexpr int independent_sums = 1;

  __device__ BlockTeam(std::uint64_t* per_warp, bool has_scratch)
      : per_warp_(per_warp), has_scratch_(has_scratch) {}

  __device__ bool has_scratch() const { return has_scratch_; }
  __device__ static double* scratch() {
    extern __shared__ double2 team_scratch[];
    return reinterpret_cast<double*>(team_scratch);
  }

  template <class F>
  __device__ void once(const F& f) const {
    for_each(1, [&](int) { f(); });
  }

  template <class F>
  __device__ void for_each(int n, const F& f) const {
    __syncthreads();
    for (int i = threadIdx.x; i < n; i += blockDim.x) f(i);
    __syncthreads();
  }

  template <class F>
  __device__ void for_each(int n, int m, const F& f) const {
    // A float quotient is exact at these sizes, and costs a fifth of an integer one.
    const float reciprocal = __frcp_rn(static_cast<float>(m));
    for_each(n * m, [&](int item) {
      const int i = static_cast<int>((static_cast<float>(item) + 0.5F) * reciprocal);
      f(i, item - i * m);
    });
  }

  template <class F>
  __device__ double sum(int n, const F& f) const {
    double total = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) total += f(i);
    return warp_sum(std::bit_cast<double>(exchange(std::bit_cast<std::uint64_t>(warp_sum(total)))));
  }

  template <class Test>
  __device__ int count(int n, const Test& test) const {
    int passed = 0;
    for (int i = threadIdx.x; i - static_cast<int>(threadIdx.x) < n; i += blockDim.x)
      passed += __syncthreads_count(i < n && test(i));
    return passed;
  }

  template <class F>
  __device__ std::uint64_t max(int n, const F& f) const {
    std::uint64_t largest = 0;
    for (int i = threadIdx.x; i < n; i += blockDim.x) largest = greater<std::uint64_t>(largest, f(i));
    largest = warp_max(largest);
    return blockDim.x == warp_size ? largest : warp_max(exchange(largest));
  }

  /// Found bit by bit. Each warp holds all of a few keys in its registers, and so needs no barrier.
  template <class F>
  __device__ std::uint32_t kth_largest(int n, int k, int bits, const F& f) const {
    const auto search = [&](const auto& count_from) {
      std::uint32_t found = 0;
      for (std::uint32_t bit = 1U << (bits - 1); bit != 0; bit /= 2)
        found |= count_from(found | bit) >= k ? bit : 0;
      return found;
    };
    const auto in_registers = [&]<int Held>() {
      std::uint32_t keys[Held];
      for (int j = 0; j < Held; ++j)
        keys[j] = j * warp_size + lane_index() < n ? f(j * warp_size + lane_index()) : 0;
      return search([&](std::uint32_t trial) {
        int own = 0;
        for (const std::uint32_t key : keys) own += key >= trial;
        return warp_sum(own);
      });
    };
    if (n <= 2 * warp_size) return in_registers.template operator()<2>();
    if (n <= 16 * warp_size) return in_registers.template operator()<16>();
    return search([&](std::uint32_t trial) { return count(n, [&](int i) { return f(i) >= trial; }); });
  }

  template <class Test, class F>
  __device__ int enumerate(int n, const Test& test, const F& f) const {
    int passed = 0;
    for (int i = threadIdx.x; i - static_cast<int>(threadIdx.x) < n; i += blockDim.x) {
      const bool passes = i < n && test(i);
      const unsigned ballot = __ballot_sync(whole_warp, passes);
      const auto in_warp = static_cast<int>(exchange(__popc(ballot)));
      const int rank = passed + warp_sum(lane_index() < warp_index() ? in_warp : 0) + lanes_before(ballot);
      passed += warp_sum(in_warp);
      if (passes) f(i, rank);
    }
    __syncthreads();
    return passed;
  }

 private:
  /// Lane w of every warp gets warp w's value, or 0.
  __device__ std::uint64_t exchange(std::uint64_t value) const {
    __syncthreads();
    if (lane_index() == 0) per_warp_[warp_index()] = value;
    __syncthreads();
    return lane_index() * warp_size < blockDim.x ? per_warp_[lane_index()] : 0;
  }

  std::uint64_t* per_warp_;
  bool has_scratch_;
};

template <class Op>
__global__ void __launch_bounds__(widest_team) team_kernel(const __grid_constant__ Op op, bool has_scratch) {
  __shared__ std::uint64_t per_warp[warp_size];
  await_previous_kernel();
  BlockTeam team(per_warp, has_scratch);
  op(team, static_cast<int>(blockIdx.x));
}

template <TeamWork Op>
void execute(CudaBackend& backend, const Op& op) {
  const int threads =
      std::clamp((op.width() + warp_size - 1) / warp_size * warp_size, warp_size, widest_team);
  const Index bytes = scratch_size_of(op) * Index{sizeof(double)};
  const bool fits = bytes + warp_size * Index{sizeof(std::uint64_t)} <= backend.gpu().shared_bytes;
  launch(backend, team_kernel<Op>, {op.teams(), threads, 1, fits ? static_cast<int>(bytes) : 0}, op, fits);
}

template <class Op>
__global__ void __launch_bounds__(generic_threads, 2) staged_kernel(const __grid_constant__ Op op) {
  __shared__ std::uint64_t per_warp[warp_size];
  BlockTeam team(per_warp, true);
  for (int stage = 0; stage < op.stages(); ++stage) {
    if (stage > 0) cooperative_groups::this_grid().sync();
    for (Index i = blockIdx.x; i < op.teams(); i += gridDim.x) op(team, static_cast<int>(i), stage);
  }
}

template <StagedWork Op>
void execute(CudaBackend& backend, const Op& op) {
  const int threads = static_cast<int>(divide_up(op.width(), warp_size)) * warp_size;
  const auto bytes = static_cast<int>(scratch_size_of(op) * sizeof(double));
  int resident = 0;
  check(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, staged_kernel<Op>, threads, bytes),
        "preparing a kernel");
  launch(backend, staged_kernel<Op>, {blocks_for(backend, op.teams(), 1, resident), threads, 1, bytes, true},
         op);
}

}  // namespace lockstep::ops::cuda
