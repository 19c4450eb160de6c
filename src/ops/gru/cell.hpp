// The GRU's equations for one unit, as in PyTorch. With a = W x + b_i and c = U h + b_h:
//
//   r = sigmoid(a_r + c_r)    z = sigmoid(a_z + c_z)    n = tanh(a_n + r c_n)    h' = n + z (h - n)
//
// V is a number or a vector of them. Math gives its sigmoid, tanh and fma(a, b, c) = a b + c.
#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

template <class V>
struct Gates {
  V r;
  V z;
  V n;
};

/// What the backward pass needs of a step, besides the state before it.
template <class V>
struct Opened {
  Gates<V> gates;
  V c_n;
};

template <class Math, class V>
LOCKSTEP_SHARED Opened<V> open_gates(const Gates<V>& a, const Gates<V>& c) {
  const V r = Math::sigmoid(a.r + c.r);
  return {{r, Math::sigmoid(a.z + c.z), Math::tanh(Math::fma(r, c.n, a.n))}, c.n};
}

template <class Math, class V>
LOCKSTEP_SHARED V next_state(const Gates<V>& gates, const V& h) {
  return Math::fma(gates.z, h - gates.n, gates.n);
}

/// The slopes of h' in a and in c, which differ only for n. Given e = dL/dh', dL/da and dL/dc are e times
/// these, and dL/dh = e z + U' dL/dc.
template <class V>
struct GateSlopes {
  Gates<V> a;
  V c_n;

  [[nodiscard]] LOCKSTEP_SHARED GateSlopes times(const V& e) const {
    return {{e * a.r, e * a.z, e * a.n}, e * c_n};
  }
};

template <class V>
LOCKSTEP_SHARED GateSlopes<V> gate_slopes(const Opened<V>& step, const V& h, const V& one) {
  const auto& [r, z, n] = step.gates;
  const V of_n = (one - z) * (one - n * n);
  const V of_c_n = of_n * r;
  return {{of_c_n * (step.c_n * (one - r)), (h - n) * (z * (one - z)), of_n}, of_c_n};
}

}  // namespace lockstep::ops
