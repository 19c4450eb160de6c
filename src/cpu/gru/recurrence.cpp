#include "cpu/gru/kernels.hpp"
#include "cpu/gru/slices.hpp"
#include "cpu/gru/units.hpp"

namespace lockstep::ops::cpu {
namespace {

/// Where a token's values lie. Those that the pass does without are null.
template <class T, class Outer>
struct Token {
  T* slots;
  T* before;
  Outer* outer;  ///< Its state, or the slope of that, in the layer's output.
};

template <class T, class Outer>
Token<T, Outer> token_at(const Recurrence<T>& layer, int direction, Index token, Index slots_row,
                         Outer* outer) {
  const Direction<T>& way = layer.ways[direction];
  return {way.slots + slots_row * slot_count * layer.width,
          way.before != nullptr ? way.before + token * layer.width : nullptr,
          outer != nullptr ? outer + (token * layer.directions + direction) * layer.width : nullptr};
}

/// Fetches what the gates will touch of some units. A batch's tokens outgrow every cache.
template <class T, class Outer>
HWY_INLINE void fetch_units(const Token<T, Outer>& token, int first, int count) {
  fetch(token.slots + slot_count * first, slot_count * count);
  if (token.before != nullptr) fetch(token.before + first, count);
  if (token.outer != nullptr) fetch(token.outer + first, count);
}

/// `c` is U h without its bias. `real` is 1 for each unit that is not padding, where `c` holds other gates.
template <class T>
HWY_NOINLINE HWY_FLATTEN void step_forward(const Token<T, T> token, int hidden, int width, const T* bias,
                                           const T* real, const T* c, T* state) {
  for_each_units<T, 4>(width, [&]<class V>(int unit) {
    const auto slot = [&](Slot which) { return token.slots + which * width + unit; };
    const auto gate = [&](int g) {
      return V::fma(V::load(c + g * hidden + unit), V::load(real + unit), V::load(bias + g * width + unit));
    };
    const Opened<V> step = open_gates<V, V>(
        {V::load(slot(slot_r)), V::load(slot(slot_z)), V::load(slot(slot_n))}, {gate(0), gate(1), gate(2)});
    const V before = V::load(state + unit);
    const V after = next_state<V>(step.gates, before);
    after.store(state + unit);
    if (token.outer != nullptr) after.store(token.outer + unit);
    if (token.before == nullptr) return;
    before.store(token.before + unit);
    step.gates.n.store(slot(slot_n));
    step.gates.r.store(slot(slot_r));
    step.gates.z.store(slot(slot_z));
    step.c_n.store(slot(slot_c));
  });
}

/// Turns `slope` from dL/dh' into its direct part of dL/dh, and writes dL/dc to `c` as well as to the slots.
/// There a gate's padding falls on the next gate's first units, which are written later.
template <class T>
HWY_NOINLINE HWY_FLATTEN void step_backward(const Token<T, const T> token, int hidden, int width, T* c,
                                            T* slope) {
  for_each_units<T, 1>(width, [&]<class V>(int unit) {
    const auto slot = [&](Slot which) { return token.slots + which * width + unit; };
    const Opened<V> step{{V::load(slot(slot_r)), V::load(slot(slot_z)), V::load(slot(slot_n))},
                         V::load(slot(slot_c))};
    V e = V::load(slope + unit);
    if (token.outer != nullptr) e = e + V::load(token.outer + unit);
    const GateSlopes<V> slopes = gate_slopes(step, V::load(token.before + unit), V::all(1)).times(e);
    (e * step.gates.z).store(slope + unit);
    slopes.a.n.store(slot(slot_n));
    slopes.a.r.store(slot(slot_r));
    slopes.a.z.store(slot(slot_z));
    slopes.c_n.store(slot(slot_c));
    slopes.a.r.store(c + unit);
    slopes.a.z.store(c + hidden + unit);
    slopes.c_n.store(c + 2 * hidden + unit);
  });
}

template <class T>
Index final_at(const Recurrence<T>& layer, const Slice& slice, int i) {
  return (Index{slice.sequence(i)} * layer.directions + slice.direction()) * layer.width;
}

template <class T>
void run_forward(const RunForward<T>& op, const T* real, const Slice& slice, const StepWeights<T>& weights,
                 const SliceMemory<T>& memory) {
  const Recurrence<T>& layer = op.layer;
  const T* bias = layer.ways[slice.direction()].bias;
  std::array<Token<T, T>, Slice::most> tokens;
  const auto row_of = [&](int i) { return ProductRow<T>{memory.state(i), memory.gates(i)}; };
  const auto fetch_tokens = [&](int first, auto rows, int column, int columns) {
    for (const auto& token : std::span(&tokens[first], rows.size()))
      fetch_units(token, column / 3, columns / 3);
  };
  for (int time = 0; time < slice.longest(); ++time) {
    const int running = slice.running(time);
    for (int i = 0; i < running; ++i) {
      const Index token = slice.token(i, time);
      tokens[i] =
          token_at(layer, slice.direction(), token, op.words != nullptr ? op.words[token] : token, op.states);
    }
    // c = U h, which is 0 at first
    if (time > 0) weights.apply(running, row_of, fetch_tokens);
    for (int i = 0; i < running; ++i)
      step_forward(tokens[i], layer.hidden, layer.width, bias, real, memory.gates(i), memory.state(i));
  }
  for (int i = 0; op.finals != nullptr && i < slice.size(); ++i)
    std::copy_n(memory.state(i), layer.width, op.finals + final_at(layer, slice, i));
}

template <class T>
void run_backward(const RunBackward<T>& op, const Slice& slice, const StepWeights<T>& weights,
                  const SliceMemory<T>& memory) {
  const Recurrence<T>& layer = op.layer;
  std::array<Token<T, const T>, Slice::most> tokens;
  const auto row_of = [&](int i) { return ProductRow<T>{memory.gates(i), memory.state(i), memory.state(i)}; };
  const auto fetch_tokens = [&](int first, auto rows, int column, int columns) {
    for (const auto& token : std::span(&tokens[first], rows.size())) fetch_units(token, column, columns);
  };
  for (int i = 0; op.final_slopes != nullptr && i < slice.size(); ++i)
    std::copy_n(op.final_slopes + final_at(layer, slice, i), layer.width, memory.state(i));
  for (int time = slice.longest() - 1; time >= 0; --time) {
    const int running = slice.running(time);
    for (int i = 0; i < running; ++i) {
      const Index token = slice.token(i, time);
      tokens[i] = token_at(layer, slice.direction(), token, token, op.state_slopes);
    }
    // dL/dh += U' dL/dc, of the step after this one
    weights.apply(slice.running(time + 1), row_of, fetch_tokens);
    for (int i = 0; i < running; ++i)
      step_backward(tokens[i], layer.hidden, layer.width, memory.gates(i), memory.state(i));
  }
}

}  // namespace

template <class T>
void execute(CpuBackend& backend, const RunForward<T>& op) {
  std::vector<T> real(op.layer.width);
  std::fill_n(real.begin(), op.layer.hidden, T{1});
  run_slices(backend, op.layer, Flow::forward,
             [&](const auto&... job) { run_forward(op, real.data(), job...); });
}

template <class T>
void execute(CpuBackend& backend, const RunBackward<T>& op) {
  run_slices(backend, op.layer, Flow::backward, [&](const auto&... job) { run_backward(op, job...); });
}

template void execute(CpuBackend&, const RunForward<float>&);
template void execute(CpuBackend&, const RunForward<double>&);
template void execute(CpuBackend&, const RunBackward<float>&);
template void execute(CpuBackend&, const RunBackward<double>&);

}  // namespace lockstep::ops::cpu
