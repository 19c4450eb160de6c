#pragma once

#include <algorithm>
#include <bit>
#include <utility>

#include "cpu/gmm/layout.hpp"

namespace lockstep::ops::cpu {

/// Among many columns, a row has a share worth adding in few components. So each component takes just its own
/// rows, with columns along the vectors.
template <class T>
class SparseSums {
 public:
  static Index size(const Lifting& shape) {
    const Index side = side_of(shape);
    return serves(shape) ? ((shape.full ? 3 : 1) * tile_rows<T> + shape.components * lines_of(shape)) * side
                         : 0;
  }

  /// `weights` are the components', and `sums` is where the results go.
  SparseSums(const Lifting& shape, const std::vector<Term>& terms, const double* weights, T* memory,
             double* sums)
      : shape_(shape),
        terms_(terms),
        weights_(weights),
        side_(side_of(shape)),
        each_(lines_of(shape) * side_),
        rows_(memory),
        products_(rows_ + (shape.full ? 3 : 1) * tile_rows<T> * side_),
        sums_(sums),
        masks_(serves(shape) && sums != nullptr ? shape.components : 0) {}

  /// Returns false, having added nothing, where the dense product is quicker.
  bool add(const T* z, const T* shares, const T* row_weights, int rows) {
    if (!serves(shape_)) return false;
    const Index pairs = mark(shares, row_weights, rows);
    const Index pair_cost = shape_.full ? side_ * (side_ + 6 * lanes<T>) / 2 : 2 * side_ + 4 * lanes<T>;
    if ((pairs + Index{8} * shape_.components + rows) * pair_cost >
        Index{rows} * shape_.components * std::ssize(terms_))
      return false;

    if (waiting_ == 0) std::fill(rows_, products_ + (shape_.full ? 0 : shape_.components * each_), 0);
    // The last square may reach from the ones into the shares, which then lie where no sum is read.
    for (int row = 0; row < rows; row += 4) {
      for (Index j = 0; j < shape_.width() + (shape_.full ? 1 : 0); j += 4) {
        const auto column = [&](int i, Four<T>& out) {
          out = *reinterpret_cast<const Four<T>*>(z + (j + i) * tile_stride<T> + row);
        };
        turn_square(column, rows_ + row * side_ + j, side_);
      }
    }
    for (int word = 0; !shape_.full && word < words; ++word) {
      for (Index k = 0; k < shape_.components; ++k)
        add_squares(masks_[k][word], rows_ + 64 * word * side_, shares + k * tile_stride<T> + 64 * word,
                    products_ + k * each_);
    }
    for (Index k = 0; shape_.full && k < shape_.components; ++k)
      add_products(masks_[k], shares + k * tile_stride<T>, products_ + k * each_);
    if (++waiting_ == most_waiting) flush();
    return true;
  }

