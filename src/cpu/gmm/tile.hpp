// A tile of a lifted pass, with rows along the vectors. Both products make their features a few at a time, in
// the nearest cache, and use each for every component.
#pragma once

#include <span>

#include "cpu/gmm/sparse_sums.hpp"
#include "ops/math.hpp"

#include <hwy/contrib/math/math-inl.h>

namespace lockstep::ops::cpu {

template <class T, class Vector>
HWY_INLINE Vector exp_of(Vector x) {
  Vector power[1];
  exponentiate<T, Vector, 1>({x}, power);
  return power[0];
}

/// One thread's work on one part of a member's rows.
template <class T>
class Tile {
 public:
  static constexpr int strip_rows = across * lanes<T>;
  static constexpr int stride = tile_stride<T>;
  static constexpr int weighed_features = 16384 / (strip_rows * sizeof(T));
  static constexpr int summed_features = 12;
  /// Whose coefficients stay in the second cache for all of a tile's strips.
  static constexpr int factored_columns = 16;

  static Index size(const Lifting& shape) {
    return Index{stride} * (shape.width() + 1 + shape.components + block + summed_features + 3) +
           Index{strip_rows} *
               std::max(weighed_features, factors_columns(shape) ? factored_columns + shape.dims / 2 : 0);
  }

  Tile(const LiftedPass& op, int member, const std::vector<Term>& terms, const T* packed, T* memory)
      : op_(op),
        shape_(op.mixtures.shape),
        member_(member),
        terms_(terms),
        packed_(packed),
        z_(memory),
        shares_(z_ + Index{shape_.width() + 1} * stride),
        weights_(shares_ + Index{shape_.components + block} * stride),
        log_densities_(weights_ + stride),
        labels_(log_densities_ + stride),
        features_(labels_ + stride) {
    std::fill_n(z_ + Index{shape_.width()} * stride, stride, 1);
  }

