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
  alignas(64) T rising[largest_working_set];
  alignas(64) T falling[largest_working_set];
  alignas(64) T diagonal[largest_working_set];
  std::uint32_t best_riser = 0;
  for (int k = 0; k < size; ++k) {
    const Index v = problem.first + op.sets.members[index * stride + k];
    multipliers[k] = dual.multiplier(v);
    rising[k] = rules.held(dual.slopes(v).rising);
    falling[k] = rules.held(dual.slopes(v).falling);
    diagonal[k] = block[k * stride + k] += static_cast<T>(dual.ridge(v));
    best_riser = greater(best_riser, rules.rise_key(rising[k], k));
  }
  int steps = 0;
  for (; steps < rules.most_steps(); ++steps) {
    const int i = rules.slot_of(best_riser);
    const T* row_i = block + i * stride;
    const T top = rising[i];
    std::uint32_t best_faller = 0;
    int unfinished = 0;
    for (int k = 0; k < size; ++k) {
      best_faller =
          greater(best_faller, rules.fall_key(top - falling[k], diagonal[i] + diagonal[k], row_i[k], k));
      unfinished += rules.is_unfinished(top - falling[k]) ? 1 : 0;
    }
    if (unfinished == 0) break;
    const int j = rules.slot_of(best_faller);
    const T* row_j = block + j * stride;
    const double distance =
        rules.distance(multipliers[i], multipliers[j], top - falling[j], diagonal[i] + diagonal[j], row_i[j]);
    for (const int k : {i, j}) {
      const auto moved = rules.move(multipliers[k], k == i, distance, k == i ? top : falling[j]);
      multipliers[k].value = moved.value;
      rising[k] = moved.rising;
      falling[k] = moved.falling;
    }
    const T rate = rules.rate(distance);
    best_riser = 0;
    for (int k = 0; k < size; ++k) {
      const T loss = rate * (row_i[k] - row_j[k]);
      rising[k] -= loss;
      falling[k] -= loss;
      best_riser = greater(best_riser, rules.rise_key(rising[k], k));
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
