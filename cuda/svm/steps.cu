// A block takes each problem's steps. A thread keeps four slots in its registers, and a step is two maxima
// over the block, each followed by the load of one row of the set's kernel. Few warps keep the barriers
// short.
#include "cuda/cp/mma.cuh"
#include "cuda/svm/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int held = 4;
constexpr int most_threads = largest_working_set / held;

/// Each warp's best slot, and two numbers that go with it.
template <class T>
struct Contest {
  std::uint32_t keys[most_threads / warp_size];
  T first[most_threads / warp_size];
  T second[most_threads / warp_size];

  /// A barrier must follow.
  __device__ void enter(std::uint32_t key, T own_first, T own_second) {
    const std::uint32_t best = warp_max(key);
    if (key == best && (key != 0 || lane_index() == 0)) {
      keys[warp_index()] = key;
      first[warp_index()] = own_first;
      second[warp_index()] = own_second;
    }
  }
  __device__ int winner() const {
    return StepRules<T>::slot_of(warp_max(lane_index() * warp_size < blockDim.x ? keys[lane_index()] : 0));
  }
  __device__ static int warp_of(int slot) { return slot / (held * warp_size); }
};

template <class T>
__global__ void __launch_bounds__(most_threads) steps_kernel(const __grid_constant__ TakeSteps<T> op) {
  __shared__ Multiplier multipliers[largest_working_set];
  __shared__ Contest<T> risers;
  __shared__ Contest<T> fallers;
  await_previous_kernel();
  const Dual& dual = op.dual;
  Problem& problem = dual.problems[blockIdx.x];
  const int size = problem.members;
  if (size == 0) return;
  const int stride = op.sets.capacity;
  const Index set = Index{blockIdx.x} * stride;
  const int own = static_cast<int>(threadIdx.x) * held;
  const StepRules<T> rules(op, problem);
  T* block = op.blocks + set * stride;
  T slopes[held], rising[held], falling[held], diagonal[held];
#pragma unroll
  for (int k = 0; k < held; ++k) {
    Multiplier multiplier{0, 0, 0};
    slopes[k] = diagonal[k] = 0;
    if (own + k < size) {
      const Index v = problem.first + op.sets.members[set + own + k];
      multiplier = dual.multiplier(v);
      slopes[k] = static_cast<T>(dual.slope(v) - rules.centre);
      diagonal[k] = block[(own + k) * (stride + 1)] += static_cast<T>(dual.ridge(v));
    }
    multipliers[own + k] = multiplier;
    rising[k] = static_cast<T>(multiplier.rising(dual.epsilon));
    falling[k] = static_cast<T>(multiplier.falling(dual.epsilon));
  }
  // Slots beyond the set read stale but finite values, and can neither rise nor fall.
  const auto row = [&](int slot) {
    return own < size ? *reinterpret_cast<const Four<T>*>(block + slot * stride + own) : Four<T>{};
  };

  int i = -1;
  int j = -1;
  Multiplier riser{};
  Multiplier faller{};
  int steps = 0;
  for (;; ++steps) {
    std::uint32_t best = 0;
    T first = 0;
    T second = 0;
    const auto consider = [&](std::uint32_t key, T its_first, T its_second) {
      first = key > best ? its_first : first;
      second = key > best ? its_second : second;
      best = greater(best, key);
    };
#pragma unroll
    for (int k = 0; k < held; ++k)
      consider(rules.rise_key(slopes[k] + rising[k], own + k), slopes[k] + rising[k], diagonal[k]);
    risers.enter(best, first, second);
    __syncthreads();
    // Only now has every thread read the last step's multipliers.
    if (threadIdx.x == 0 && steps > 0) {
      multipliers[i].value = riser.value;
      multipliers[j].value = faller.value;
    }
    if (steps == rules.limit) break;
    i = risers.winner();
    const Four<T> row_i = row(i);
    const T top = risers.first[risers.warp_of(i)];
    const T top_diagonal = risers.second[risers.warp_of(i)];

    bool unfinished = false;
    best = 0;
#pragma unroll
    for (int k = 0; k < held; ++k) {
      const T violation = top - (slopes[k] + falling[k]);
      const T curvature = rules.curvature(top_diagonal, diagonal[k], row_i.at[k]);
      consider(rules.fall_key(violation, curvature, own + k), violation, curvature);
      unfinished |= rules.is_unfinished(violation);
    }
    fallers.enter(best, first, second);
    if (__syncthreads_or(unfinished) == 0) break;
    j = fallers.winner();
    const Four<T> row_j = row(j);

    // Every thread works out the step while it waits for that row.
    riser = multipliers[i];
    faller = multipliers[j];
    const T distance =
        rules.step(riser, faller, fallers.first[fallers.warp_of(j)], fallers.second[fallers.warp_of(j)]);
    const auto bound = [&](int slot, const Multiplier& multiplier) {
      const auto up = static_cast<T>(multiplier.rising(dual.epsilon));
      const auto down = static_cast<T>(multiplier.falling(dual.epsilon));
#pragma unroll
      for (int k = 0; k < held; ++k) {
        rising[k] = own + k == slot ? up : rising[k];
        falling[k] = own + k == slot ? down : falling[k];
      }
    };
    bound(i, riser);
    bound(j, faller);
#pragma unroll
    for (int k = 0; k < held; ++k) slopes[k] = fma(distance, row_j.at[k] - row_i.at[k], slopes[k]);
  }
  __syncthreads();
  for (int k = own; k < lesser(own + held, size); ++k) op.sets.reached[set + k] = multipliers[k].value;
  if (threadIdx.x == 0) problem.steps += steps;
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const TakeSteps<T>& op) {
  const auto threads = static_cast<int>(divide_up(op.sets.capacity, held * warp_size)) * warp_size;
  launch(backend, steps_kernel<T>, {op.dual.count, threads}, op);
}

template void execute(CudaBackend&, const TakeSteps<float>&);
template void execute(CudaBackend&, const TakeSteps<double>&);

}  // namespace lockstep::ops::cuda