  void flush() {
    if (std::exchange(waiting_, 0) == 0) return;
    for (const Term& term : terms_) {
      const auto [low, high] = std::minmax(term.left, term.right);
      const Index line = shape_.full ? high : term.feature.slot < 0 ? 2 : term.feature.slot;
      const T* product = products_ + line * side_ + (shape_.full ? low : term.feature.column);
      for (int k = 0; k < shape_.components; ++k) sums_[term.sum_at(shape_, k)] += product[k * each_];
    }
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> tag{};
  /// Of a component's weight. What is left out is then at most this share of its count, and usually far less.
  static constexpr double least_share = sizeof(T) == 4 ? 1e-6 : 1e-15;
  /// Tiles that are added in T before they go to the sums.
  static constexpr int most_waiting = 16;
  static constexpr int words = tile_rows<T> / 64;
  using Mask = std::array<std::uint64_t, words>;  // a bit for each row

  static bool serves(const Lifting& shape) { return shape.dims >= 24 && shape.components > 1; }
  /// Whole cache lines; for a triangle, with the ones, and an odd number of them.
  static Index side_of(const Lifting& shape) {
    constexpr Index line = 64 / sizeof(T);
    return line * (shape.full ? divide_up(shape.dims + 1, line) | 1 : divide_up(shape.width(), line));
  }
  /// Of a component's products: a triangle's rows; or the sums, the squares and the count.
  static Index lines_of(const Lifting& shape) { return shape.full ? side_of(shape) : 3; }

  /// Returns how many shares matter.
  Index mark(const T* shares, const T* row_weights, int rows) {
    Index pairs = 0;
    for (Index k = 0; k < shape_.components; ++k) {
      const Vector least = hn::Set(tag, static_cast<T>(least_share * weights_[k]));
      for (int word = 0; word < words; ++word) {
        std::uint64_t mask = 0;
        LOCKSTEP_UNROLL
        for (int bit = 0; bit < 64; bit += lanes<T>) {
          const int row = 64 * word + bit;
          if (row >= rows) break;
          std::uint64_t bits = 0;
          const auto matters = hn::Gt(hn::Load(tag, shares + k * tile_stride<T> + row),
                                      hn::Mul(least, hn::Load(tag, row_weights + row)));
          hn::StoreMaskBits(tag, matters, reinterpret_cast<std::uint8_t*>(&bits));
          mask |= bits << bit;
        }
        masks_[k][word] = mask;
        pairs += std::popcount(mask);
      }
    }
    return pairs;
  }

  /// Of 64 rows, which stay in the nearest cache for every component.
  void add_squares(std::uint64_t mask, const T* rows, const T* shares, T* out) const {
    const auto add_columns = [&]<int Vectors>(Index j) HWY_ATTR {
      Vector sums[Vectors];
      Vector squares[Vectors];
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v] = squares[v] = hn::Zero(tag);
      Vector count = hn::Zero(tag);
      for (std::uint64_t left = mask; left != 0; left &= left - 1) {
        const Index row = std::countr_zero(left);
        const Vector share = hn::Set(tag, shares[row]);
        count = hn::Add(count, share);
        LOCKSTEP_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const Vector value = hn::Load(tag, rows + row * side_ + j + v * lanes<T>);
          const Vector weighted = hn::Mul(share, value);
          sums[v] = hn::Add(sums[v], weighted);
          squares[v] = hn::MulAdd(weighted, value, squares[v]);
        }
      }
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        T* own = out + j + v * lanes<T>;
        hn::Store(hn::Add(hn::Load(tag, own), sums[v]), tag, own);
        hn::Store(hn::Add(hn::Load(tag, own + side_), squares[v]), tag, own + side_);
      }
      if (j == 0) out[2 * side_] += hn::GetLane(count);
    };
    if (mask == 0) return;
    Index j = 0;
    for (; j + 4 * lanes<T> <= side_; j += 4 * lanes<T>) add_columns.template operator()<4>(j);
    for (; j < shape_.width(); j += lanes<T>) add_columns.template operator()<1>(j);
  }

  /// The lower triangle, and what its blocks hold besides.
  void add_products(const Mask& mask, const T* shares, T* product) {
    T* picked = rows_ + tile_rows<T> * side_;
    T* scaled = picked + tile_rows<T> * side_;
    int count = 0;
    for (int word = 0; word < words; ++word) {
      for (std::uint64_t left = mask[word]; left != 0; left &= left - 1, ++count) {
        const Index row = 64 * word + std::countr_zero(left);
        const Vector share = hn::Set(tag, shares[row]);
        for (Index j = 0; j < side_; j += lanes<T>) {
          const Vector values = hn::Load(tag, rows_ + row * side_ + j);
          hn::Store(values, tag, picked + count * side_ + j);
          hn::Store(hn::Mul(values, share), tag, scaled + count * side_ + j);
        }
      }
    }
    for (Index j = 0; j <= shape_.dims; j += across * lanes<T>) {
      for (Index i = j / block * block; i <= shape_.dims; i += block) {
        const auto multiply_with = [&]<int Across>(Index first) {
          multiply_block<Across>(count, scaled + i, side_, picked + first, side_, waiting_ > 0,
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
  Index each_;
  T* rows_;  ///< The tile by rows; for a triangle, followed by one component's rows, plain and weighted.
  T* products_;
  double* sums_;
  std::vector<Mask> masks_;
  int waiting_ = 0;
};

}  // namespace lockstep::ops::cpu
