// A persistent kernel's traffic with global memory. A porter serves four neighbouring units of one sequence:
// it requests their inputs some steps ahead, and delivers their outputs. In shared memory those are planes
// that lie `Stride` fours apart.
//
// A porter has one step's time for this, with no other warp to hide its latencies. So nothing here branches,
// and an address takes one instruction.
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

/// Four floats of global memory. Its assembly keeps the compiler from working out an address anew at each
/// use.
class Spot {
 public:
  __device__ Spot(const float* array, int first) : address_(array + first) { asm("" : "+l"(address_)); }

  __device__ Spot moved(int times, int floats) const {
    Spot spot = *this;
    asm("mad.wide.s32 %0, %1, %2, %0;" : "+l"(spot.address_) : "r"(times), "r"(floats * 4));
    return spot;
  }

  __device__ void store_if(bool wanted, const float4& four) const {
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p st.global.v4.f32 [%1], {%2, %3, %4, %5}; }" ::"r"(
                     int{wanted}),
                 "l"(address_), "f"(four.x), "f"(four.y), "f"(four.z), "f"(four.w));
  }

  __device__ void request_if(bool wanted, float4* to) const {
#if __CUDA_ARCH__ >= 800
    asm volatile("{ .reg .pred p; setp.ne.b32 p, %0, 0; @p cp.async.cg.shared.global [%1], [%2], 16; }" ::"r"(
                     int{wanted}),
                 "r"(shared_address(to)), "l"(address_)
                 : "memory");
#endif
  }

 private:
  const float* address_;
};

/// The tokens of a sequence in the order of a pass. Where there is no such sequence or unit, it has none.
struct Route {
  __device__ Route(const Recurrence<float>& of, int sequence, int unit, bool from_end)
      : layer(of),
        slots(of.ways[blockIdx.y].slots, unit),
        before(of.ways[blockIdx.y].before, unit),
        real(sequence < of.batch.count && unit < of.width),
        length(real ? of.batch.length(sequence) : 0),
        origin(real ? of.batch.first(sequence) + (from_end ? length - 1 : 0) : 0),
        heading(from_end ? -1 : 1) {}

  __device__ int token(int step) const { return origin + heading * step; }
  __device__ Spot slot(int token, int slot) const {
    const Spot first = slots.moved(token, slot_count * layer.width);
    return slot == 0 ? first : first.moved(slot, layer.width);
  }
  __device__ Spot state_before(int step) const { return before.moved(token(step), layer.width); }
  /// In an array of [row][direction][width].
  __device__ Spot among(const Spot& first, int row) const {
    return first.moved(row, layer.directions * layer.width);
  }

  const Recurrence<float>& layer;
  Spot slots;
  Spot before;
  bool real;
  int length;
  int origin;
  int heading;
};

template <int Stride>
class ForwardPorter {
 public:
  static constexpr int inputs = 3;
  static constexpr int outputs = state_plane + 1;

  __device__ ForwardPorter(const RunForward<float>& op, int sequence, int unit)
      : op_(op),
        route_(op.layer, sequence, unit, blockIdx.y == 1),
        saved_steps_(op.layer.ways[0].before != nullptr ? route_.length : 0),
        final_(op.finals, blockIdx.y * op.layer.width + unit),
        states_(op.states, blockIdx.y * op.layer.width + unit) {
    final_ = route_.among(final_, sequence);
    find_source(0);
  }

  __device__ void request(int step, float4* in) {
    for (int slot = 0; slot < inputs; ++slot)
      route_.slot(source_, slot).request_if(step < route_.length, in + slot * Stride);
    find_source(step + 1);
  }

  /// The state that the sequence starts from.
  __device__ void deliver_start() const {
    route_.state_before(0).store_if(saved_steps_ > 0, {});
    final_.store_if(route_.real && route_.length == 0 && op_.finals != nullptr, {});
  }

  __device__ void deliver(int step, const float4* out) const {
    float4 values[outputs];
    for (int plane = 0; plane < outputs; ++plane) values[plane] = load_whole(out + plane * Stride);
    const int token = route_.token(step);
    for (int slot = 0; slot < slot_count; ++slot)
      route_.slot(token, slot).store_if(step < saved_steps_, values[slot]);
    route_.state_before(step + 1).store_if(step + 1 < saved_steps_, values[state_plane]);
    route_.among(states_, token)
        .store_if((step < route_.length) & (op_.states != nullptr), values[state_plane]);
    final_.store_if((step + 1 == route_.length) & (op_.finals != nullptr), values[state_plane]);
  }

 private:
  /// A step before its request, since a word takes a load of its own.
  __device__ void find_source(int step) {
    source_ = route_.token(step);
    asm("{ .reg .pred p; setp.ne.b32 p, %1, 0; @p ld.global.b32 %0, [%2]; }"
        : "+r"(source_)
        : "r"(int{(op_.words != nullptr) & (step < route_.length)}), "l"(op_.words + source_));
  }

  const RunForward<float>& op_;
  Route route_;
  int saved_steps_;
  Spot final_;
  Spot states_;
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
        given_(op.state_slopes, blockIdx.y * op.layer.width + unit),
        unscale_(route_.real ? slope_scale(op.magnitudes[sequence], -1) : 0) {}

  __device__ void request(int step, float4* in) const {
    const bool wanted = step < route_.length;
    const int token = route_.token(step);
    for (int slot = 0; slot < slot_count; ++slot)
      route_.slot(token, slot).request_if(wanted, in + slot * Stride);
    route_.state_before(step).request_if(wanted, in + state_plane * Stride);
    route_.among(given_, token).request_if(wanted & (op_.state_slopes != nullptr), in + given_plane * Stride);
  }

  __device__ static void deliver_start() {}

  __device__ void deliver(int step, const float4* out) const {
    float4 values[outputs];
    for (int plane = 0; plane < outputs; ++plane) values[plane] = load_whole(out + plane * Stride);
    for (int slot = 0; slot < slot_count; ++slot) {
      const auto [x, y, z, w] = values[slot];
      route_.slot(route_.token(step), slot)
          .store_if(step < route_.length, {x * unscale_, y * unscale_, z * unscale_, w * unscale_});
    }
  }

 private:
  const RunBackward<float>& op_;
  Route route_;
  Spot given_;
  float unscale_;
};

}  // namespace lockstep::ops::cuda
