// The persistent kernel. Sequences are independent, so a crew of blocks takes four or eight of them from end
// to end, with its own copy of U in registers and no barrier beyond the crew. Up to 128 units, a crew is one
// block. Above 256, several warps split each sum's terms.
//
// Walkers apply the gates to the tensor cores' sums, and keep the state in float. Porters do all the work on
// addresses and global memory, which would otherwise be half of a step.
#include "cuda/gru/exchange.cuh"
#include "cuda/gru/paths.hpp"
#include "cuda/gru/weights.cuh"

namespace lockstep::ops::cuda {
namespace {

constexpr int largest_cluster = 8;

/// A warp sums `Chunks` of terms, a block has `Tiles` of units, and a lane takes `Columns` sequences.
template <template <int> class AnyWalker, int Chunks, int Splits, int Tiles, int Columns>
struct Shape {
  static constexpr int chunks = Chunks;
  static constexpr int splits = Splits;
  static constexpr int tiles = Tiles;
  static constexpr int columns = Columns;
  static constexpr int units = Tiles * tile_units;
  static constexpr int sequences = 4 * Columns;
  static constexpr bool alone = units == Chunks * Splits * chunk_units;

  /// Walkers are the first threads, and porters the last. Where latency decides they have their own warps,
  /// and while registers allow, some that only request and some that only deliver.
  static constexpr int walkers = Tiles * warp_size;
  static constexpr int porters = sequences * units / 4;
  static constexpr int own_porters = Columns > 1 ? 0 : Chunks > 2 ? 1 : 2;
  static constexpr int threads = walkers * Splits + own_porters * porters;

  /// A plane of floats is [sequence][unit], padded so that no two walkers meet in a bank.
  static constexpr int stride = units + 8 / Columns;
  static constexpr int depth = Columns == 1 ? 8 : 4;  ///< Steps of inputs: enough to hide memory's latency.
  using Walker = AnyWalker<sequences * stride / 2>;
  using Porter = typename Walker::Porter;

  /// A buffer of halves is [chunk][plane][sequence][unit of the chunk], and this many uint4 for each chunk.
  static constexpr int chunk_size = Walker::planes * sequences * 4;
  using Crew = Exchange<units / chunk_units * chunk_size, Chunks * Splits * chunk_size, alone>;

  struct Shared {
    uint4 buffers[2][Chunks * Splits * chunk_size];
    float inputs[depth][Porter::inputs][sequences][stride];
    float outputs[2][Porter::outputs][sequences][stride];
    float4 partial_sums[Splits > 1 ? 3 * (Splits - 1) * walkers : 1];
    std::uint64_t barriers[2];
  };

  /// In bytes from the first inputs.
  __device__ static unsigned inputs_at(unsigned step) { return step % depth * sizeof(Shared::inputs[0]); }
  __device__ static unsigned outputs_at(unsigned step) {
    return sizeof(Shared::inputs) + step % 2 * sizeof(Shared::outputs[0]);
  }

