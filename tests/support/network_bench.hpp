// Numbers for the operations of networks, in either type.
#pragma once

#include <algorithm>
#include <cmath>

#include "support/devices.hpp"
#include "support/samples.hpp"

namespace lockstep::test {

using Numbers = std::vector<double>;

/// Floats hold them exactly, so that one oracle serves both types.
inline Numbers draw_floats(Random& random, Index size, double bound = 1) {
  return vector_of(size, [&](Index) { return static_cast<float>(random.uniform(-bound, bound)); });
}

template <class T>
T* upload_as(Arena& arena, const Numbers& values) {
  return arena.upload(std::vector<T>(values.begin(), values.end()));
}

template <class T>
T* poisoned(Arena& arena, Index size) {
  return arena.upload(std::vector<T>(size, NAN));
}

template <class T>
Numbers download_numbers(Runtime& runtime, const T* values, Index size) {
  const std::vector<T> found = runtime.download(values, values != nullptr ? size : 0);
  return {found.begin(), found.end()};
}

/// NaN is the same as NaN.
inline bool same_numbers(const Numbers& a, const Numbers& b) {
  return std::ranges::equal(a, b,
                            [](double x, double y) { return x == y || (std::isnan(x) && std::isnan(y)); });
}

/// |found - expected| / |expected|, over all the pairs that it is given.
class RelativeError {
 public:
  void add(double found, double expected) {
    error_ += (found - expected) * (found - expected);
    size_ += expected * expected;
  }
  [[nodiscard]] double value() const { return error_ == 0 ? 0 : std::sqrt(error_ / size_); }

 private:
  double error_ = 0;
  double size_ = 0;
};

/// For a RelativeError. A GPU that need not be exact keeps ten bits of each factor.
template <class T>
double network_tolerance(const Runtime& runtime, bool exact) {
  if (sizeof(T) == sizeof(double)) return 1e-14;
  return exact || !runtime.traits().is_gpu ? 3e-6 : 3e-3;
}

/// What `compute` returns for a runtime of this CPU device with this many threads.
template <class Compute>
auto with_threads(const std::string& device, int threads, const Compute& compute) {
  Context context(ContextOptions{.device = device, .threads = threads});
  const ActiveRuntime runtime(context, Demand{});
  return compute(*runtime);
}

}  // namespace lockstep::test
