#pragma once

#include <algorithm>
#include <utility>

#include "cpu/gmm/members.hpp"

namespace lockstep::ops::cpu {

/// Among many columns, a row has a share worth adding in few components. So each component takes just its own
/// rows, with columns along the vectors.
template <class T>
class SparseSums {
 public:
  static Index size(const Lifting& shape) {
    return serves(shape) ? rows_size(shape) + shape.components * lines_of(shape) * side_of(shape) : 0;
  }
  static bool serves(const Lifting& shape) { return shape.dims >= 24 && shape.components > 1; }

  /// `sums` is where the results go.
  SparseSums(const Lifting& shape, const std::vector<Term>& terms, Members<T> members, T* memory,
             double* sums)
      : shape_(shape),
        terms_(terms),
        members_(std::move(members)),
        side_(side_of(shape)),
        each_(lines_of(shape) * side_),
        rows_(memory),
        products_(rows_ + rows_size(shape)),
        sums_(sums) {}

  /// Returns false, having added nothing, where the dense product is quicker.
  bool add(const T* z, const T* shares, Index first, int rows) {
    const Index pairs = members_.choose(shares, first, rows);
    const Index pair_cost = shape_.full ? side_ * (side_ + 6 * lanes<T>) / 2 : 2 * side_ + 4 * lanes<T>;
    if ((pairs + Index{8} * shape_.components + rows) * pair_cost >
        Index{rows} * shape_.components * std::ssize(terms_))
      return false;

    if (waiting_ == 0) std::fill(rows_, products_ + (shape_.full ? 0 : shape_.components * each_), 0);
    if (shape_.full) {
      turn(z, rows, shape_.width() + 1, side_);
      for (Index k = 0; k < shape_.components; ++k)
        add_products(k, shares + k * tile_stride<T>, products_ + k * each_);
    } else {
      for (int b = 0; b * band < rows; ++b)
        add_band(z + b * band, shares + b * band, b, std::min(band, rows - b * band));
    }
    if (++waiting_ == most_waiting) flush();
    return true;
  }

  void flush() {
    if (std::exchange(waiting_, 0) == 0) return;
    for (const Term& term : terms_) {
      const auto [low, high] = std::minmax(term.left, term.right);
      const Index line = shape_.full ? high : term.feature.slot < 0 ? 2 : term.feature.slot;
      const T* product = products_ + line * side_ + (shape_.full ? low : term.feature.column);
      for (int first = 0; first < shape_.components; first += 8) {
        double* sums = sums_ + term.sum_at(shape_, first);
        for (int k = first; k < std::min(first + 8, shape_.components); ++k)
          sums[k - first] += product[k * each_];
      }
    }
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> tag{};
  /// Tiles that are added in T before they go to the sums.
  static constexpr int most_waiting = 16;
  static constexpr int band = Members<T>::band;
  /// Of uncorrelated columns, whose sums and squares fill half of the registers.
  static constexpr int most_vectors = 4;

  static Index rows_size(const Lifting& shape) {
    return shape.full ? 3 * tile_rows<T> * side_of(shape) : band * most_vectors * lanes<T>;
  }
  /// Whole cache lines; for a triangle, with the ones, and an odd number of them.
  static Index side_of(const Lifting& shape) {
    constexpr Index line = 64 / sizeof(T);
    return line * (shape.full ? divide_up(shape.dims + 1, line) | 1 : divide_up(shape.width(), line));
  }
  /// Of a component's products: a triangle's rows; or the sums, the squares and the count.
  static Index lines_of(const Lifting& shape) { return shape.full ? side_of(shape) : 3; }

  /// Writes some columns of z by rows. The last square may reach on into the ones and the shares, which then
  /// lie where no sum is read.
  void turn(const T* z, int rows, Index columns, Index stride) {
    T* out = rows_;
    for (Index j = 0; j < columns; j += 4) {
      for (int row = 0; row < rows; row += 4) {
        const auto column = [&](int i, Four<T>& values) {
          values = *reinterpret_cast<const Four<T>*>(z + (j + i) * tile_stride<T> + row);
        };
        turn_square(column, out + row * stride + j, stride);
      }
    }
  }

  /// A few columns at a time, which stay in the nearest cache for every component.
  void add_band(const T* z, const T* shares, int of_band, int rows) {
    constexpr Index stride = most_vectors * lanes<T>;
    for (Index j = 0; j < shape_.width(); j += stride) {
      const Index columns = std::min(stride, shape_.width() - j);
      turn(z + j * tile_stride<T>, rows, columns, stride);
      const auto add_columns =
          std::array{&SparseSums::add_squares<1>, &SparseSums::add_squares<2>, &SparseSums::add_squares<3>,
                     &SparseSums::add_squares<4>}[(columns - 1) / lanes<T>];
      (this->*add_columns)(shares, of_band, j);
    }
  }

  template <int Vectors>
  void add_squares(const T* shares, int of_band, Index j) {
    const T* const rows = rows_;
    const Index side = side_;
    for (Index k = 0; k < shape_.components; ++k, shares += tile_stride<T>) {
      T* out = products_ + k * each_;
      for (int line = 0; line < band; line += 64 / sizeof(T))
        __builtin_prefetch(shares + tile_stride<T> + line);
      const Vector least = hn::Set(tag, members_.least(k));
      Vector sums[Vectors];
      Vector squares[Vectors];
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) sums[v] = squares[v] = hn::Zero(tag);
      Vector count = hn::Zero(tag);
      for (const std::size_t row : members_.rows(k, of_band)) {
        const Vector share = hn::Max(hn::Set(tag, shares[row]), least);
        const T* values = rows + row * most_vectors * lanes<T>;
        count = hn::Add(count, share);
        LOCKSTEP_UNROLL
        for (int v = 0; v < Vectors; ++v) {
          const Vector value = hn::Load(tag, values + v * lanes<T>);
          const Vector weighted = hn::Mul(share, value);
          sums[v] = hn::Add(sums[v], weighted);
          squares[v] = hn::MulAdd(weighted, value, squares[v]);
        }
      }
      LOCKSTEP_UNROLL
      for (int v = 0; v < Vectors; ++v) {
        T* own = out + j + v * lanes<T>;
        hn::Store(hn::Add(hn::Load(tag, own), sums[v]), tag, own);
        hn::Store(hn::Add(hn::Load(tag, own + side), squares[v]), tag, own + side);
      }
      if (j == 0) out[2 * side] += hn::GetLane(count);
    }
  }

  /// The lower triangle, and what its blocks hold besides.
  void add_products(Index k, const T* shares, T* product) {
    T* picked = rows_ + tile_rows<T> * side_;
    T* scaled = picked + tile_rows<T> * side_;
    int count = 0;
    for (int b = 0; b < Members<T>::bands; ++b) {
      for (const Index in_band : members_.rows(k, b)) {
        const Index row = b * band + in_band;
        const Vector share = hn::Set(tag, std::max(shares[row], members_.least(k)));
        for (Index j = 0; j < side_; j += lanes<T>) {
          const Vector values = hn::Load(tag, rows_ + row * side_ + j);
          hn::Store(values, tag, picked + count * side_ + j);
          hn::Store(hn::Mul(values, share), tag, scaled + count * side_ + j);
        }
        ++count;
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
  Members<T> members_;
  Index side_;
  Index each_;
  T* rows_;  ///< Some of the tile by rows; for a triangle all, and then one component's rows, plain and
             ///< weighted.
  T* products_;
  double* sums_;
  int waiting_ = 0;
};

}  // namespace lockstep::ops::cpu
