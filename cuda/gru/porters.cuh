// A persistent kernel's traffic with global memory. A porter serves four neighbouring units of one sequence:
// it requests their inputs some steps ahead, and delivers their outputs. In shared memory those are planes
// that lie `Stride` fours apart.
#pragma once

#include "cuda/nn/copies.cuh"
#include "ops/gru/recurrence.hpp"

namespace lockstep::ops::cuda {

/// The planes that follow the slots': h, and the slope in it that comes from above.
inline constexpr int state_plane = slot_count;
inline constexpr int given_plane = slot_count + 1;

/// A power of two that takes slopes of this magnitude to about 16, or with a `sign` of -1 back again. Halves
/// then hold them in full as they grow 2,000-fold or shrink 250,000-fold.
__device__ inline float slope_scale(float magnitude, int sign) {
  const int exponent = clamped(127 + 4 - static_cast<int>(__float_as_uint(magnitude) >> 23 & 255), -120, 120);
  return __uint_as_float((127 + sign * exponent) << 23);
}

/// In an array of [row][direction][width].
__device__ inline Index place_among(const Recurrence<float>& layer, int row, int unit) {
  return Index{row} * (layer.directions * layer.width) + (blockIdx.y * layer.width + unit);
}

/// The tokens of a sequence in the order of a pass. Where there is no such sequence or unit, it has none.
class Route {
 public:
  __device__ Route(const Recurrence<float>& layer, int sequence, int unit, bool from_end)
      : layer_(layer), sequence_(sequence), unit_(unit), heading_(from_end ? -1 : 1) {
    if (!real()) return;
    length_ = layer.batch.length(sequence);
    origin_ = layer.batch.first(sequence) + (from_end ? length_ - 1 : 0);
  }

  __device__ bool real() const { return sequence_ < layer_.batch.count && unit_ < layer_.width; }
  __device__ bool has(int step) const { return step < length_; }
  __device__ int token(int step) const { return origin_ + heading_ * step; }

  __device__ const Direction<float>& way() const { return layer_.ways[blockIdx.y]; }
  __device__ float4* slots(int token) const {
    return four(way().slots + unit_, token, slot_count * layer_.width);
  }
  __device__ int slot_stride() const { return layer_.width / 4; }
  __device__ float4* before(int step) const { return four(way().before + unit_, token(step), layer_.width); }
  __device__ float4* state(const float* states, int step) const {
    return four(states + place_among(layer_, token(step), unit_));
  }
  __device__ float4* final(float* finals) const {
    return four(finals + place_among(layer_, sequence_, unit_));
  }

 private:
  __device__ static float4* four(const float* first, int row = 0, int stride = 0) {
    return reinterpret_cast<float4*>(const_cast<float*>(first) + Index{row} * stride);
  }

  const Recurrence<float>& layer_;
  int sequence_;
  int unit_;
  int heading_;
  int length_ = 0;
  int origin_ = 0;
};

template <int Stride>
class ForwardPorter {
 public:
  static constexpr int inputs = 3;
  static constexpr int outputs = state_plane + 1;

  __device__ ForwardPorter(const RunForward<float>& op, int sequence, int unit)
      : op_(op), route_(op.layer, sequence, unit, blockIdx.y == 1) {
    if (route_.has(0) && route_.way().before != nullptr) *route_.before(0) = {};
    if (!route_.has(0) && route_.real() && op.finals != nullptr) *route_.final(op.finals) = {};
    find_source(0);
  }

  __device__ void request(int step, float4* in) {
    if (!route_.has(step)) return;
    const float4* slots = route_.slots(source_);
    for (int slot = 0; slot < inputs; ++slot)
      start_copy(in + slot * Stride, slots + slot * route_.slot_stride());
    find_source(step + 1);
  }

  __device__ void deliver(int step, const float4* out) const {
    if (!route_.has(step)) return;
    const float4 h = out[state_plane * Stride];
    if (route_.way().before != nullptr) {
      float4 values[slot_count];
      for (int slot = 0; slot < slot_count; ++slot) values[slot] = out[slot * Stride];
      float4* slots = route_.slots(route_.token(step));
      for (int slot = 0; slot < slot_count; ++slot) slots[slot * route_.slot_stride()] = values[slot];
      if (route_.has(step + 1)) *route_.before(step + 1) = h;
    }
    if (op_.states != nullptr) *route_.state(op_.states, step) = h;
    if (!route_.has(step + 1) && op_.finals != nullptr) *route_.final(op_.finals) = h;
  }

 private:
  /// A step before its request, since a word takes a load of its own.
  __device__ void find_source(int step) {
    source_ = route_.token(step);
    if (op_.words != nullptr && route_.has(step)) source_ = op_.words[source_];
  }

  const RunForward<float>& op_;
  Route route_;
  int source_;
};

template <int Stride>
class BackwardPorter {
 public:
  static constexpr int inputs = given_plane + 1;
  static constexpr int outputs = slot_count;

  __device__ BackwardPorter(const RunBackward<float>& op, int sequence, int unit)
      : op_(op),
        route_(op.layer, sequence, unit, blockIdx.y == 0),
        unscale_(route_.real() ? slope_scale(op.magnitudes[sequence], -1) : 0) {}

  __device__ void request(int step, float4* in) const {
    if (!route_.has(step)) return;
    const float4* slots = route_.slots(route_.token(step));
    for (int slot = 0; slot < slot_count; ++slot)
      start_copy(in + slot * Stride, slots + slot * route_.slot_stride());
    start_copy(in + state_plane * Stride, route_.before(step));
    if (op_.state_slopes != nullptr)
      start_copy(in + given_plane * Stride, route_.state(op_.state_slopes, step));
  }

  __device__ void deliver(int step, const float4* out) const {
    if (!route_.has(step)) return;
    float4 values[slot_count];
    for (int slot = 0; slot < slot_count; ++slot) values[slot] = out[slot * Stride];
    float4* slots = route_.slots(route_.token(step));
    for (int slot = 0; slot < slot_count; ++slot) {
      const auto [x, y, z, w] = values[slot];
      slots[slot * route_.slot_stride()] = {x * unscale_, y * unscale_, z * unscale_, w * unscale_};
    }
  }

 private:
  const RunBackward<float>& op_;
  Route route_;
  float unscale_;
};

}  // namespace lockstep::ops::cuda
