// Recurrences in full precision, and those that are too wide for registers. A thread takes one unit of one
// sequence. At each step it shows the others some values, and gets back their product with U or its
// transpose.
#include "cuda/generic.cuh"
#include "cuda/gru/paths.hpp"
#include "cuda/mma.cuh"
#include "cuda/nn/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

struct ExactMath {
  template <class T>
  __device__ static T fma(T a, T b, T c) {
    return ::fma(a, b, c);
  }
  template <class T>
  __device__ static T tanh(T x) {
    return ::tanh(x);
  }
  template <class T>
  __device__ static T sigmoid(T x) {
    return 1 / (1 + ::exp(-x));
  }
};

template <class T>
struct Place {
  __device__ Place(const Recurrence<T>& of, int direction, int sequence, int own, bool backward)
      : layer(of),
        way(of.ways[direction]),
        first(of.batch.first(sequence)),
        length(of.batch.length(sequence)),
        unit(own),
        column(direction * of.width + own),
        final(Index{sequence} * of.directions * of.width + column),
        from_end((direction == 1) != backward) {}

  __device__ Index token(int step) const { return first + (from_end ? length - 1 - step : step); }
  __device__ T& slot(Index token, Slot slot) const {
    return way.slots[(token * slot_count + slot) * layer.width + unit];
  }
  __device__ T& before(Index token) const { return way.before[token * layer.width + unit]; }
  __device__ Index state(Index token) const { return token * layer.directions * layer.width + column; }

  const Recurrence<T>& layer;
  const Direction<T>& way;
  int first;
  int length;
  int unit;
  int column;
  Index final;
  bool from_end;
};

template <class Op>
struct Unit;

template <class T>
struct Unit<RunForward<T>> {
  using Value = T;
  static constexpr bool backward = false;
  const RunForward<T>& op;
  Place<T> at;

  __device__ T start() const {
    if (op.finals != nullptr) op.finals[at.final] = 0;
    return 0;
  }

  __device__ Gates<T> load(int step) const {
    const Index source = op.words != nullptr ? op.words[at.token(step)] : at.token(step);
    return {at.slot(source, slot_r), at.slot(source, slot_z), at.slot(source, slot_n)};
  }

  /// `sums` are U h. Returns the next h, which is what the others need.
  __device__ T advance(int step, const Gates<T>& a, const Gates<T>& sums, T h) const {
    const T* bias = at.way.bias + at.unit;
    const Opened<T> opened = open_gates<ExactMath>(
        a, {sums.r + bias[0], sums.z + bias[at.layer.width], sums.n + bias[2 * at.layer.width]});
    const Index token = at.token(step);
    if (at.way.before != nullptr) {
      at.slot(token, slot_n) = opened.gates.n;
      at.slot(token, slot_r) = opened.gates.r;
      at.slot(token, slot_z) = opened.gates.z;
      at.slot(token, slot_c) = opened.c_n;
      at.before(token) = h;
    }
    h = next_state<ExactMath>(opened.gates, h);
    if (op.states != nullptr) op.states[at.state(token)] = h;
    if (op.finals != nullptr && step == at.length - 1) op.finals[at.final] = h;
    return h;
  }
};

template <class T>
struct Unit<RunBackward<T>> {
  using Value = T;
  static constexpr bool backward = true;
  const RunBackward<T>& op;
  Place<T> at;

  struct Saved {
    Opened<T> opened;
    T before;
    T given;
  };

  __device__ T start() const { return op.final_slopes != nullptr ? op.final_slopes[at.final] : 0; }

  __device__ Saved load(int step) const {
    const Index token = at.token(step);
    return {
        {{at.slot(token, slot_r), at.slot(token, slot_z), at.slot(token, slot_n)}, at.slot(token, slot_c)},
        at.before(token),
        op.state_slopes != nullptr ? op.state_slopes[at.state(token)] : 0};
  }

  /// `carried` is dL/dh from the later steps. Writes dL/dc to `shown`, and returns what bypasses U.
  __device__ T advance(int step, const Saved& saved, T carried, T* shown) const {
    const T e = carried + saved.given;
    const GateSlopes<T> slopes = gate_slopes<T>(saved.opened, saved.before, 1).times(e);
    const Index token = at.token(step);
    at.slot(token, slot_n) = slopes.a.n;
    shown[0] = at.slot(token, slot_r) = slopes.a.r;
    shown[at.layer.width] = at.slot(token, slot_z) = slopes.a.z;
    shown[2 * at.layer.width] = at.slot(token, slot_c) = slopes.c_n;
    return e * saved.opened.gates.z;
  }
};

/// The terms that fit a thread's registers.
template <class T>
constexpr int resident_width = 512 / sizeof(T);

