// From a sequence's states to one vector, and back.
#pragma once

#include "ops/gru/recurrence.hpp"

namespace lockstep::ops {

enum class Pool : std::int32_t { last, mean, max };

/// A team takes a sequence's tokens as interleaved slices, to have more loads in flight.
template <class T>
struct StatePool {
  Pool kind;
  int width;  ///< Of all directions.
  int slices;
  const T* states;
  T* pooled;            ///< [sequence][width]. The recurrence has put the last states here.
  T* partials;          ///< [sequence][slice][width]
  std::int32_t* peaks;  ///< Likewise: the step of each maximum, and in the end of the first greatest.

  /// An empty sequence gives zeros.
  template <class Team>
  LOCKSTEP_SHARED void gather(Team& team, const Sequences& batch, int sequence) const {
    if (kind == Pool::last) return;
    constexpr int together = Team::independent_sums;
    const int length = batch.length(sequence);
    const T* own = states + Index{batch.first(sequence)} * width;
    T* partial = partials + Index{sequence} * slices * width;
    std::int32_t* peak = peaks + Index{sequence} * slices * width;
    const bool adds = kind == Pool::mean;
    team.for_each(slices, width / together, [&](int slice, int group) {
      std::array<T, together> values;
      std::array<std::int32_t, together> steps{};
      for (T& value : values) value = adds ? 0 : -2;
      LOCKSTEP_OVERLAP
      for (int step = slice; step < length; step += slices) {
        const T* state = own + Index{step} * width + group * together;
        for (int j = 0; j < together; ++j) {
          const bool rises = !(state[j] <= values[j]);  // a NaN must show
          steps[j] = rises ? step : steps[j];
          values[j] = adds ? values[j] + state[j] : rises ? state[j] : values[j];
        }
      }
      for (int j = 0; j < together; ++j) {
        partial[slice * width + group * together + j] = values[j];
        peak[slice * width + group * together + j] = steps[j];
      }
    });
    team.for_each(width, [&](int j) {
      T value = partial[j];
      std::int32_t step = peak[j];
      LOCKSTEP_OVERLAP
      for (int at = width + j; at < slices * width; at += width) {
        const bool rises = partial[at] == value ? peak[at] < step : !(partial[at] < value);
        step = rises ? peak[at] : step;
        value = adds ? value + partial[at] : rises ? partial[at] : value;
      }
      peak[j] = step;
      pooled[Index{sequence} * width + j] = length == 0 ? 0 : adds ? value / static_cast<T>(length) : value;
    });
  }

  template <class Team>
  LOCKSTEP_SHARED void spread(Team& team, const Sequences& batch, int sequence, const T* slopes,
                              T* state_slopes) const {
    if (kind == Pool::last) return;
    constexpr int together = Team::independent_sums;
    const int length = batch.length(sequence);
    T* own = state_slopes + Index{batch.first(sequence)} * width;
    const bool adds = kind == Pool::mean;
    team.for_each(slices, width / together, [&](int slice, int group) {
      std::array<T, together> shares;
      std::array<std::int32_t, together> steps;
      for (int j = 0; j < together; ++j) {
        shares[j] = slopes[group * together + j] / static_cast<T>(adds ? greater(length, 1) : 1);
        steps[j] = peaks[Index{sequence} * slices * width + group * together + j];
      }
      for (int step = slice; step < length; step += slices) {
        T* state = own + Index{step} * width + group * together;
        for (int j = 0; j < together; ++j) state[j] = adds || steps[j] == step ? shares[j] : 0;
      }
    });
  }
};

}  // namespace lockstep::ops