  /// The first of a walker's two units, in its block.
  __device__ static int walker_unit() { return warp_index() % Tiles * tile_units + lane_index() / 4 * 2; }
};

enum Duty { walking = 1, requesting = 2, delivering = 4 };

/// Takes the sequences from `first` through all their steps. A warp that does not walk has no weights.
template <class S, int Duties>
__device__ __forceinline__ void walk_sequences(const typename S::Walker::Op& op, int first,
                                               const Weights<S>* weights, typename S::Crew& crew,
                                               typename S::Shared& shared) {
  using Walker = typename S::Walker;
  constexpr bool multiplies = (Duties & walking) != 0;
  const bool walks = multiplies && (S::splits == 1 || threadIdx.x < S::walkers);
  const bool ports = S::splits == 1 || threadIdx.x >= S::threads - S::porters;
  const bool requests = (Duties & requesting) != 0 && ports;
  const bool delivers = (Duties & delivering) != 0 && ports;
  const int steps = op.layer.batch.length(first);

  const int served = threadIdx.x % S::porters / (S::units / 4);
  const int served_unit = threadIdx.x % (S::units / 4) * 4;
  typename S::Porter porter(op, ports ? first + served : op.layer.batch.count,
                            crew.rank() * S::units + served_unit);
  const SharedAddress porter_place(&shared.inputs[0][0][served][served_unit]);
  const auto request = [&](unsigned step) {
    porter.request(step, porter_place.at<float4>(S::inputs_at(step)));
    commit_copies();
  };

  const int own = lane_index() % 4 * S::columns;
  const int unit = crew.rank() * S::units + S::walker_unit();
  const int word = unit / chunk_units * 4 * S::chunk_size + own * 16 + unit % chunk_units / 2;
  Walker walkers[2] = {{op, first + own, unit}, {op, first + own + S::columns - 1, unit}};
  const SharedAddress walker_place(&shared.inputs[0][0][own][S::walker_unit()]);
  const auto pairs = [&](unsigned planes, int c) {
    return walker_place.at<UnitPair>(planes + c * S::stride * sizeof(float));
  };
  const auto prepare = [&](unsigned step) {
    for (int c = 0; c < S::columns && walks; ++c) walkers[c].prepare(pairs(S::inputs_at(step), c));
  };
  float sums[3][4] = {};
  const auto multiply = [&] {
    const uint4* halves =
        crew.receive() + (S::splits > 1 ? threadIdx.x / S::walkers * S::chunks * S::chunk_size : 0);
    for (auto& gate : sums) gate[0] = gate[1] = gate[2] = gate[3] = 0;
    if constexpr (multiplies) weights->multiply(halves, sums);
    if constexpr (S::splits > 1) join_splits<S>(sums, shared.partial_sums);
  };

  // Before each barrier, the porters see to it that the next step's inputs have come.
  if (delivers) porter.deliver_start();
  if (requests) {
#pragma unroll 1
    for (int step = 0; step < S::depth; ++step) request(step);
    await_copies<S::depth - 2>();
  }
  meet_block();
  prepare(0);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) {
#pragma unroll
    for (int c = 0; c < S::columns && walks; ++c) {
      const auto shown = walkers[c].advance(
          {{sums[0][c], sums[0][2 + c]}, {sums[1][c], sums[1][2 + c]}, {sums[2][c], sums[2][2 + c]}},
          pairs(S::outputs_at(step), c));
      for (int plane = 0; plane < Walker::planes; ++plane)
        reinterpret_cast<unsigned*>(crew.buffer())[word + (plane * S::sequences + c) * 16] = shown[plane];
    }
    crew.send();
    if (delivers) porter.deliver(step, porter_place.at<float4>(S::outputs_at(step)));
    if (requests) request(step + S::depth);
    // A crew of several blocks has no registers to spare for doing both at once.
    if constexpr (S::alone) prepare(step + 1);
    multiply();
    if constexpr (!S::alone) prepare(step + 1);
    if (requests) await_copies<S::depth - 2>();
  }
  meet_block();
}

template <class S>
__global__ void __launch_bounds__(S::threads)
    persistent_kernel(const __grid_constant__ typename S::Walker::Op op,
                      const __grid_constant__ Crews crews) {
  extern __shared__ uint4 persistent_memory[];
  auto& shared = *reinterpret_cast<typename S::Shared*>(persistent_memory);
  for (int i = threadIdx.x; i < sizeof(shared) / sizeof(uint4); i += blockDim.x) persistent_memory[i] = {};
  typename S::Crew crew(crews, shared.buffers[0], shared.barriers);

  const auto walk_all = [&]<int Duties>(const Weights<S>* weights) {
    await_previous_kernel();
    const int blocks = S::alone ? 1 : crews.blocks;
    for (int first = blockIdx.x / blocks * S::sequences; first < op.layer.batch.count;
         first += gridDim.x / blocks * S::sequences)
      walk_sequences<S, Duties>(op, first, weights, crew, shared);
  };
  if (threadIdx.x < S::walkers * S::splits) {
    // The kernel just before never writes U, and had itself waited for any that did.
    const Weights<S> weights(op.layer.ways[blockIdx.y].weights, op.layer.width,
                             crew.rank() * S::units + S::walker_unit(),
                             warp_index() / S::tiles * S::chunks * chunk_units);
    walk_all.template operator()<(S::own_porters > 0 ? walking : walking | requesting | delivering)>(
        &weights);
  } else if constexpr (S::own_porters == 1) {
    walk_all.template operator()<requesting | delivering>(nullptr);
  } else if constexpr (S::own_porters == 2) {
    threadIdx.x < S::walkers + S::porters ? walk_all.template operator()<requesting>(nullptr)
                                          : walk_all.template operator()<delivering>(nullptr);
  }
  crew.finish();
}

template <class S>
bool launch_crews(CudaBackend& backend, const typename S::Walker::Op& op) {
  const Gpu& gpu = backend.gpu();
  const Recurrence<float>& layer = op.layer;
  Crews crews{S::alone ? 1 : static_cast<int>(divide_up(layer.width, S::units)), nullptr, nullptr};
  const bool by_mail = !S::alone && (crews.blocks > largest_cluster || !gpu.overlaps_launches);
  // Blocks that wait for each other through global memory must all run at once.
  const Index at_once = gpu.multiprocessors / (crews.blocks * layer.directions);
  const Index count =
      std::min(divide_up(layer.batch.count, S::sequences), by_mail ? at_once : Index{1} << 20);
  if (count == 0 || static_cast<int>(sizeof(typename S::Shared)) > gpu.shared_bytes) return false;
  if (by_mail) {
    const Index counters = count * layer.directions * S::Crew::counter_stride;
    crews.arrivals = reinterpret_cast<unsigned*>(layer.workspace);
    crews.mail = reinterpret_cast<uint4*>(crews.arrivals + counters);
    backend.zero(crews.arrivals, counters * Index{sizeof(unsigned)});
  }
  launch(backend, persistent_kernel<S>,
         {count * crews.blocks, S::threads, layer.directions, sizeof(typename S::Shared), by_mail,
          by_mail ? 1 : crews.blocks},
         op, crews);
  return true;
}

template <template <int> class Walker, int Chunks, class Op>
bool launch_alone(CudaBackend& backend, const Op& op) {
  // Four sequences to a block make a step shorter, while there are multiprocessors to spare.
  const bool crowded =
      divide_up(op.layer.batch.count, 4) * op.layer.directions > backend.gpu().multiprocessors;
  return (crowded && launch_crews<Shape<Walker, Chunks, 1, 2 * Chunks, 2>>(backend, op)) ||
         launch_crews<Shape<Walker, Chunks, 1, 2 * Chunks, 1>>(backend, op);
}

template <template <int> class Walker, class Op>
bool launch_by_width(CudaBackend& backend, const Op& op) {
  const int width = op.layer.width;
  if (!backend.gpu().has_wide_tensor_cores) return false;
  if (width <= 32) return launch_alone<Walker, 1>(backend, op);
  if (width <= 64) return launch_alone<Walker, 2>(backend, op);
  if (width <= 128) return launch_alone<Walker, 4>(backend, op);
  if (width <= 256) return launch_crews<Shape<Walker, 8, 1, 4, 2>>(backend, op);
  if (width <= 512) return launch_crews<Shape<Walker, 8, 2, 4, 2>>(backend, op);
  return width <= 1024 && launch_crews<Shape<Walker, 8, 4, 2, 2>>(backend, op);
}

}  // namespace

bool run_in_registers(CudaBackend& backend, const RunForward<float>& op) {
  return launch_by_width<ForwardWalker>(backend, op);
}

bool run_in_registers(CudaBackend& backend, const RunBackward<float>& op) {
  return launch_by_width<BackwardWalker>(backend, op);
}

}  // namespace lockstep::ops::cuda