/// A block takes a sequence. It has a thread for each gate of each unit, which holds that line of U or its
/// transpose.
template <class Op, class T = typename Unit<Op>::Value>
__global__ void __launch_bounds__(3 * resident_width<T>) resident_kernel(const __grid_constant__ Op op) {
  constexpr bool backward = Unit<Op>::backward;
  __shared__ alignas(16) T shown[3 * resident_width<T>];
  __shared__ T sums[3 * resident_width<T>];
  const int width = op.layer.width;
  const int gate = threadIdx.x / width;
  const int own = threadIdx.x % width;
  await_previous_kernel();
  const T* u = op.layer.ways[blockIdx.y].weights + gate * width * width;
  T line[resident_width<T>];
#pragma unroll
  for (int k = 0; k < resident_width<T>; ++k)
    line[k] = k < width ? u[backward ? k * width + own : own * width + k] : 0;
  shown[threadIdx.x] = 0;
  const auto* terms = reinterpret_cast<const Four<T>*>(shown + (backward ? gate * width : 0));

  const Unit<Op> unit{op, Place<T>(op.layer, blockIdx.y, blockIdx.x, own, backward)};
  T kept = gate == 0 ? unit.start() : 0;
  for (int step = 0; step < unit.at.length; ++step) {
    decltype(unit.load(0)) inputs{};
    if (gate == 0) inputs = unit.load(step);
    __syncthreads();
    T parts[4] = {};
#pragma unroll
    for (int k = 0; k < resident_width<T>; k += width_step) {
      if (k >= width) break;
      const Four<T> fours[2] = {terms[k / 4], terms[k / 4 + 1]};
      for (int j = 0; j < width_step; ++j)
        parts[j % 4] = fma(line[k + j], fours[j / 4].at[j % 4], parts[j % 4]);
    }
    sums[threadIdx.x] = (parts[0] + parts[1]) + (parts[2] + parts[3]);
    __syncthreads();
    if (gate != 0) continue;
    const Gates<T> found{sums[own], sums[width + own], sums[2 * width + own]};
    if constexpr (backward) {
      kept = unit.advance(step, inputs, (kept + found.r) + (found.z + found.n), shown + own);
    } else {
      shown[own] = kept = unit.advance(step, inputs, found, kept);
    }
  }
}

/// Step -1 starts the sequences.
template <class Op>
struct TakeStep {
  using T = typename Unit<Op>::Value;
  Op op;
  int step;
  T* kept;   ///< [direction][sequence][width]: h, or dL/dh.
  T* gates;  ///< [piece][direction][sequence][gate][width]: the pieces of U h; or dL/dc.
  int pieces;

  [[nodiscard]] __host__ __device__ Index size() const {
    return Index{op.layer.directions} * op.layer.batch.count * op.layer.width;
  }

  __device__ void operator()(Index i) const {
    const int width = op.layer.width;
    const auto row = static_cast<int>(i / width);
    const auto own = static_cast<int>(i - Index{row} * width);
    const Unit<Op> unit{op, Place<T>(op.layer, row / op.layer.batch.count, row % op.layer.batch.count, own,
                                     Unit<Op>::backward)};
    T* three = gates + Index{row} * 3 * width + own;
    if (step < 0) {
      kept[i] = unit.start();
      for (int piece = 0; piece < pieces; ++piece, three += 3 * size())
        three[0] = three[width] = three[2 * width] = 0;
    } else if (step < unit.at.length) {
      if constexpr (Unit<Op>::backward) {
        kept[i] = unit.advance(step, unit.load(step), kept[i], three);
      } else {
        Gates<T> sums{};
        for (int piece = 0; piece < pieces; ++piece, three += 3 * size())
          sums = {sums.r + three[0], sums.z + three[width], sums.n + three[2 * width]};
        kept[i] = unit.advance(step, unit.load(step), sums, kept[i]);
      }
    }
  }
};

}  // namespace

template <class Op>
bool run_exactly_in_a_block(CudaBackend& backend, const Op& op) {
  if (op.layer.width > resident_width<typename Unit<Op>::Value>) return false;
  launch(backend, resident_kernel<Op>, {op.layer.batch.count, 3 * op.layer.width, op.layer.directions}, op);
  return true;
}

template <class Op>
void run_by_steps(CudaBackend& backend, const Op& op) {
  using T = typename Unit<Op>::Value;
  constexpr bool backward = Unit<Op>::backward;
  const Recurrence<T>& layer = op.layer;
  const int width = layer.width;
  const int rows = layer.batch.count;
  const Index size = Index{rows} * width;
  // Forward sums are cut in a way that the batch has no part in, so that it has none in their bits.
  const int pieces = backward ? 1 : 4 / layer.directions;
  TakeStep<Op> step{op, -1, layer.workspace, layer.workspace + 2 * size, pieces};
  MultiplyLayers<T> products{backward ? Flow::backward : Flow::forward, layer.exact,
                             backward ? layer.workspace + 8 * size : nullptr};
  for (int way = 0; way < layer.directions; ++way) {
    T* kept = step.kept + way * size;
    T* gates = step.gates + way * 3 * size;
    const LayerRows<T> u{layer.ways[way].weights, width};
    if (backward) products.add({{gates, 3 * width}, u, kept, width, rows, width, 3 * width, nullptr, true});
    for (int piece = 0; !backward && piece < pieces; ++piece) {
      const int first = padded_width(width * piece / pieces);
      products.add({{kept + first, width},
                    {u.data + first, width},
                    gates + piece * 3 * step.size(),
                    3 * width,
                    rows,
                    3 * width,
                    padded_width(width * (piece + 1) / pieces) - first});
    }
  }
  for (; step.step < layer.batch.longest; ++step.step) {
    if (step.step > 0) execute(backend, products);
    launch(backend, map_kernel<TakeStep<Op>>,
           {blocks_for(backend, step.size(), generic_threads, 32), generic_threads}, step);
  }
}

template bool run_exactly_in_a_block(CudaBackend&, const RunForward<float>&);
template bool run_exactly_in_a_block(CudaBackend&, const RunForward<double>&);
template bool run_exactly_in_a_block(CudaBackend&, const RunBackward<float>&);
template bool run_exactly_in_a_block(CudaBackend&, const RunBackward<double>&);
template void run_by_steps(CudaBackend&, const RunForward<float>&);
template void run_by_steps(CudaBackend&, const RunForward<double>&);
template void run_by_steps(CudaBackend&, const RunBackward<float>&);
template void run_by_steps(CudaBackend&, const RunBackward<double>&);

}  // namespace lockstep::ops::cuda
