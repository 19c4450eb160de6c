// A few rows of dense columns, which are read from memory once and then used twice from the cache.
#pragma once

#include <hwy/highway.h>

#include <algorithm>
#include <vector>

#include "ops/linear/design.hpp"

namespace lockstep::ops::cpu::tiles {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::ScalableTag<double>;
using Doubles = hn::Vec<Tag>;
inline constexpr Tag tag;
inline constexpr int lanes = hn::MaxLanes(tag);
inline constexpr int most_rows = 256;

HWY_INLINE Doubles load(const double* values) { return hn::LoadU(tag, values); }
HWY_INLINE Doubles load(const float* values) {
  return hn::PromoteTo(tag, hn::LoadU(hn::Rebind<float, Tag>(), values));
}
HWY_INLINE double total(Doubles values) { return hn::GetLane(hn::SumOfLanes(tag, values)); }

/// Vectors lie along the rows, where those are, four rows at a time. The last vector overlaps the one before.
template <class T>
class AlongRows {
 public:
  static bool suits(const DenseColumns& x) { return x.column_stride == 1 && x.count >= lanes; }

  AlongRows(const DenseColumns& x, const double* coefficients)
      : x_(x),
        last_((x.count - 1) / lanes * lanes),
        coefficients_(last_ + lanes),
        sums_(2 * coefficients_.size()) {
    for (int j = 0; j < x.count && coefficients != nullptr; ++j) coefficients_[slot(j)] = coefficients[j];
  }

  /// Half of the nearest cache.
  [[nodiscard]] int height() const {
    return std::clamp(16'384 / (x_.count * static_cast<int>(sizeof(T))) / group * group, group,
                      most_rows / 4);
  }

  /// Takes up the first rows of `rest`, and will fetch those after them meanwhile.
  void take(const RowSet& rest) {
    count_ = static_cast<int>(std::min<Index>(height(), rest.count));
    for (int i = 0; i < 2 * height(); ++i)
      rows_[i] =
          static_cast<const T*>(x_.values.data) + rest[std::min<Index>(i, rest.count - 1)] * x_.row_stride;
    ahead_ = rows_ + height();
  }

  /// `out` has room for a whole tile.
  void multiply(double* out) const {
    for (int first = 0; first < count_; first += group) {
      Doubles dots[group];
      for (Doubles& dot : dots) dot = hn::Zero(tag);
      sweep<false>(first, [&](int at, const Doubles(&values)[group]) {
        const Doubles coefficient = load(&coefficients_[at]);
        for (int i = 0; i < group; ++i) dots[i] = hn::MulAdd(values[i], coefficient, dots[i]);
      });
      for (int i = 0; i < group; ++i) out[first + i] = total(dots[i]);
    }
  }

  /// `factors` fill a whole tile, with zeros past the last row.
  template <bool Squares>
  void accumulate(const double* factors) {
    double* sums = sums_.data();
    double* squares = sums + coefficients_.size();
    for (int first = 0; first < count_; first += group) {
      Doubles spread[group];
      for (int i = 0; i < group; ++i) spread[i] = hn::Set(tag, factors[first + i]);
      sweep<true>(first, [&](int at, const Doubles(&values)[group]) {
        Doubles sum = load(sums + at);
        for (int i = 0; i < group; ++i) sum = hn::MulAdd(values[i], spread[i], sum);
        hn::StoreU(sum, tag, sums + at);
        if constexpr (Squares) {
          Doubles square = load(squares + at);
          for (int i = 0; i < group; ++i)
            square = hn::MulAdd(hn::Mul(values[i], spread[i]), values[i], square);
          hn::StoreU(square, tag, squares + at);
        }
      });
    }
  }

  [[nodiscard]] double sum(int column, bool of_squares) const {
    return sums_[(of_squares ? coefficients_.size() : 0) + slot(column)];
  }

 private:
  static constexpr int group = 4;

  [[nodiscard]] int slot(int column) const {
    return column < last_ ? column : column + last_ + lanes - x_.count;
  }

  template <bool Fetches, class F>
  HWY_INLINE void sweep(int first, const F& f) const {
    constexpr int line = 64 / sizeof(T);
    const T* rows[group];
    const T* ahead[group];
    for (int i = 0; i < group; ++i) {
      rows[i] = rows_[first + i];
      ahead[i] = ahead_[first + i];
    }
    const double* centres = x_.centres;
    const int last = last_;
    const auto step = [&](int column, int at) {
      Doubles values[group];
      for (int i = 0; i < group; ++i) values[i] = hn::Sub(load(rows[i] + column), load(centres + column));
      f(at, values);
    };
    const auto fetch = [&](int column) {
      for (int i = 0; i < group && Fetches; ++i) __builtin_prefetch(ahead[i] + column, 0, 2);
    };
    int j = 0;
    for (; j + line <= last; j += line) {
      fetch(j);
      LOCKSTEP_UNROLL
      for (int k = 0; k < line; k += lanes) step(j + k, j + k);
    }
    fetch(j);
    for (; j < last; j += lanes) step(j, j);
    step(x_.count - lanes, last);
  }

