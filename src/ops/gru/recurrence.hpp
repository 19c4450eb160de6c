// The sequential part of a layer: all its steps, for a batch of sequences in one or both directions.
#pragma once

#include "ops/gru/cell.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops {

/// Sequences whose tokens lie end to end, the longest first. Some may be empty.
struct Sequences {
  const Index* starts;  ///< count + 1 of them. The batch's tokens count from starts[0].
  int count;
  int tokens;
  int longest;

  [[nodiscard]] LOCKSTEP_SHARED int first(int sequence) const {
    return static_cast<int>(starts[sequence] - starts[0]);
  }
  [[nodiscard]] LOCKSTEP_SHARED int length(int sequence) const {
    return static_cast<int>(starts[sequence + 1] - starts[sequence]);
  }
};

/// A token has four slots of `width` values, which each pass overwrites:
///
///   projection   a_n      a_r      a_z
///   forward      n        r        z        c_n
///   backward     dL/da_n  dL/da_r  dL/da_z  dL/dc_n
///
/// So the first three are dL/da, for a W that is kept in that order, and the last three are dL/dc.
enum Slot : int { slot_n, slot_r, slot_z, slot_c, slot_count };

/// Direction 1 reads each sequence from its end.
template <class T>
struct Direction {
  const T* weights;  ///< U: [r, z, n][width][width].
  const T* bias;     ///< b_h: [r, z, n][width].
  T* slots;          ///< [token][slot][width]
  T* before;  ///< [token][width]: the state that the token met. Null when scoring, which saves no slots.
};

template <class T>
struct Recurrence {
  Sequences batch;
  int hidden;  ///< Units past this have weights of zero, and so states and slopes of zero.
  int width;   ///< padded_width(hidden)
  int directions;
  std::array<Direction<T>, 2> ways;
  bool exact;  ///< Otherwise a GPU multiplies floats as halves, and approximates tanh.
  T* workspace;

  /// Of a GPU. A CPU has none.
  static constexpr Index workspace_size(Index sequences, Index width) {
    return 14 * sequences * width + (Index{1} << 20) + MultiplyLayers<T>::gpu_workspace;
  }
};

/// From the states 0. A sequence's results have the same bits whatever the others are.
template <class T>
struct RunForward {
  Recurrence<T> layer;
  /// When scoring, the slots may be by word: token t then reads those of words[t].
  const std::int32_t* words;
  T* states;  ///< [token][direction][width], or null.
  T* finals;  ///< [sequence][direction][width], or null.
};

/// After RunForward has saved the slots. One of the two kinds of slope is given, laid out as it is there.
template <class T>
struct RunBackward {
  Recurrence<T> layer;
  const T* state_slopes;
  const T* final_slopes;
  const T* magnitudes;  ///< The rough size of each sequence's slopes, for a backend that must scale them.
};

}  // namespace lockstep::ops
