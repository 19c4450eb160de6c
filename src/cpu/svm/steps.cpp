// A thread takes each problem's steps. A step is two loops over the set, which the compiler vectorises.
#include "cpu/svm/kernels.hpp"

namespace lockstep::ops::cpu {
namespace {

template <class T>
void take_steps(const TakeSteps<T>& op, int index) {
  const Dual& dual = op.dual;
  Problem& problem = dual.problems[index];
  const int size = problem.members;
  if (size == 0) return;
  const Index stride = op.sets.capacity;
  const StepRules<T> rules(op, problem);
  T* block = op.blocks + index * stride * stride;
  Multiplier multipliers[largest_working_set];
  alignas(64) T slopes[largest_working_set];
  alignas(64) T rising[largest_working_set];
  alignas(64) T falling[largest_working_set];
  alignas(64) T diagonal[largest_working_set];
  const auto bound = [&](int k) {
    rising[k] = static_cast<T>(multipliers[k].rising(dual.epsilon));
    falling[k] = static_cast<T>(multipliers[k].falling(dual.epsilon));
  };
  std::uint32_t best_riser = 0;
  for (int k = 0; k < size; ++k) {
    const Index v = problem.first + op.sets.members[index * stride + k];
    multipliers[k] = dual.multiplier(v);
    slopes[k] = static_cast<T>(dual.slope(v) - rules.centre);
    diagonal[k] = block[k * stride + k] += static_cast<T>(dual.ridge(v));
    bound(k);
    best_riser = greater(best_riser, rules.rise_key(slopes[k] + rising[k], k));
  }
  int steps = 0;
  for (; steps < rules.limit; ++steps) {
    const int i = rules.slot_of(best_riser);
    const T* row_i = block + i * stride;
    const T top = slopes[i] + rising[i];
    const auto violation = [&](int k) { return top - (slopes[k] + falling[k]); };
    const auto curvature = [&](int k) { return rules.curvature(diagonal[i], diagonal[k], row_i[k]); };
    std::uint32_t best_faller = 0;
    int unfinished = 0;
    for (int k = 0; k < size; ++k) {
      best_faller = greater(best_faller, rules.fall_key(violation(k), curvature(k), k));
      unfinished += rules.is_unfinished(violation(k)) ? 1 : 0;
    }
    if (unfinished == 0) break;
    const int j = rules.slot_of(best_faller);
    const T* row_j = block + j * stride;
    const T distance = rules.step(multipliers[i], multipliers[j], violation(j), curvature(j));
    bound(i);
    bound(j);
    best_riser = 0;
    for (int k = 0; k < size; ++k) {
      slopes[k] -= distance * (row_i[k] - row_j[k]);
      best_riser = greater(best_riser, rules.rise_key(slopes[k] + rising[k], k));
    }
  }
  for (int k = 0; k < size; ++k) op.sets.reached[index * stride + k] = multipliers[k].value;
  problem.steps += steps;
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const TakeSteps<T>& op) {
  backend.threads().run(op.dual.count, [&](Index index, int) { take_steps(op, static_cast<int>(index)); });
}

template void execute(CpuBackend&, const TakeSteps<float>&);
template void execute(CpuBackend&, const TakeSteps<double>&);

}  // namespace lockstep::ops::cpu
