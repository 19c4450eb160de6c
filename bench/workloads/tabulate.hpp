// Arrays whose values are a function of the position, made on the host or on a GPU.
#pragma once

#include <memory>
#include <optional>

#include "lockstep/error.hpp"
#include "ops/random.hpp"

namespace lockstep::workloads {

/// SplitMix64, from a start that the seed and the purpose choose.
class Stream {
 public:
  enum Purpose : std::uint8_t { values, gaps, coordinates, signs, weights, centres, shears, components };

  LOCKSTEP_SHARED Stream(std::uint64_t seed, Purpose purpose) : start_(ops::mix(seed << 8 | purpose)) {}

  /// Strictly between 0 and 1.
  LOCKSTEP_SHARED double operator[](Index position) const {
    const std::uint64_t bits = ops::mix(start_ + static_cast<std::uint64_t>(position) * 0x9E3779B97F4A7C15);
    return (static_cast<double>(bits >> 12) + 0.5) * 0x1p-52;
  }

 private:
  std::uint64_t start_;
};

/// The array of a formula's values.
template <class F>
using ArrayOf = std::shared_ptr<const std::invoke_result_t<F, Index>>;

/// It exists for each formula that tabulate_gpu.cu lists.
template <class F>
ArrayOf<F> tabulate_on_gpu(int gpu, Index count, const F& formula);

#ifndef __CUDACC__
/// formula(0) to formula(count - 1), finished and in the memory of that GPU, or else of the host.
template <class F>
ArrayOf<F> tabulate(std::optional<int> gpu, Index count, const F& formula) {
  if (gpu) {
    if constexpr (LOCKSTEP_HAS_CUDA) return tabulate_on_gpu(*gpu, count, formula);
    throw Error(ErrorCode::backend_unavailable, "the workloads were built without CUDA");
  }
  // Left unwritten until the loop, so that each page is first touched by a thread that will read it.
  using T = std::invoke_result_t<F, Index>;
  const std::shared_ptr<T> owner(new T[count], std::default_delete<T[]>());
  T* values = owner.get();
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) values[i] = formula(i);
  return owner;
}
#endif

}  // namespace lockstep::workloads
