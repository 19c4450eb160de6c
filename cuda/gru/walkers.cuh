// The arithmetic of a persistent kernel's step, for two neighbouring units of one sequence. Inputs come
// through shared memory, and outputs leave through it, as planes that lie `Stride` pairs apart.
//
// Only advance() is on the path from one step to the next, so prepare() does all that it can beforehand. Past
// a sequence's end they carry on with stale numbers, which no other sequence reads and nothing saves.
#pragma once

#include "cuda/gru/porters.cuh"

namespace lockstep::ops::cuda {

struct alignas(8) UnitPair {
  float x;
  float y;

  __device__ UnitPair operator+(UnitPair other) const { return {x + other.x, y + other.y}; }
  __device__ UnitPair operator-(UnitPair other) const { return {x - other.x, y - other.y}; }
  __device__ UnitPair operator*(UnitPair other) const { return {x * other.x, y * other.y}; }
  __device__ UnitPair operator*(float factor) const { return {x * factor, y * factor}; }

  /// As two halves. One that is too large becomes the largest.
  __device__ unsigned halves() const {
    unsigned word = 0;
#if __CUDA_ARCH__ >= 800
    asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(word) : "f"(y), "f"(x));
#endif
    return word;
  }
};

/// With the hardware's own tanh, which is good to eleven bits.
struct QuickMath {
  __device__ static UnitPair fma(UnitPair a, UnitPair b, UnitPair c) {
    return {fmaf(a.x, b.x, c.x), fmaf(a.y, b.y, c.y)};
  }
  __device__ static UnitPair tanh(UnitPair value) {
    asm("tanh.approx.f32 %0, %0;" : "+f"(value.x));
    asm("tanh.approx.f32 %0, %0;" : "+f"(value.y));
    return value;
  }
  __device__ static UnitPair sigmoid(UnitPair value) {
    return fma(tanh(value * 0.5F), {0.5F, 0.5F}, {0.5F, 0.5F});
  }
};

/// Its `sums` are U h for each gate, and it shows the others h.
template <int Stride>
class ForwardWalker {
 public:
  using Op = RunForward<float>;
  using Porter = ForwardPorter<Stride / 2>;
  static constexpr bool transposed = false;
  static constexpr int planes = 1;

  __device__ ForwardWalker(const Op& op, int /*sequence*/, int unit) {
    if (unit >= op.layer.width) return;
    const auto* bias = reinterpret_cast<const UnitPair*>(op.layer.ways[blockIdx.y].bias + unit);
    bias_ = {bias[0], bias[op.layer.width / 2], bias[op.layer.width]};
  }

  __device__ void prepare(const UnitPair* in) {
    a_ = {in[slot_r * Stride] + bias_.r, in[slot_z * Stride] + bias_.z, in[slot_n * Stride]};
  }

  __device__ std::array<unsigned, planes> advance(const Gates<UnitPair>& sums, UnitPair* out) {
    const Opened<UnitPair> opened = open_gates<QuickMath>(a_, {sums.r, sums.z, sums.n + bias_.n});
    out[slot_c * Stride] = opened.c_n;
    out[slot_r * Stride] = opened.gates.r;
    out[slot_z * Stride] = opened.gates.z;
    out[slot_n * Stride] = opened.gates.n;
    out[state_plane * Stride] = h_ = next_state<QuickMath>(opened.gates, h_);
    return {h_.halves()};
  }

 private:
  Gates<UnitPair> bias_{};
  Gates<UnitPair> a_;
  UnitPair h_{};
};

/// Its `sums` are U' dL/dc for each gate, and it shows the others dL/dc. All its slopes are scaled.
template <int Stride>
class BackwardWalker {
 public:
  using Op = RunBackward<float>;
  using Porter = BackwardPorter<Stride / 2>;
  static constexpr bool transposed = true;
  static constexpr int planes = 3;

  __device__ BackwardWalker(const Op& op, int sequence, int unit) {
    if (sequence >= op.layer.batch.count || unit >= op.layer.width) return;
    scale_ = slope_scale(op.magnitudes[sequence], 1);
    if (op.final_slopes == nullptr) return;
    const Index row = Index{sequence} * op.layer.directions + blockIdx.y;
    direct_ = *reinterpret_cast<const UnitPair*>(op.final_slopes + row * op.layer.width + unit) * scale_;
  }

  __device__ void prepare(const UnitPair* in) {
    z_ = in[slot_z * Stride];
    slopes_ = gate_slopes<UnitPair>({{in[slot_r * Stride], z_, in[slot_n * Stride]}, in[slot_c * Stride]},
                                    in[state_plane * Stride], {1, 1});
    direct_ = QuickMath::fma(in[given_plane * Stride], {scale_, scale_}, direct_);
  }

  __device__ std::array<unsigned, planes> advance(const Gates<UnitPair>& sums, UnitPair* out) {
    const UnitPair e = (direct_ + sums.r) + (sums.z + sums.n);
    const GateSlopes<UnitPair> slopes = slopes_.times(e);
    direct_ = e * z_;
    out[slot_n * Stride] = slopes.a.n;
    out[slot_r * Stride] = slopes.a.r;
    out[slot_z * Stride] = slopes.a.z;
    out[slot_c * Stride] = slopes.c_n;
    return {slopes.a.r.halves(), slopes.a.z.halves(), slopes.c_n.halves()};
  }

 private:
  float scale_ = 0;
  UnitPair direct_{};  ///< What reaches dL/dh without passing through U.
  UnitPair z_;
  GateSlopes<UnitPair> slopes_;
};

}  // namespace lockstep::ops::cuda
