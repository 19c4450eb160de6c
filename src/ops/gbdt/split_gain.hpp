// What a split is worth. Sums and penalties here are in the integer units of the tree's rounded gradients.
#pragma once

#include <array>

#include "ops/gbdt/binned_rows.hpp"

namespace lockstep::ops {

/// Over some rows. `rows` is meaningful only where histograms count them.
struct Sums {
  std::int64_t gradient = 0;
  std::int64_t hessian = 0;
  std::int64_t rows = 0;

  LOCKSTEP_SHARED Sums operator+(const Sums& b) const {
    return {gradient + b.gradient, hessian + b.hessian, rows + b.rows};
  }
  LOCKSTEP_SHARED Sums operator-(const Sums& b) const {
    return {gradient - b.gradient, hessian - b.hessian, rows - b.rows};
  }
  [[nodiscard]] LOCKSTEP_SHARED bool empty() const { return (gradient | hessian | rows) == 0; }
  bool operator==(const Sums&) const = default;
};

struct SplitRules {
  double l1;
  double l2;
  double min_hessian;  ///< At least 1, which also keeps a side from being empty.
  double min_rows;
  double min_gain;
  double category_l2;
  double category_smoothing;
  double min_level_rows;  ///< For a category to be ordered at all.
  double min_group_rows;
};

enum class SplitKind : std::uint8_t { threshold, one_category, category_set };

/// The best split of one feature at one node.
struct Candidate {
  double gain = 0;  ///< 0 where there is none.
  Sums left{};
  std::uint16_t bin = 0;  ///< The last bin on the left, or the number of categories there.
  SplitKind kind = SplitKind::threshold;
  bool missing_left = false;
};

/// A threshold and its score. Of equal scores the lower bin wins, and then missing values on the right.
struct Threshold {
  double score = 0;
  int order = 0;  ///< 2 * bin + missing_left

  [[nodiscard]] LOCKSTEP_SHARED bool beats(const Threshold& other) const {
    return score > other.score || (score == other.score && order < other.order);
  }
  [[nodiscard]] LOCKSTEP_SHARED int bin() const { return order / 2; }
  [[nodiscard]] LOCKSTEP_SHARED bool missing_left() const { return order % 2 != 0; }
};

/// Scores the ways to split one node: a side is worth max(|G| - l1, 0)^2 / (H + l2).
class SplitScorer {
 public:
  LOCKSTEP_SHARED SplitScorer(const SplitRules& rules, const Sums& total)
      : rules_(rules),
        gradient_(static_cast<double>(total.gradient)),
        hessian_(static_cast<double>(total.hessian)),
        rows_(static_cast<double>(total.rows)) {}

  /// The worth of both sides, over one denominator; 0 if the rules forbid them.
  [[nodiscard]] LOCKSTEP_SHARED double score(double gradient, double hessian, double rows, double l2) const {
    const double right_hessian = hessian_ - hessian;
    const double left_weight = hessian + l2;
    const double right_weight = right_hessian + l2;
    const double worth =
        (shrunk_square(gradient) * right_weight + shrunk_square(gradient_ - gradient) * left_weight) /
        greater(left_weight * right_weight, 1.0);
    const double spare = lesser(lesser(hessian, right_hessian) - rules_.min_hessian,
                                lesser(rows, rows_ - rows) - rules_.min_rows);
    return spare >= 0 ? worth : 0;
  }

  [[nodiscard]] LOCKSTEP_SHARED double score(const Sums& left, double l2) const {
    return score(static_cast<double>(left.gradient), static_cast<double>(left.hessian),
                 static_cast<double>(left.rows), l2);
  }

  /// The score less the node's own worth; 0 unless that passes min_gain and what rounding alone could give.
  [[nodiscard]] LOCKSTEP_SHARED double gain(double score) const {
    // Rounding adds a variance of up to 1/4 to each row's g and h. This is 32 such variances at h = 2^14.
    const double step = gradient_ / hessian_;
    const double noise = 0x1p-11 * (1 + step * step);
    const double gain = score - shrunk_square(gradient_) / (hessian_ + rules_.l2);
    return gain > greater(rules_.min_gain, noise) ? gain : 0;
  }

  /// `left` is what the threshold sends left. Where the node has no missing values, they join the heavier
  /// side.
  [[nodiscard]] LOCKSTEP_SHARED Candidate candidate(const Threshold& best, const Sums& left,
                                                    bool any_missing) const {
    const bool heavier_left = 2 * static_cast<double>(left.hessian) > hessian_;
    return {gain(best.score), left, static_cast<std::uint16_t>(best.bin()), SplitKind::threshold,
            any_missing ? best.missing_left() : heavier_left};
  }

  [[nodiscard]] LOCKSTEP_SHARED const SplitRules& rules() const { return rules_; }
  [[nodiscard]] LOCKSTEP_SHARED double rows() const { return rows_; }

 private:
  [[nodiscard]] LOCKSTEP_SHARED double shrunk_square(double gradient) const {
    const double shrunk = greater(std::abs(gradient) - rules_.l1, 0.0);
    return shrunk * shrunk;
  }

  SplitRules rules_;
  double gradient_;
  double hessian_;
  double rows_;
};

}  // namespace lockstep::ops
