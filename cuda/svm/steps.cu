// A block takes each problem's steps. A thread keeps four slots in its registers, and a step is two maxima
// over the block, each followed by the load of one row of the set's kernel. Few warps keep the barriers
// short.
#include "cuda/mma.cuh"
#include "cuda/svm/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int held = 4;
constexpr int most_threads = largest_working_set / held;
constexpr int most_warps = most_threads / warp_size;

/// Each warp's best key, and the slopes and kernel values of the thread that has it.
template <class T>
struct Contest {
  Four<std::uint32_t> keys[most_warps / 4];
  Four<T> slopes[most_warps];
  Four<T> kernels[most_warps];

  /// A barrier must follow. A key of 0 names no slot, and never wins.
  __device__ void enter(std::uint32_t key, const Four<T>& own_slopes, const Four<T>& own_kernels) {
    if (key == warp_max(key) && (key != 0 || lane_index() == 0)) {
      keys[warp_index() / 4].at[warp_index() % 4] = key;
      slopes[warp_index()] = own_slopes;
      kernels[warp_index()] = own_kernels;
    }
  }
  __device__ int winner() const {
    std::uint32_t best = 0;
    for (const Four<std::uint32_t> four : keys)
      best = greater(best, greater(greater(four.at[0], four.at[1]), greater(four.at[2], four.at[3])));
    return StepRules<T>::slot_of(best);
  }
  __device__ T slope(unsigned slot) const { return slopes[slot / (held * warp_size)].at[slot % held]; }
  __device__ T kernel(unsigned slot) const { return kernels[slot / (held * warp_size)].at[slot % held]; }
};

template <class T>
__global__ void __launch_bounds__(most_threads) steps_kernel(const __grid_constant__ TakeSteps<T> op) {
  __shared__ Multiplier multipliers[largest_working_set];
  __shared__ T diagonals[largest_working_set];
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
  Four<T> rising;
  Four<T> falling;
  Four<T> diagonal{};
#pragma unroll
  for (int k = 0; k < held; ++k) {
    Slopes slopes;
    if (own + k < size) {
      const Index v = problem.first + op.sets.members[set + own + k];
      slopes = dual.slopes(v);
      multipliers[own + k] = dual.multiplier(v);
      diagonal.at[k] = block[(own + k) * (stride + 1)] += static_cast<T>(dual.ridge(v));
    }
    diagonals[own + k] = diagonal.at[k];
    rising.at[k] = rules.held(slopes.rising);
    falling.at[k] = rules.held(slopes.falling);
  }
  if (threadIdx.x < most_warps / 4) risers.keys[threadIdx.x] = fallers.keys[threadIdx.x] = {};
  __syncthreads();
  // Slots beyond the set read others' values, or stale ones, and can neither rise nor fall.
  const T* own_columns = block + (own < size ? own : 0);
  const auto row = [&](int slot) { return *reinterpret_cast<const Four<T>*>(own_columns + slot * stride); };
  const auto owns = [&](int slot) { return static_cast<unsigned>(slot - own) < held; };

  int i = -1;
  int j = -1;
  double risen = 0;
  double fallen = 0;
  int steps = 0;
  for (;; ++steps) {
    std::uint32_t best = 0;
#pragma unroll
    for (int k = 0; k < held; ++k) best = greater(best, rules.rise_key(rising.at[k], own + k));
    risers.enter(best, rising, diagonal);
    __syncthreads();
    // Only now has every thread read the last step's multipliers.
    if (owns(i)) multipliers[i].value = risen;
    if (owns(j)) multipliers[j].value = fallen;
    if (steps == rules.most_steps()) break;
    i = risers.winner();
    const Four<T> row_i = row(i);
    const T top = risers.slope(i);
    const T top_diagonal = risers.kernel(i);

    bool unfinished = false;
    best = 0;
#pragma unroll
    for (int k = 0; k < held; ++k) {
      best = greater(
          best, rules.fall_key(top - falling.at[k], top_diagonal + diagonal.at[k], row_i.at[k], own + k));
      unfinished |= rules.is_unfinished(top - falling.at[k]);
    }
    fallers.enter(best, falling, row_i);
    if (__syncthreads_or(unfinished) == 0) break;
    j = fallers.winner();
    const Four<T> row_j = row(j);

    // While that row arrives, every thread works out the distance, and the pair's owners move them.
    const T bottom = fallers.slope(j);
    const double distance = rules.distance(multipliers[i], multipliers[j], top - bottom,
                                           top_diagonal + diagonals[j], fallers.kernel(j));
    const auto move = [&](int slot, bool rises, T slope) {
      const auto moved = rules.move(multipliers[slot], rises, distance, slope);
#pragma unroll
      for (int k = 0; k < held; ++k) {
        rising.at[k] = own + k == slot ? moved.rising : rising.at[k];
        falling.at[k] = own + k == slot ? moved.falling : falling.at[k];
      }
      return moved.value;
    };
    if (owns(i)) risen = move(i, true, top);
    if (owns(j)) fallen = move(j, false, bottom);
    const T rate = rules.rate(distance);
#pragma unroll
    for (int k = 0; k < held; ++k) {
      rising.at[k] = fma(rate, row_j.at[k] - row_i.at[k], rising.at[k]);
      falling.at[k] = fma(rate, row_j.at[k] - row_i.at[k], falling.at[k]);
    }
  }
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
