// The two heavy kernels of a dense MTTKRP. Their results are [kept modes][column].
#pragma once

#include "ops/cp/factors.hpp"

namespace lockstep::ops {

/// What an entry counts as.
enum class Reading : std::int32_t { plain, zero_if_missing, one_if_observed };

template <class T>
LOCKSTEP_SHARED T read_entry(T value, Reading reading) {
  return reading == Reading::plain             ? value
         : std::isnan(value)                   ? 0
         : reading == Reading::zero_if_missing ? value
                                               : 1;
}

/// A sum over `size` terms, cut into `parts` so that few results still make much parallel work.
/// Each part has a whole result of its own, and a Fold without a factor then adds those.
struct SumParts {
  static constexpr Index step = 16;
  Index size;
  int parts;

  [[nodiscard]] LOCKSTEP_SHARED Run range(Index part) const {
    const Index length = divide_up(size, step * parts) * step;
    return {lesser(part * length, size), lesser((part + 1) * length, size)};
  }
};

/// The tensor as [outer][left][inner][right]. Outer and inner are summed over; one of outer and right is 1.
struct Blocking {
  Index outer;
  Index left;
  Index inner;
  Index right;

  [[nodiscard]] LOCKSTEP_SHARED Index kept() const { return left * right; }
  [[nodiscard]] LOCKSTEP_SHARED Index summed() const { return outer * inner; }
  [[nodiscard]] LOCKSTEP_SHARED Index kept_offset(Index p) const {
    return right == 1 ? p * inner : p / right * inner * right + p % right;
  }
  [[nodiscard]] LOCKSTEP_SHARED Index summed_offset(Index k) const {
    return outer == 1 ? k * right : k / inner * left * inner + k % inner;
  }
};

/// Room for the summed modes' Khatri-Rao rows, padded and laid out as a backend likes.
constexpr Index packed_size(Index summed, int columns) {
  return 2 * divide_up(summed, SumParts::step) * SumParts::step *
         (columns <= 16 ? 16 : divide_up(columns, 32) * 32);
}

/// One pass over the tensor: out[p][c] = sum over k of x[p, k] * khatri_rao(modes, k, c), for some columns.
template <class T>
struct Contract {
  const T* x;
  Blocking blocking;
  Reading reading;
  Factors<T> factors;
  Modes modes;
  int first_column;
  int columns;
  SumParts sum;
  T* packed;
  T* out;
  Gate gate;
};

/// Sums a mode out of an earlier result: out[l][j][c] = sum over k of in[l][k][j][c] * factor[k][c].
template <class T>
struct Fold {
  const T* in;
  Index left;
  SumParts sum;
  Index right;
  int width;
  const T* factor;  ///< Null for all ones.
  T* out;
  Gate gate;
};

}  // namespace lockstep::ops