  DenseColumns x_;
  int last_;
  std::vector<double> coefficients_;
  std::vector<double> sums_;
  int count_ = 0;
  const T* rows_[most_rows / 2] = {};
  const T* const* ahead_ = nullptr;
};

/// Vectors lie down the columns of a centred copy of the tile. It takes any layout.
template <class T>
class DownColumns {
 public:
  DownColumns(const DenseColumns& x, const double* coefficients)
      : x_(x),
        coefficients_(coefficients),
        height_(std::clamp(32'768 / std::max(x.count, 1) / block * block, block, most_rows)),
        tile_(Index{height_} * x.count),
        sums_(2 * x.count) {}

  /// As tall as the second cache allows, since each column is a separate stream from memory.
  [[nodiscard]] int height() const { return height_; }

  void take(const RowSet& rest) {
    const auto count = static_cast<int>(std::min<Index>(height_, rest.count));
    const bool streams = rest.picks == nullptr && x_.row_stride == 1;
    for (int j = 0; j < x_.count; ++j) {
      const T* column = static_cast<const T*>(x_.values.data) + j * x_.column_stride;
      const double centre = x_.centres[j];
      double* out = &tile_[Index{j} * height_];
      if (streams) {
        column += rest.first;
        for (int i = 0; i < count && j + 2 < x_.count; i += 64 / sizeof(T))
          __builtin_prefetch(column + 2 * x_.column_stride + i);
        for (int i = 0; i < count; ++i) out[i] = column[i] - centre;
      } else {
        for (int i = 0; i < count; ++i) out[i] = column[rest[i] * x_.row_stride] - centre;
      }
      std::fill(out + count, out + height_, 0.0);
    }
  }

  void multiply(double* out) const {
    for (int first = 0; first < height_; first += block) {
      Doubles dots[chains];
      for (Doubles& dot : dots) dot = hn::Zero(tag);
      for (int j = 0; j < x_.count; ++j) {
        const double* values = &tile_[Index{j} * height_ + first];
        for (int v = 0; v < chains; ++v)
          dots[v] = hn::MulAdd(load(values + v * lanes), hn::Set(tag, coefficients_[j]), dots[v]);
      }
      for (int v = 0; v < chains; ++v) hn::StoreU(dots[v], tag, out + first + v * lanes);
    }
  }

  template <bool Squares>
  void accumulate(const double* factors) {
    for (int j = 0; j < x_.count; ++j) {
      sums_[j] += dot<false>(&tile_[Index{j} * height_], factors);
      if constexpr (Squares) sums_[x_.count + j] += dot<true>(&tile_[Index{j} * height_], factors);
    }
  }

  [[nodiscard]] double sum(int column, bool of_squares) const {
    return sums_[(of_squares ? x_.count : 0) + column];
  }

 private:
  static constexpr int chains = 4;
  static constexpr int block = chains * lanes;

  template <bool Squares>
  HWY_INLINE double dot(const double* values, const double* factors) const {
    Doubles sums[chains];
    for (Doubles& sum : sums) sum = hn::Zero(tag);
    for (int first = 0; first < height_; first += block) {
      for (int v = 0; v < chains; ++v) {
        const Doubles value = load(values + first + v * lanes);
        const Doubles factor = load(factors + first + v * lanes);
        sums[v] = hn::MulAdd(Squares ? hn::Mul(factor, value) : factor, value, sums[v]);
      }
    }
    return total(hn::Add(hn::Add(sums[0], sums[1]), hn::Add(sums[2], sums[3])));
  }

  DenseColumns x_;
  const double* coefficients_;
  int height_;
  std::vector<double> tile_;
  std::vector<double> sums_;
};

/// Calls f with the kind of tile that suits the columns.
template <class F>
void with_tile(const DenseColumns& x, const double* coefficients, const F& f) {
  const auto of_type = [&]<class T>(T) {
    AlongRows<T>::suits(x) ? f(AlongRows<T>(x, coefficients)) : f(DownColumns<T>(x, coefficients));
  };
  x.values.single ? of_type(float{}) : of_type(double{});
}

}  // namespace lockstep::ops::cpu::tiles
