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
  enum Purpose : std::uint8_t {
    values,
    gaps,
    coordinates,
    signs,
    weights,
    centres,
    shears,
    components,
    labels
  };

  LOCKSTEP_SHARED Stream(std::uint64_t seed, Purpose purpose) : start_(ops::mix(seed << 8 | purpose)) {}

  [[nodiscard]] LOCKSTEP_SHARED std::uint64_t bits(Index position) const {
    return ops::mix(start_ + static_cast<std::uint64_t>(position) * 0x9E3779B97F4A7C15);
  }

  /// Strictly between 0 and 1.
  LOCKSTEP_SHARED double operator[](Index position) const {
    return (static_cast<double>(bits(position) >> 12) + 0.5) * 0x1p-52;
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

std::shared_ptr<void> allocate_on_gpu(int gpu, Index bytes);

#ifndef __CUDACC__
[[noreturn]] inline void fail_without_cuda() {
  throw Error(ErrorCode::backend_unavailable, "the workloads were built without CUDA");
}

/// Unwritten, so that on the host each page is first touched by a thread that will read it.
template <class T>
std::shared_ptr<T> allocate(std::optional<int> gpu, Index count) {
  if (!gpu) return {new T[count], std::default_delete<T[]>()};
  if constexpr (LOCKSTEP_HAS_CUDA)
    return std::static_pointer_cast<T>(allocate_on_gpu(*gpu, count * sizeof(T)));
  fail_without_cuda();
}

template <class F>
ArrayOf<F> tabulate_on_host(Index count, const F& formula) {
  const auto owner = allocate<std::invoke_result_t<F, Index>>(std::nullopt, count);
  auto* values = owner.get();
#pragma omp parallel for
  for (Index i = 0; i < count; ++i) values[i] = formula(i);
  return owner;
}

/// formula(0) to formula(count - 1), finished and in the memory of that GPU, or else of the host.
template <class F>
ArrayOf<F> tabulate(std::optional<int> gpu, Index count, const F& formula) {
  if (!gpu) return tabulate_on_host(count, formula);
  if constexpr (LOCKSTEP_HAS_CUDA) return tabulate_on_gpu(*gpu, count, formula);
  fail_without_cuda();
}
#endif

}  // namespace lockstep::workloads
