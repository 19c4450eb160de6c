// Splits on categories. Missing values count as one more category.
#pragma once

#include "ops/gbdt/split_gain.hpp"

namespace lockstep::ops {

/// A column of up to this many levels is split one category against the rest.
inline constexpr int few_levels = 4;
/// Any other sends left at most this many, from either end of their order by G / (H + smoothing).
inline constexpr int most_left_categories = 32;

/// `sums_of(bin)` gives the node's histogram. Writes the chosen bin to `member`.
template <class Histogram>
LOCKSTEP_SHARED Candidate best_single_category(const SplitScorer& scorer, int bins, const Histogram& sums_of,
                                               std::uint32_t* member) {
  double best = 0;
  Sums left;
  for (int bin = 0; bin < bins; ++bin) {
    const Sums sums = sums_of(bin);
    const double score = scorer.score(sums, scorer.rules().l2);
    if (score > best) {
      best = score;
      left = sums;
      *member = bin;
    }
  }
  return {scorer.gain(best), left, 1, SplitKind::one_category};
}

LOCKSTEP_SHARED bool is_ordered(const SplitRules& rules, const Sums& category) {
  return static_cast<double>(category.rows) >= rules.min_level_rows;
}

/// Sorts as (G / (H + smoothing), bin). The low 21 bits are the bin.
LOCKSTEP_SHARED std::uint64_t category_key(const SplitRules& rules, const Sums& category, std::uint32_t bin) {
  const double weight = greater(static_cast<double>(category.hessian) + rules.category_smoothing, 1.0);
  return sort_key(static_cast<double>(category.gradient) / weight) >> 21 << 21 | bin;
}

LOCKSTEP_SHARED std::uint32_t bin_of_key(std::uint64_t key) {
  return static_cast<std::uint32_t>(key & 0x1FFFFF);
}

/// How many to try from each end, of `ordered` categories.
LOCKSTEP_SHARED int categories_to_try(int ordered) { return lesser(most_left_categories, (ordered + 1) / 2); }

/// The best run from the start of `categories`, which are the first `count` from one end of the order.
LOCKSTEP_SHARED Candidate best_category_run(const SplitScorer& scorer, const Sums* categories, int count) {
  const SplitRules& rules = scorer.rules();
  Candidate best{.kind = SplitKind::category_set};
  double best_score = 0;
  Sums left;
  std::int64_t grouped_rows = 0;
  for (int i = 0; i < count; ++i) {
    left = left + categories[i];
    if (scorer.rows() - static_cast<double>(left.rows) < rules.min_group_rows) break;
    if (static_cast<double>(left.rows - grouped_rows) < rules.min_group_rows) continue;
    const double score = scorer.score(left, rules.l2 + rules.category_l2);
    if (score > 0) grouped_rows = left.rows;
    if (score > best_score) {
      best_score = score;
      best.left = left;
      best.bin = static_cast<std::uint16_t>(i + 1);
    }
  }
  best.gain = scorer.gain(best_score);
  return best;
}

}  // namespace lockstep::ops
