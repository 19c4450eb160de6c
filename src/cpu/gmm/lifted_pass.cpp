// The lifted pass, with rows along the vectors. Both products make their features a few at a time, in the
// nearest cache, and use each for every component.
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "cpu/kernels.hpp"
#include "ops/gmm/pass.hpp"

namespace lockstep::ops::cpu {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
constexpr int lanes = hn::MaxLanes(hn::ScalableTag<T>());

// A block of sums fills 24 of 32 registers, or 12 of 16: `block` components by `across` vectors or features.
constexpr int block = 4;
constexpr int across = HWY_TARGET <= HWY_AVX3 ? 6 : 3;
constexpr int weighed_features = 4096 / (across * HWY_LANES(float));
constexpr int summed_features = 12;
/// Bytes of a column of a tile: enough to repay adding across a vector, and few enough for the nearest cache.
constexpr int tile_bytes = 1536;

/// A feature as two columns of the tile, whose last column is ones.
struct Term {
  int left;
  int right;
  Index place;  ///< In the lifted layout, for component 0.
};

/// In an order that uses few columns at a time. The last is the feature 1.
std::vector<Term> list_terms(const Lifting& shape) {
  std::vector<Term> terms;
  for (int first = 0; first < shape.dims; first += 4) {
    for (int slot = 0; slot < 2 * shape.slot_pairs(); ++slot) {
      for (int j = first; j < std::min(first + 4, shape.dims) && slot * shape.dims + j < shape.features();
           ++j)
        terms.push_back({j, slot == 0 ? shape.width() : shape.partner({slot, j}), shape.at(0, {slot, j})});
    }
  }
  for (int j = 0; shape.marks_gaps && j < shape.dims; ++j)
    terms.push_back({shape.gap(j).column, shape.width(), shape.at(0, shape.gap(j))});
  terms.push_back({shape.width(), shape.width(), -1});
  return terms;
}

Index place_of(const Lifting& shape, const Term& term, int k) {
  return term.place < 0 ? shape.at_one(k) : term.place + shape.at(k, {0, 0});
}

/// One member's coefficients in the arithmetic T, as [block of components][term][component].
template <class T>
std::vector<T> pack_coefficients(const Lifting& shape, const std::vector<Term>& terms,
                                 const double* coefficients) {
  const Index count = std::ssize(terms);
  std::vector<T> packed(divide_up(shape.components, block) * block * count);
  for (int k = 0; k < shape.components; ++k) {
    for (Index f = 0; f < count; ++f)
      packed[(k / block * count + f) * block + k % block] =
          static_cast<T>(coefficients[place_of(shape, terms[f], k)]);
  }
  return packed;
}

/// One thread's work on one part of a member's rows.
template <class T>
class Tile {
 public:
  static constexpr int strip_rows = across * lanes<T>;
  static constexpr int most_rows = tile_bytes / sizeof(T);
  static constexpr int stride = most_rows + 64 / sizeof(T);  // so that columns fall on different cache sets

  static Index size(const Lifting& shape) {
    return Index{stride} * (shape.width() + 1 + shape.components + block + summed_features + 3) +
           Index{weighed_features} * strip_rows;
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

  void add(Index first, int count, Totals& totals, double* sums) {
    rows_ = static_cast<int>(divide_up(count, strip_rows)) * strip_rows;
    op_.x.single ? load<float>(first, count) : load<double>(first, count);
    if (shape_.marks_gaps) mark_gaps();
    weigh();
    normalise();
    report(first, count, totals);
    if (sums != nullptr) sum(sums);
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> tag{};

  template <class Cell>
  void load(Index first, int count) {
    const Points& x = op_.x;
    const Cell* cells = static_cast<const Cell*>(x.values) + x.place(member_, first, 0);
    const double* centre = op_.mixtures.centre(member_);
    // Rows of a row-major matrix stay in the nearest cache while each of their columns is taken.
    const int together = x.row_stride == 1 ? count : 32;
    for (int begin = 0; begin < count; begin += together) {
      const int end = std::min(begin + together, count);
      for (int j = 0; j < x.dims; ++j) {
        const Cell* __restrict column = cells + j * x.column_stride;
        T* __restrict out = z_ + Index{j} * stride;
        const double own = centre[j];
        for (int i = begin; i < end; ++i) out[i] = static_cast<T>(column[i * x.row_stride] - own);
      }
    }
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
        hn::Store(hn::IfThenZeroElse(hn::Eq(value, value), hn::Set(tag, 1)), tag,
                  z + Index{shape_.dims} * stride);
      }
    }
    for (int i = 0; i < rows_; ++i) spoil_if_empty(z_ + i, stride, shape_.dims);
  }

