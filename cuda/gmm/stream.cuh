// Feeds a product with cells that come straight from the data.
#pragma once

#include "cuda/gmm/form.cuh"

namespace lockstep::ops::cuda {

/// `count` strides on from `first`, in one instruction.
template <class Cell>
__device__ __forceinline__ const Cell* strides_on(const Cell* first, int count, Index stride) {
  asm("mad.wide.s32 %0, %1, %2, %0;"
      : "+l"(first)
      : "r"(count), "r"(static_cast<int>(stride * sizeof(Cell))));
  return first;
}

/// Calls step(index, cells) for each index below `steps`, with the `Count` cells at place(index, i). Those of
/// the next few steps, `Bytes` in all, are on their way meanwhile. `place` must allow for steps past the
/// last.
template <class Cell, int Count, int Bytes, class Place, class Step>
__device__ __forceinline__ void stream_cells(int steps, const Place& place, const Step& step) {
  constexpr int batch = greater<int>(Bytes / Count / sizeof(Cell), 1);
  using Batch = std::array<std::array<Cell, Count>, batch>;
  const auto request = [&](int first) {
    Batch cells{};
#pragma unroll
    for (int i = 0; i < batch * Count; ++i)
      cells[i / Count][i % Count] = __ldg(place(first + i / Count, i % Count));
    return cells;
  };
  Batch next = request(0);
  int first = 0;
#pragma unroll 1
  for (; first + batch <= steps; first += batch) {
    const Batch present = next;
    next = request(first + batch);
#pragma unroll
    for (int i = 0; i < batch; ++i) step(first + i, present[i]);
  }
#pragma unroll
  for (int i = 0; i < batch - 1; ++i) {
    if (first + i < steps) step(first + i, next[i]);
  }
}

}  // namespace lockstep::ops::cuda
