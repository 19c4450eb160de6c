// Operations on a tensor's entries, apart from any model.
#pragma once

#include "ops/cp/factors.hpp"
#include "ops/data.hpp"

namespace lockstep::ops {

struct EntrySummary {
  ExactSum sum;
  ExactSum squares;
  Index observed = 0;
  Fault fault;

  LOCKSTEP_SHARED void merge(const EntrySummary& other) {
    sum.merge(other.sum);
    squares.merge(other.squares);
    observed += other.observed;
    fault.merge(other.fault);
  }
};

/// The values that a loss is defined for.
struct Domain {
  double low;
  double high;
  bool ends_only = false;

  [[nodiscard]] LOCKSTEP_SHARED bool holds(double x) const {
    return ends_only ? x == low || x == high : x >= low && x <= high;
  }
};

/// A term is every 32nd entry of a stretch, so that neighbouring threads read neighbouring entries.
template <class T>
struct SurveyEntries {
  using Value = EntrySummary;
  static constexpr Index stride = 32;
  static constexpr Index stretch = 64 * stride;
  const T* x;
  const std::uint8_t* mask;
  Index count;
  Domain domain;
  bool nan_is_missing;
  EntrySummary* summary;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return divide_up(count, stretch) * stride; }
  [[nodiscard]] LOCKSTEP_SHARED EntrySummary term(Index t) const {
    const Index first = t / stride * stretch;
    double sum = 0;
    double squares = 0;
    Index observed = 0;
    bool all_hold = true;
    const Index begin = first + t % stride;
    const auto terms = static_cast<int>(divide_up(lesser(first + stretch, count) - begin, stride));
    LOCKSTEP_OVERLAP
    for (int k = 0; k < terms; ++k) {
      const double value = x[begin + k * stride];
      const bool counts = !is_missing(begin + k * stride, value);
      all_hold &= !counts || domain.holds(value);
      sum += counts ? value : 0;
      squares += counts ? value * value : 0;
      observed += counts ? 1 : 0;
    }
    for (Index i = begin; !all_hold; i += stride) {
      if (!is_missing(i, x[i]) && !domain.holds(x[i])) return {{}, {}, 0, {i, x[i]}};
    }
    return {ExactSum(sum), ExactSum(squares), observed, {}};
  }
  [[nodiscard]] LOCKSTEP_SHARED bool is_missing(Index i, double value) const {
    return mask != nullptr ? mask[i] == 0 : nan_is_missing && std::isnan(value);
  }
  LOCKSTEP_SHARED void finish(const EntrySummary& total) const { *summary = total; }
};

/// `out` may be `x`.
template <class T>
struct ApplyMask {
  static constexpr int cost = 1;
  const T* x;
  const std::uint8_t* mask;
  Index count;
  T* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return count; }
  LOCKSTEP_SHARED void operator()(Index i) const {
    out[i] = mask[i] != 0 ? x[i] : static_cast<T>(not_a_number);
  }
};

/// Copies a block of the caller's matrix into a factor.
template <class T>
struct CopyFactor {
  static constexpr int cost = 3;
  Rows source;
  int width;
  T* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return source.count * width; }
  LOCKSTEP_SHARED void operator()(Index i) const { out[i] = static_cast<T>(source.at(i / width, i % width)); }
};

}  // namespace lockstep::ops
