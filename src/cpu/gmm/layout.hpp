// How a CPU lays out the tiles and features of a lifted pass.
#pragma once

#include <vector>

#include "cpu/vectors.hpp"
#include "ops/gmm/pass.hpp"

namespace lockstep::ops::cpu {

// A block of sums fills 24 of 32 registers, or 12 of 16: `block` scalars by `across` vectors.
inline constexpr int block = 4;
inline constexpr int across = HWY_TARGET <= HWY_AVX3 ? 6 : 3;

/// Rows of a tile: enough to repay adding across a vector, and few enough for the nearest cache.
template <class T>
inline constexpr int tile_rows = 1536 / sizeof(T);
/// Between its columns, which so fall on different cache sets.
template <class T>
inline constexpr int tile_stride = tile_rows<T> + 64 / sizeof(T);

/// Calls finish(i, v, the sum of scalars[i] vectors[v] over `count` steps).
template <int Across, class T, class Finish>
HWY_INLINE void multiply_block(int count, const T* scalars, Index scalar_step, const T* vectors,
                               Index vector_step, const Finish& finish) {
  const hn::ScalableTag<T> tag;
  using Vector = hn::Vec<decltype(tag)>;
  Vector sums[block][Across];
  LOCKSTEP_UNROLL
  for (auto& line : sums) {
    LOCKSTEP_UNROLL
    for (Vector& sum : line) sum = hn::Zero(tag);
  }
  for (int step = 0; step < count; ++step, scalars += scalar_step, vectors += vector_step) {
    Vector values[Across];
    LOCKSTEP_UNROLL
    for (int v = 0; v < Across; ++v) values[v] = hn::Load(tag, vectors + v * lanes<T>);
    LOCKSTEP_UNROLL
    for (int i = 0; i < block; ++i) {
      const Vector scalar = hn::Set(tag, scalars[i]);
      LOCKSTEP_UNROLL
      for (int v = 0; v < Across; ++v) sums[i][v] = hn::MulAdd(scalar, values[v], sums[i][v]);
    }
  }
  LOCKSTEP_UNROLL
  for (int i = 0; i < block; ++i) {
    LOCKSTEP_UNROLL
    for (int v = 0; v < Across; ++v) finish(i, v, sums[i][v]);
  }
}

/// out[i][v] becomes, or gains, that sum.
template <int Across, class T>
HWY_INLINE void multiply_block(int count, const T* scalars, Index scalar_step, const T* vectors,
                               Index vector_step, bool adds, T* out, Index out_step) {
  const hn::ScalableTag<T> tag;
  multiply_block<Across>(count, scalars, scalar_step, vectors, vector_step,
                         [&](int i, int v, auto sum) HWY_ATTR {
                           T* own = out + i * out_step + v * lanes<T>;
                           hn::Store(adds ? hn::Add(sum, hn::Load(tag, own)) : sum, tag, own);
                         });
}

/// A feature as two columns of the tile, whose last column is ones.
struct Term {
  int left;
  int right;
  Feature feature;  ///< With a slot of -1 for the feature 1.

  [[nodiscard]] Index sum_at(const Lifting& shape, int k) const {
    return feature.slot < 0 ? shape.at_one(k) : shape.at(k, feature);
  }
  [[nodiscard]] Index coefficient_at(const Lifting& shape, int k) const {
    return feature.slot < 0 ? shape.at_one(k) : shape.coefficient_at(k, feature);
  }
};

/// Whether log-densities take z_j out of the sum over column j's features. That saves making them, but costs
/// a step for each column and component.
inline bool factors_columns(const Lifting& shape) {
  return shape.full && shape.dims >= std::max(24, 2 * shape.components);
}

/// In an order that uses few columns at a time, and one where they are factored. The last is the feature 1.
inline std::vector<Term> list_terms(const Lifting& shape) {
  std::vector<Term> terms;
  const int together = factors_columns(shape) ? 1 : 4;
  for (int first = 0; first < shape.dims; first += together) {
    for (int slot = 0; slot < 2 * shape.slot_pairs(); ++slot) {
      for (int j = first;
           j < std::min(first + together, shape.dims) && slot * shape.dims + j < shape.features(); ++j)
        terms.push_back({j, slot == 0 ? shape.width() : shape.partner({slot, j}), {slot, j}});
    }
  }
  for (int j = 0; shape.marks_gaps && j < shape.dims; ++j)
    terms.push_back({shape.presence(j).column, shape.width(), shape.presence(j)});
  terms.push_back({shape.width(), shape.width(), {-1, 0}});
  return terms;
}

}  // namespace lockstep::ops::cpu
