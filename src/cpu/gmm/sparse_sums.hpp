#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "cpu/gmm/layout.hpp"

namespace lockstep::ops::cpu {

/// Among many correlated columns, a row has a share worth adding in few components. So each component takes
/// just its own rows, as one symmetric product with columns along the vectors.
template <class T>
class SparseSums {
 public:
  static Index size(const Lifting& shape) {
    const Index side = side_of(shape);
    return serves(shape) ? (3 * tile_rows<T> + shape.components * side) * side : 0;
  }

  /// `weights` are the components', and `sums` is where the results go.
  SparseSums(const Lifting& shape, const std::vector<Term>& terms, const double* weights, T* memory,
             double* sums)
      : shape_(shape),
        terms_(terms),
        weights_(weights),
        side_(side_of(shape)),
        rows_(memory),
        picked_(rows_ + tile_rows<T> * side_),
        scaled_(picked_ + tile_rows<T> * side_),
        products_(scaled_ + tile_rows<T> * side_),
        sums_(sums) {}

  /// Returns false, having added nothing, where the dense product is quicker.
  bool add(const T* z, const T* shares, const T* row_weights, int rows) {
    if (!serves(shape_)) return false;
    const auto matters = [&](Index k, int row) {
      return shares[k * tile_stride<T> + row] > static_cast<T>(least_share * weights_[k]) * row_weights[row];
    };
    Index pairs = 0;
    for (Index k = 0; k < shape_.components; ++k) {
      for (int row = 0; row < rows; ++row) pairs += matters(k, row) ? 1 : 0;
    }
    if ((pairs + Index{8} * shape_.components) * side_ * (side_ + 6 * lanes<T>) / 2 >
        Index{rows} * shape_.components * shape_.features())
      return false;

    if (waiting_ == 0) std::fill_n(rows_, tile_rows<T> * side_, 0);
    for (int first = 0; first < rows; first += lanes<T>) {
      for (Index j = 0; j <= shape_.dims; ++j) {
        for (int row = first; row < first + lanes<T>; ++row)
          rows_[row * side_ + j] = z[j * tile_stride<T> + row];
      }
    }
    for (Index k = 0; k < shape_.components; ++k) {
      std::array<int, tile_rows<T>> own;
      int count = 0;
      for (int row = 0; row < rows; ++row) {
        own[count] = row;
        count += matters(k, row) ? 1 : 0;
      }
      multiply({own.data(), static_cast<std::size_t>(count)}, shares + k * tile_stride<T>,
               products_ + k * side_ * side_);
    }
    if (++waiting_ == most_waiting) flush();
    return true;
  }

  void flush() {
    if (std::exchange(waiting_, 0) == 0) return;
    for (const Term& term : terms_) {
      const T* product =
          products_ + std::max(term.left, term.right) * side_ + std::min(term.left, term.right);
      for (int k = 0; k < shape_.components; ++k) sums_[term.sum_at(shape_, k)] += product[k * side_ * side_];
    }
  }

 private:
  /// Of a component's weight. What is left out is then at most this share of its count, and usually far less.
  static constexpr double least_share = sizeof(T) == 4 ? 1e-6 : 1e-15;
  /// Tiles that are added in T before they go to the sums.
  static constexpr int most_waiting = 16;

  static bool serves(const Lifting& shape) { return shape.full && shape.dims >= 24 && shape.components > 1; }
  /// The columns and the ones, in an odd number of cache lines.
  static Index side_of(const Lifting& shape) {
    return (divide_up(shape.dims + 1, 64 / sizeof(T)) | 1) * (64 / sizeof(T));
  }

  /// The lower triangle, and what its blocks hold besides.
  void multiply(std::span<const int> rows, const T* shares, T* product) {
    const hn::ScalableTag<T> tag;
    const auto count = static_cast<int>(rows.size());
    for (Index i = 0; i < count; ++i) {
      const auto share = hn::Set(tag, shares[rows[i]]);
      for (Index j = 0; j < side_; j += lanes<T>) {
        const auto values = hn::Load(tag, rows_ + rows[i] * side_ + j);
        hn::Store(values, tag, picked_ + i * side_ + j);
        hn::Store(hn::Mul(values, share), tag, scaled_ + i * side_ + j);
      }
    }
    for (Index j = 0; j <= shape_.dims; j += across * lanes<T>) {
      for (Index i = j / block * block; i <= shape_.dims; i += block) {
        const auto multiply_with = [&]<int Across>(Index first) {
          multiply_block<Across>(count, scaled_ + i, side_, picked_ + first, side_, waiting_ > 0,
                                 product + i * side_ + first, side_);
        };
        if (i + block > j + (across - 1) * lanes<T>) {
          multiply_with.template operator()<across>(j);
        } else {
          for (Index first = j; first < i + block; first += lanes<T>)
            multiply_with.template operator()<1>(first);
        }
      }
    }
  }

  const Lifting& shape_;
  const std::vector<Term>& terms_;
  const double* weights_;
  Index side_;
  T* rows_;
  T* picked_;
  T* scaled_;
  T* products_;
  double* sums_;
  int waiting_ = 0;
};

}  // namespace lockstep::ops::cpu
