// The sparse MTTKRP. A warp takes a segment. `team` neighbouring lanes share an entry's columns, so that a
// factor's row is one load, and the teams take different entries and meet at the end, in a fixed order.
#include "cuda/cp/columns.cuh"
#include "cuda/kernels.hpp"
#include "ops/cp/sparse.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int threads = 256;
constexpr int in_flight = 4;

/// Order is 0 where it is not known at compile time. blockIdx.y is the group of columns.
template <class T, int Count, int Order>
__global__ void __launch_bounds__(threads)
    segments_kernel(const __grid_constant__ MultiplySegments<T> op, int team) {
  using Vector = Columns<T, Count>;
  await_previous_kernel();
  const Index segment = Index{blockIdx.x} * (threads / warp_size) + warp_index();
  if (segment >= op.segments.count || op.gate.closed()) return;
  const int teams = warp_size / team;
  const int own_column = (blockIdx.y * team + lane_index() % team) * Count;
  const int column = min(own_column, op.factors.width - Count);
  const Index first = op.segments.first_entries[segment];
  const auto entries = static_cast<int>(op.segments.first_entries[segment + 1] - first);
  const int order = Order != 0 ? Order : op.factors.shape.order;

  Vector sums{};
  for (int own = lane_index() / team; own < entries; own += in_flight * teams) {
    Vector products[in_flight];
    for (int i = 0; i < in_flight; ++i) {
      const T value = own + i * teams < entries ? op.values[first + own + i * teams] : 0;
      for (T& product : products[i].at) product = value;
    }
#pragma unroll(Order != 0 ? Order : 1)
    for (int other = 0; other < order - 1; ++other) {
      const int mode = other + (other >= op.mode);
      const std::int32_t* indices = op.coordinates.values + mode * op.coordinates.mode_stride + first;
      const T* factor = op.factors.row(mode, 0) + column;
      Vector rows[in_flight];
      for (int i = 0; i < in_flight; ++i)
        rows[i] = Vector::load(factor + Index{indices[min(own + i * teams, entries - 1)]} * op.factors.width);
      for (int i = 0; i < in_flight; ++i) {
        for (int c = 0; c < Count; ++c) products[i].at[c] *= rows[i].at[c];
      }
    }
    for (int i = 0; i < in_flight; ++i) {
      for (int c = 0; c < Count; ++c) sums.at[c] += products[i].at[c];
    }
  }
  for (int distance = team; distance < warp_size; distance *= 2) {
    for (T& sum : sums.at) sum += shuffle(sum, lane_index() ^ distance);
  }
  if (lane_index() < team && own_column == column) sums.store(op.out + segment * op.factors.width + column);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const MultiplySegments<T>& op) {
  with_column_count<T>(op.factors.width, [&]<int Count>() {
    const unsigned vectors = op.factors.width / Count;
    const int team = std::min<int>(std::bit_ceil(vectors), warp_size);
    launch(backend, op.factors.shape.order == 3 ? segments_kernel<T, Count, 3> : segments_kernel<T, Count, 0>,
           {divide_up(op.segments.count, threads / warp_size), threads,
            static_cast<int>(divide_up(vectors, team))},
           op, team);
  });
}

template void execute(CudaBackend&, const MultiplySegments<float>&);
template void execute(CudaBackend&, const MultiplySegments<double>&);

}  // namespace lockstep::ops::cuda
