// Some rows of a task, turned so that they lie along the vectors. Columns are broadcast against them from
// where they lie, with a block of products in the registers. Sparse entries meet through an index of the
// rows' terms.
#pragma once

#include "cpu/gmm/tile.hpp"
#include "ops/svm/kernel_values.hpp"

namespace lockstep::ops::cpu {

template <class T>
class KernelPanel {
 public:
  static constexpr int vectors = 3;
  static constexpr int strip = vectors * lanes<T>;
  /// Columns at a time, whose sums fill 24 of 32 registers, or 12 of 16.
  static constexpr int height = HWY_TARGET <= HWY_AVX3 ? 8 : 4;
  /// So that their lines stay in the nearest cache.
  static constexpr int most_rows = 3072 / sizeof(T);
  using Lines = T[height][most_rows];

  /// The values of T that a panel of up to `rows`, in whole strips, works in.
  static Index size(const KernelValues<T>& op, Index rows) {
    return rows * op.left.width + (op.has_entries() ? op.left.term_count : 0);
  }

  void load(const KernelValues<T>& op, const KernelTask& task, Index first, int rows, T* dense) {
    const Index width = op.left.width;
    op_ = &op;
    rows_ = static_cast<int>(divide_up(rows, strip)) * strip;
    dense_ = dense;
    places_ = reinterpret_cast<std::uint32_t*>(dense + rows_ * width);
    for (int i = 0; i < rows_; ++i) {
      points_[i] = task.row_point(first + std::min(i, rows - 1));
      half_norms_[i] = op.left.half_norms[points_[i]];
    }
    for (int i = 0; i < rows_; i += 4) {
      T* out = dense + i / strip * strip * width + i % strip;
      const auto row = [&](int r) { return op.left.dense + points_[i + r] * width; };
      Index k = 0;
      for (; strip % 4 == 0 && k + 4 <= width; k += 4)
        turn_square([&](int r, Four<T>& four) { four = *reinterpret_cast<const Four<T>*>(row(r) + k); },
                    out + k * strip, strip);
      for (int r = i; r < std::min(i + 4, rows_); ++r) {
        for (Index rest = k; rest < width; ++rest)
          dense[(r / strip * width + rest) * strip + r % strip] = row(r - i)[rest];
      }
    }
    if (op.has_entries()) index_entries(rows);
  }

  /// Writes the kernel values of the first `count` points. The rest must be valid too.
  void evaluate(const Index (&points)[height], int count, Lines& lines) const {
    for (int j = 0; op_->has_entries() && j < height; ++j) {
      std::fill_n(lines[j], rows_, 0);
      if (j < count) add_entries(op_->right.runs[points[j]], lines[j]);
    }
    multiply(points, lines);
    for (int j = 0; j < count; ++j) apply_kernel(op_->right.half_norms[points[j]], lines[j]);
  }

 private:
  using Vector = hn::Vec<hn::ScalableTag<T>>;
  static constexpr hn::ScalableTag<T> tag{};

  struct Posting {
    std::int32_t row;
    T value;
  };
  struct Stretch {
    std::int32_t term;
    Index begin = 0;
    Index end = 0;
  };

  /// A place counts only if its stretch points back, so the places of a wide matrix need no clearing.
  [[nodiscard]] bool holds(std::int32_t term) const {
    return places_[term] < stretches_.size() && stretches_[places_[term]].term == term;
  }

  /// A counting sort of the rows' entries by term.
  void index_entries(int rows) {
    const KernelPoints<T>& left = op_->left;
    const auto for_each_entry = [&](const auto& f) {
      for (int i = 0; i < rows; ++i) {
        for (auto [e, end] = left.runs[points_[i]]; e < end; ++e) f(i, left.terms[e], left.values[e]);
      }
    };
    stretches_.clear();
    for_each_entry([&](int, std::int32_t term, T) {
      if (!holds(term)) {
        places_[term] = static_cast<std::uint32_t>(stretches_.size());
        stretches_.push_back({term});
      }
      ++stretches_[places_[term]].end;
    });
    Index total = 0;
    for (Stretch& stretch : stretches_)
      stretch.begin = stretch.end = std::exchange(total, total + stretch.end);
    postings_.resize(total);
    for_each_entry([&](int i, std::int32_t term, T value) {
      postings_[stretches_[places_[term]].end++] = {i, value};
    });
  }