  HWY_INLINE void make_feature(const Term& term, int first_row, int rows, T* out) const {
    const T* left = z_ + Index{term.left} * stride + first_row;
    const T* right = z_ + Index{term.right} * stride + first_row;
    for (int i = 0; i < rows; i += strip_rows) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < strip_rows; v += lanes<T>)
        hn::Store(hn::Mul(hn::Load(tag, left + i + v), hn::Load(tag, right + i + v)), tag, out + i + v);
    }
  }

  /// shares[k][row] = sum over f of coefficient[k][f] feature[f][row]
  void weigh() {
    const auto terms = static_cast<int>(terms_.size());
    const int each = static_cast<int>(divide_up(terms, divide_up(terms, weighed_features)));
    for (int first = 0; first < terms; first += each) {
      const int count = std::min(each, terms - first);
      for (int row = 0; row < rows_; row += strip_rows) {
        for (int f = 0; f < count; ++f)
          make_feature(terms_[first + f], row, strip_rows, features_ + f * strip_rows);
        for (Index k = 0; k < shape_.components; k += block)
          weigh_block(packed_ + k * terms + Index{first} * block, count, first > 0,
                      shares_ + k * stride + row);
      }
    }
  }

  HWY_INLINE void weigh_block(const T* coefficients, int count, bool adds, T* out) const {
    Vector sums[block][across];
    LOCKSTEP_UNROLL
    for (int i = 0; i < block; ++i) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < across; ++v) sums[i][v] = hn::Zero(tag);
    }
    const T* features = features_;
    for (int f = 0; f < count; ++f, features += strip_rows, coefficients += block) {
      Vector values[across];
      LOCKSTEP_UNROLL
      for (int v = 0; v < across; ++v) values[v] = hn::Load(tag, features + v * lanes<T>);
      LOCKSTEP_UNROLL
      for (int i = 0; i < block; ++i) {
        const Vector coefficient = hn::Set(tag, coefficients[i]);
        LOCKSTEP_UNROLL
        for (int v = 0; v < across; ++v) sums[i][v] = hn::MulAdd(coefficient, values[v], sums[i][v]);
      }
    }
    LOCKSTEP_UNROLL
    for (int i = 0; i < block; ++i) {
      LOCKSTEP_UNROLL
      for (int v = 0; v < across; ++v) {
        T* own = out + i * stride + v * lanes<T>;
        hn::Store(adds ? hn::Add(sums[i][v], hn::Load(tag, own)) : sums[i][v], tag, own);
      }
    }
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
      Vector sum = hn::Zero(tag);
      for (Index k = 0; k < components; ++k) {
        const Vector below = hn::Sub(hn::Load(tag, shares + k * stride), top);
        const Vector share =
            hard ? hn::IfThenElseZero(hn::Eq(label, hn::Set(tag, static_cast<T>(k))), one)
                 : hn::IfThenElseZero(hn::Gt(below, least), hn::Exp(tag, hn::Max(below, least)));
        hn::Store(share, tag, shares + k * stride);
        sum = hn::Add(sum, share);
      }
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
      for (int f = 0; f < count; ++f) make_feature(terms_[first + f], 0, rows_, features_ + f * stride);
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
    for (int i = 0; i < block; ++i) {
      LOCKSTEP_UNROLL
      for (int f = 0; f < Features; ++f) sums[i][f] = hn::Zero(tag);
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
      double* own = out + place_of(shape_, terms[f], k);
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

template <class T>
void add_part(CpuBackend& backend, int thread, const LiftedPass& op, int member, int part,
              const std::vector<Term>& terms, const std::vector<T>& packed) {
  const Lifting& shape = op.mixtures.shape;
  Tile<T> tile(op, member, terms, packed.data(), backend.scratch<T>(thread, Tile<T>::size(shape)).data());
  double* sums = op.partial.sums != nullptr ? op.partial.of(shape, member, part) : nullptr;
  Totals totals{};
  const Index tiles = divide_up(op.x.rows, Tile<T>::most_rows);
  for (Index i = tiles * part / op.partial.parts; i < tiles * (part + 1) / op.partial.parts; ++i) {
    const Index first = i * Tile<T>::most_rows;
    tile.add(first, static_cast<int>(std::min<Index>(Tile<T>::most_rows, op.x.rows - first)), totals, sums);
  }
  // Rounding a coefficient errs alike in every row. Its effect on the score is the error times the feature's
  // sum.
  const double* exact = op.mixtures.densities(member).coefficients;
  for (Index i = 0; sizeof(T) == 4 && sums != nullptr && i < shape.size(); ++i)
    totals.score += sums[i] != 0 && exact[i] != 0 ? (exact[i] - static_cast<T>(exact[i])) * sums[i] : 0;
  op.partial.totals_of(member, part).add(totals);
}

}  // namespace

void execute(CpuBackend& backend, const LiftedPass& op) {
  const Mixtures& mixtures = op.mixtures;
  const std::vector<Term> terms = list_terms(mixtures.shape);
  struct Member {
    int index;
    std::vector<float> floats;
    std::vector<double> doubles;
  };
  std::vector<Member> members;
  for (int index = 0; index < mixtures.members; ++index) {
    const Status& status = mixtures.statuses[index];
    if (!status.running() || status.tier == Tier::centred) continue;
    const double* coefficients = mixtures.densities(index).coefficients;
    Member& member = members.emplace_back(Member{index, {}, {}});
    // A hard pass turns rounding into a different cluster.
    if (status.tier == Tier::lifted_float && !op.hard(index)) {
      member.floats = pack_coefficients<float>(mixtures.shape, terms, coefficients);
    } else {
      member.doubles = pack_coefficients<double>(mixtures.shape, terms, coefficients);
    }
  }
  backend.threads().run(std::ssize(members) * op.partial.parts, [&](Index job, int thread) {
    const Member& member = members[job / op.partial.parts];
    const auto part = static_cast<int>(job % op.partial.parts);
    member.floats.empty() ? add_part(backend, thread, op, member.index, part, terms, member.doubles)
                          : add_part(backend, thread, op, member.index, part, terms, member.floats);
  });
}

}  // namespace lockstep::ops::cpu