  void add(Index first, int count, Totals& totals, double* sums, SparseSums<T>* sparse) {
    rows_ = static_cast<int>(divide_up(count, strip_rows)) * strip_rows;
    op_.x.single ? load<float>(first, count) : load<double>(first, count);
    if (shape_.marks_gaps) mark_gaps();
    factors_columns(shape_) ? weigh_factored() : weigh(first + count);
    normalise();
    report(first, count, totals);
    if (sums != nullptr && (sparse == nullptr || !sparse->add(z_, shares_, first, rows_))) sum(sums);
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> tag{};

  /// Rows that stay in the nearest cache while their columns are turned.
  static constexpr int turned_together = 192 / sizeof(T);

  /// Four neighbouring columns, of rows [begin, end).
  template <class Cell>
  HWY_INLINE void turn_columns(const Cell* cells, const double* centre, int begin, int end, T* out) const {
    using Exact = std::common_type_t<Cell, T>;
    // The centre in two parts, where one would round it.
    const Four<double> whole = *reinterpret_cast<const Four<double>*>(centre);
    const Four<Exact> high = __builtin_convertvector(whole, Four<Exact>);
    const Four<Exact> low =
        __builtin_convertvector(whole - __builtin_convertvector(high, Four<double>), Four<Exact>);
    const Index row_stride = op_.x.row_stride;
    for (int i = begin; i < end; i += 4) {
      const auto centred = [&](int row, Four<T>& z) {
        Four<Exact> value =
            __builtin_convertvector(*reinterpret_cast<const Four<Cell>*>(cells + (i + row) * row_stride),
                                    Four<Exact>) -
            high;
        if constexpr (sizeof(Exact) == 4) value -= low;
        z = __builtin_convertvector(value, Four<T>);
      };
      turn_square(centred, out + i, stride);
    }
  }

  template <class Cell>
  void load(Index first, int count) {
    const Points& x = op_.x;
    const Cell* cells = static_cast<const Cell*>(x.values) + x.place(member_, first, 0);
    const double* centre = op_.mixtures.centre(member_);
    const auto load_block = [&](int begin, int end, int first_column, int end_column) {
      for (int j = first_column; j < end_column; ++j) {
        const Cell* __restrict column = cells + j * x.column_stride;
        T* __restrict out = z_ + Index{j} * stride;
        const double own = centre[j];
        for (int i = begin; i < end; ++i) out[i] = static_cast<T>(column[i * x.row_stride] - own);
      }
    };
    const int turned_columns = x.column_stride == 1 && x.row_stride != 1 ? x.dims / 4 * 4 : 0;
    const int turned_rows = count / 4 * 4;
    for (int begin = 0; begin < turned_rows; begin += turned_together) {
      for (int j = 0; j < turned_columns; j += 4)
        turn_columns(cells + j, centre + j, begin, std::min(begin + turned_together, turned_rows),
                     z_ + Index{j} * stride);
    }
    load_block(turned_rows, count, 0, turned_columns);
    load_block(0, count, turned_columns, x.dims);
    for (int j = 0; j < x.dims; ++j)
      std::fill(z_ + Index{j} * stride + count, z_ + Index{j} * stride + rows_, 0);
    for (int i = 0; i < rows_; ++i)
      weights_[i] = i < count ? static_cast<T>(x.weight(member_, first + i)) : 0;
  }

  void mark_gaps() {
    for (Index j = 0; j < shape_.dims; ++j) {
      for (T* z = z_ + j * stride; z < z_ + j * stride + rows_; z += lanes<T>) {
        const Vector value = hn::Load(tag, z);
        hn::Store(hn::IfThenElseZero(hn::Eq(value, value), value), tag, z);
        hn::Store(hn::IfThenElseZero(hn::Eq(value, value), hn::Set(tag, 1)), tag,
                  z + Index{shape_.dims} * stride);
      }
    }
    for (int i = 0; i < rows_; ++i) spoil_if_empty(z_ + i, stride, shape_.dims);
  }

  /// A strip of a feature, from those rows of z.
  HWY_INLINE static void make_feature(const Term& term, const T* z, T* out) {
    const T* left = z + static_cast<std::size_t>(term.left) * stride;
    const T* right = z + static_cast<std::size_t>(term.right) * stride;
    LOCKSTEP_UNROLL
    for (int i = 0; i < strip_rows; i += lanes<T>)
      hn::Store(hn::Mul(hn::Load(tag, left + i), hn::Load(tag, right + i)), tag, out + i);
  }

  /// shares[k][row] = sum over f of coefficient[k][f] feature[f][row]
  /// Meanwhile it asks for the next tile's cells, from row `next` on, if they lie together.
  void weigh(Index next) {
    const Points& x = op_.x;
    const Index row_bytes = x.dims * (x.single ? 4 : 8);
    const char* later = static_cast<const char*>(x.values) + next * row_bytes;
    const bool prefetches = x.row_stride == x.dims && x.column_stride == 1 && next + tile_rows<T> <= x.rows;
    const char* end = later + (prefetches ? tile_rows<T> * row_bytes : 0);
    const Index lines =
        std::min<Index>(divide_up(strip_rows * row_bytes, 64 * divide_up(shape_.components, block)), 16);
    const auto terms = static_cast<int>(terms_.size());
    const int each = static_cast<int>(divide_up(terms, divide_up(terms, weighed_features)));
    for (int first = 0; first < terms; first += each) {
      const int count = std::min(each, terms - first);
      for (int row = 0; row < rows_; row += strip_rows) {
        const T* z = z_ + row;
        T* out = features_;
        for (const Term& term : std::span{terms_}.subspan(first, count))
          make_feature(term, z, std::exchange(out, out + strip_rows));
        const T* ahead = z + strip_rows;
        for (Index k = 0; k < shape_.components; k += block) {
          // With few features for each column, the next strip's would otherwise wait for the second cache.
          for (int n = 0; n < 4 && !shape_.full && ahead < shares_; ++n, ahead += stride) {
            __builtin_prefetch(ahead + strip_rows / 2);
            __builtin_prefetch(ahead + strip_rows - 1);
          }
          for (Index line = 0; line < lines && later < end; ++line, later += 64)
            __builtin_prefetch(later, 0, 2);
          multiply_block<across>(count, packed_ + k * terms + Index{first} * block, block, features_,
                                 strip_rows, first > 0, shares_ + k * stride + row, stride);
        }
      }
    }
  }

  /// The same as the constant plus the sum over j of z_j (coefficient of slot 0 + sum over the other slots of
  /// coefficient times partner). A column's partners are the next ones, in a copy that wraps round.
  void weigh_factored() {
    const int dims = shape_.dims;
    const Index terms = std::ssize(terms_);
    const int shorter = shape_.features() / dims;  // slots of the later columns
    const int longer_columns = shape_.features() % dims;
    const Index components = divide_up(shape_.components, block) * block;
    for (int first = 0; first < dims; first += factored_columns) {
      const int end = std::min(first + factored_columns, dims);
      for (int row = 0; row < rows_; row += strip_rows) {
        for (int j = first; j < end + dims / 2; ++j)
          make_feature({j < dims ? j : j - dims, dims, {}}, z_ + row,
                       features_ + Index{j - first} * strip_rows);
        for (Index k = 0; k < components; k += block) {
          // Small terms are added among themselves first, and the constant comes last.
          alignas(64) std::array<T, block * strip_rows> part{};
          for (int j = first; j < end; ++j)
            add_column(packed_ + k * terms + Index{j * shorter + std::min(j, longer_columns)} * block,
                       shorter + (j < longer_columns ? 1 : 0), features_ + Index{j - first} * strip_rows,
                       part.data());
          for (int i = 0; i < block; ++i) {
            const Vector constant =
                hn::Set(tag, end == dims ? packed_[k * terms + (terms - 1) * block + i] : 0);
            T* shares = shares_ + (k + i) * stride + row;
            for (int at = 0; at < strip_rows; at += lanes<T>) {
              const Vector before = first > 0 ? hn::Load(tag, shares + at) : hn::Zero(tag);
              hn::Store(hn::Add(hn::Add(hn::Load(tag, &part[i * strip_rows + at]), constant), before), tag,
                        shares + at);
            }
          }
        }
      }
    }
  }

  HWY_INLINE static void add_column(const T* coefficients, int slots, const T* z, T* out) {
    multiply_block<across>(slots - 1, coefficients + block, block, z, strip_rows,
                           [&](int i, int v, Vector sum) HWY_ATTR {
                             T* own = out + i * strip_rows + v * lanes<T>;
                             hn::Store(hn::MulAdd(hn::Add(sum, hn::Set(tag, coefficients[i])),
                                                  hn::Load(tag, z + v * lanes<T>), hn::Load(tag, own)),
                                       tag, own);
                           });
  }

  /// A missing cell has made its row's log-densities NaN, and the row gets no share.
  void normalise() {
    // Anything smaller would make products subnormal, and slow.
    const Vector least = hn::Set(tag, sizeof(T) == 4 ? -45 : -300);
    const Vector one = hn::Set(tag, 1);
    const bool hard = op_.hard(member_);
    const Index components = shape_.components;
    for (int row = 0; row < rows_; row += lanes<T>) {
      T* shares = shares_ + row;
      Vector top = hn::Load(tag, shares);
      Vector label = hn::Zero(tag);
      const auto complete = hn::Eq(top, top);
      if (hard || op_.scores.labels != nullptr) {
        for (Index k = 1; k < components; ++k) {
          const Vector value = hn::Load(tag, shares + k * stride);
          label = hn::IfThenElse(hn::Gt(value, top), hn::Set(tag, static_cast<T>(k)), label);
          top = hn::Max(top, value);
        }
      } else {
        for (Index k = 1; k < components; ++k) top = hn::Max(top, hn::Load(tag, shares + k * stride));
      }
      Vector sum = hard ? one : hn::Zero(tag);
      const auto soften = [&]<int Count>(Index k) HWY_ATTR {
        Vector below[Count];
        Vector powers[Count];
        LOCKSTEP_UNROLL
        for (int v = 0; v < Count; ++v) below[v] = hn::Sub(hn::Load(tag, shares + (k + v) * stride), top);
        exponentiate<T>(below, powers);
        LOCKSTEP_UNROLL
        for (int v = 0; v < Count; ++v) {
          const Vector share = hn::IfThenElseZero(hn::Gt(below[v], least), powers[v]);
          hn::Store(share, tag, shares + (k + v) * stride);
          sum = hn::Add(sum, share);
        }
      };
      Index done = 0;
      for (; hard && done < components; ++done)
        hn::Store(hn::IfThenElseZero(hn::Eq(label, hn::Set(tag, static_cast<T>(done))), one), tag,
                  shares + done * stride);
      for (; done + block <= components; done += block) soften.template operator()<block>(done);
      for (; done < components; ++done) soften.template operator()<1>(done);
      const Vector scale = hn::IfThenElseZero(complete, hn::Div(hn::Load(tag, weights_ + row), sum));
      for (Index k = 0; k < components; ++k)
        hn::Store(hn::Mul(hn::Load(tag, shares + k * stride), scale), tag, shares + k * stride);
      hn::Store(hn::Add(top, hn::Log(tag, sum)), tag, log_densities_ + row);
      hn::Store(hn::IfThenElse(complete, label, hn::Neg(one)), tag, labels_ + row);
      if (hn::AllTrue(tag, complete)) continue;
      for (T* z = z_ + row; z < z_ + Index{shape_.dims} * stride; z += stride)
        hn::Store(hn::IfThenElseZero(complete, hn::Load(tag, z)), tag, z);
      hn::Store(hn::IfThenElseZero(complete, hn::Load(tag, weights_ + row)), tag, weights_ + row);
      hn::Store(hn::IfThenElseZero(complete, hn::Load(tag, log_densities_ + row)), tag, log_densities_ + row);
    }
  }

  /// The scores of incomplete rows are overwritten later.
  void report(Index first, int count, Totals& totals) const {
    double score = 0;
    double weight = 0;
#pragma omp simd reduction(+ : score, weight)
    for (int i = 0; i < count; ++i) {
      score += static_cast<double>(weights_[i]) * log_densities_[i];
      weight += weights_[i];
    }
    totals.add({score, weight});
    const RowScores& scores = op_.scores;
    if (scores.labels != nullptr) std::copy_n(labels_, count, scores.labels + first);
    if (scores.log_densities != nullptr) std::copy_n(log_densities_, count, scores.log_densities + first);
    for (Index i = 0; scores.probabilities != nullptr && i < count; ++i) {
      for (Index k = 0; k < shape_.components; ++k)
        scores.probabilities[(first + i) * shape_.components + k] = shares_[k * stride + i];
    }
  }

  /// sums[k][f] += sum over rows of shares[k][row] feature[f][row]
  void sum(double* sums) {
    const auto terms = static_cast<int>(terms_.size());
    for (int first = 0; first < terms; first += summed_features) {
      const int count = std::min(summed_features, terms - first);
      for (int f = 0; f < count; ++f) {
        const Term term = terms_[first + f];
        const T* z = z_;
        T* out = features_ + f * stride;
        for (int row = 0, rows = rows_; row < rows; row += strip_rows) make_feature(term, z + row, out + row);
      }
      for (int k = 0; k < shape_.components; k += block) {
        int f = 0;
        for (; f + across <= count; f += across) sum_block<across>(k, f, &terms_[first + f], sums);
        for (; f < count; ++f) sum_block<1>(k, f, &terms_[first + f], sums);
      }
    }
  }

  /// Components past the last have shares of 0, and room in the layout.
  template <int Features>
  HWY_INLINE void sum_block(int k, int first, const Term* terms, double* out) const {
    Vector sums[block][Features];
    LOCKSTEP_UNROLL
    for (auto& line : sums) {
      LOCKSTEP_UNROLL
      for (Vector& sum : line) sum = hn::Zero(tag);
    }
    const T* features = features_ + first * stride;
    const T* shares = shares_ + Index{k} * stride;
    for (int row = 0; row < rows_; row += lanes<T>) {
      Vector values[Features];
      LOCKSTEP_UNROLL
      for (int f = 0; f < Features; ++f) values[f] = hn::Load(tag, features + f * stride + row);
      LOCKSTEP_UNROLL
      for (int i = 0; i < block; ++i) {
        const Vector share = hn::Load(tag, shares + i * stride + row);
        LOCKSTEP_UNROLL
        for (int f = 0; f < Features; ++f) sums[i][f] = hn::MulAdd(share, values[f], sums[i][f]);
      }
    }
    LOCKSTEP_UNROLL
    for (int f = 0; f < Features; ++f) {
      double* own = out + terms[f].sum_at(shape_, k);
      LOCKSTEP_UNROLL
      for (int i = 0; i < block; ++i) own[i] += hn::GetLane(hn::SumOfLanes(tag, sums[i][f]));
    }
  }

  const LiftedPass& op_;
  const Lifting shape_;
  int member_;
  const std::vector<Term>& terms_;
  const T* packed_;
  T* z_;
  T* shares_;
  T* weights_;
  T* log_densities_;
  T* labels_;
  T* features_;
  int rows_ = 0;  ///< In whole strips.
};

}  // namespace lockstep::ops::cpu