  void add_entries(Run run, T* __restrict line) const {
    for (Index e = run.begin; e < run.end; ++e) {
      if (!holds(op_->right.terms[e])) continue;
      const Stretch& stretch = stretches_[places_[op_->right.terms[e]]];
      const T value = op_->right.values[e];
      for (Index at = stretch.begin; at < stretch.end; ++at)
        line[postings_[at].row] += value * postings_[at].value;
    }
  }

  HWY_NOINLINE void multiply(const Index (&points)[height], Lines& lines) const {
    const Index width = op_->right.width;
    const bool adds = op_->has_entries();
    const T* columns[height];
    for (int j = 0; j < height; ++j) columns[j] = op_->right.dense + points[j] * width;
    const T* next = dense_;
    for (int i = 0; i < rows_; i += strip) {
      Vector sums[height][vectors];
      const auto for_each_sum = [&](const auto& f) HWY_ATTR {
        LOCKSTEP_UNROLL
        for (int j = 0; j < height; ++j) {
          LOCKSTEP_UNROLL
          for (int v = 0; v < vectors; ++v) f(sums[j][v], j, v * lanes<T>);
        }
      };
      for_each_sum([&](Vector& sum, int j, int at)
                       HWY_ATTR { sum = adds ? hn::Load(tag, lines[j] + i + at) : hn::Zero(tag); });
      for (Index k = 0; k < width; ++k, next += strip) {
        for_each_sum([&](Vector& sum, int j, int at) HWY_ATTR {
          sum = hn::MulAdd(hn::Set(tag, columns[j][k]), hn::Load(tag, next + at), sum);
        });
      }
      for_each_sum([&](Vector& sum, int j, int at) HWY_ATTR { hn::Store(sum, tag, lines[j] + i + at); });
    }
  }

  /// KernelFunction, on a line of products.
  HWY_NOINLINE void apply_kernel(T half_norm, T* line) const {
    const KernelFunction kernel = op_->kernel;
    if (!kernel.radial()) {
      const Vector constant = hn::Set(tag, static_cast<T>(kernel.constant));
      const auto times = [](Vector a, Vector b) HWY_ATTR { return hn::Mul(a, b); };
      for (T* at = line; at < line + rows_; at += lanes<T>)
        hn::Store(whole_power(hn::Add(hn::Load(tag, at), constant), kernel.degree, times), tag, at);
      return;
    }
    // Smaller values are taken as 0. They would only lead to subnormal products, which are slow.
    const Vector least = hn::Set(tag, static_cast<T>(sizeof(T) == 4 ? -50 : -500));
    for (int i = 0, rows = rows_; i < rows; i += strip) {
      Vector powers[vectors];
      Vector values[vectors];
      LOCKSTEP_UNROLL
      for (int v = 0; v < vectors; ++v) {
        const Vector norms = hn::Add(hn::Set(tag, half_norm), hn::Load(tag, half_norms_ + i + v * lanes<T>));
        powers[v] = hn::Min(hn::Sub(hn::Load(tag, line + i + v * lanes<T>), norms), hn::Zero(tag));
      }
      exponentiate<T>(powers, values);
      LOCKSTEP_UNROLL
      for (int v = 0; v < vectors; ++v)
        hn::Store(hn::IfThenElseZero(hn::Gt(powers[v], least), values[v]), tag, line + i + v * lanes<T>);
    }
  }

  HWY_ALIGN T half_norms_[most_rows];
  Index points_[most_rows];
  const KernelValues<T>* op_ = nullptr;
  const T* dense_ = nullptr;  ///< [strip][coordinate][row]
  int rows_ = 0;
  std::uint32_t* places_ = nullptr;  ///< Each term's stretch.
  std::vector<Stretch> stretches_;
  std::vector<Posting> postings_;
};

}  // namespace lockstep::ops::cpu
