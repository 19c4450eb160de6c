// The numbers that a CPU puts through ops/gru/cell.hpp.
#pragma once

#include "cpu/vectors.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops::cpu {

/// A value for each of some neighbouring units. A gate is one long chain, so several vectors go in step.
/// It is its own Math.
template <class Tag, int Count>
struct Units {
  using T = hn::TFromD<Tag>;
  using Vector = hn::Vec<Tag>;
  static constexpr Tag tag{};
  static constexpr int step = hn::MaxLanes(tag);

  Vector vectors[Count];

  template <class F>
  HWY_INLINE static Units each(const F& f) {
    Units units;
    LOCKSTEP_UNROLL
    for (int v = 0; v < Count; ++v) units.vectors[v] = f(v);
    return units;
  }
  HWY_INLINE static Units all(T value) {
    return each([&](int) { return hn::Set(tag, value); });
  }
  HWY_INLINE static Units load(const T* values) {
    return each([&](int v) { return hn::LoadU(tag, values + v * step); });
  }
  HWY_INLINE void store(T* values) const {
    LOCKSTEP_UNROLL
    for (int v = 0; v < Count; ++v) hn::StoreU(vectors[v], tag, values + v * step);
  }

  HWY_INLINE Vector operator[](int v) const { return vectors[v]; }
  HWY_INLINE Units operator+(const Units& other) const {
    return each([&](int v) { return vectors[v] + other[v]; });
  }
  HWY_INLINE Units operator-(const Units& other) const {
    return each([&](int v) { return vectors[v] - other[v]; });
  }
  HWY_INLINE Units operator*(const Units& other) const {
    return each([&](int v) { return vectors[v] * other[v]; });
  }
  HWY_INLINE Units operator/(const Units& other) const {
    return each([&](int v) { return vectors[v] / other[v]; });
  }

  HWY_INLINE static Units fma(const Units& a, const Units& b, const Units& c) {
    return each([&](int v) { return hn::MulAdd(a[v], b[v], c[v]); });
  }
  HWY_INLINE static Units sigmoid(const Units& x) { return all(1) / (all(1) + exp(all(0) - x)); }
  HWY_INLINE static Units tanh(const Units& x) {
    const Units power = exp(x + x);
    return (power - all(1)) / (power + all(1));
  }

 private:
  /// Gates have long been saturated at the bound. In this order the bounds keep a NaN.
  HWY_INLINE static Units exp(const Units& x) {
    const Vector bound = hn::Set(tag, 60);
    const Units bounded = each([&](int v) { return hn::Min(bound, hn::Max(hn::Neg(bound), x[v])); });
    Units power;
    exponentiate<T>(bounded.vectors, power.vectors);
    return power;
  }
};

/// Calls f.operator()<Units>(first unit) until `width` is covered, from the last units to the first.
template <class T, int Most, class F>
HWY_INLINE void for_each_units(int width, const F& f) {
  using Whole = hn::ScalableTag<T>;
  if constexpr (lanes < T >> width_step) {
    for (; width % lanes<T> != 0; width -= width_step)
      f.template operator()<Units<hn::CappedTag<T, width_step>, 1>>(width - width_step);
  }
  for (; width >= Most * lanes<T>; width -= Most * lanes<T>)
    f.template operator()<Units<Whole, Most>>(width - Most * lanes<T>);
  [&]<int... Fewer>(std::integer_sequence<int, Fewer...>) {
    ((width == (Fewer + 1) * lanes<T> ? f.template operator()<Units<Whole, Fewer + 1>>(0) : void()), ...);
  }
  (std::make_integer_sequence<int, Most - 1>());
}

}  // namespace lockstep::ops::cpu
