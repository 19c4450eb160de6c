#pragma once

#include "cuda/launch.cuh"

namespace lockstep::ops::cuda {

/// Neighbouring columns that one thread loads at once.
template <class T, int Count>
struct alignas(sizeof(T) * Count) Columns {
  T at[Count];

  __device__ static Columns load(const T* first) { return *reinterpret_cast<const Columns*>(first); }
  __device__ void store(T* first) const { *reinterpret_cast<Columns*>(first) = *this; }
};

/// Calls visit.operator()<count>() with the most columns that divide the width and fit 16 bytes.
template <class T, class Visit>
void with_column_count(int width, const Visit& visit) {
  if constexpr (sizeof(T) == 4) {
    if (width % 4 == 0) return visit.template operator()<4>();
  }
  width % 2 == 0 ? visit.template operator()<2>() : visit.template operator()<1>();
}

}  // namespace lockstep::ops::cuda
