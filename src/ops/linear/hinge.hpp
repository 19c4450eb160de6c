// The dual side of a linear SVM. A row's multiplier b is as HingeLoss defines it, and at the optimum the
// coefficients are c times the weighted sum of b x.
#pragma once

#include "ops/linear/row_loss.hpp"

namespace lockstep::ops {

/// Labels of `size_wanted` for one class and its negative for the rest, with anchors in the middle of their
/// range.
struct SignLabels {
  static constexpr int cost = 1;
  const double* classes;
  Index rows;
  int positive;
  double size_wanted;
  double* signs;
  double* anchors;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    signs[row] = classes[row] == positive ? size_wanted : -size_wanted;
    anchors[row] = std::copysign(0.5, signs[row]);
  }
};

/// Weighted sums.
struct DualSums {
  double loss = 0;  ///< Without smoothing.
  double slack =
      0;  ///< By which that exceeds the multiplier's bound on it: the rows' share of the duality gap.
  double positive = 0;  ///< The sizes of the multipliers of each sign.
  double negative = 0;
  double squares = 0;

  LOCKSTEP_SHARED void merge(const DualSums& other) {
    loss += other.loss;
    slack += other.slack;
    positive += other.positive;
    negative += other.negative;
    squares += other.squares;
  }
};

/// Of the true problem, whose classes are 1 and -1 and whose epsilon is this one.
struct MeasureDual {
  using Value = DualSums;
  RowLoss loss;
  Index rows;
  const double* margins;
  double epsilon;
  DualSums* sums;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  [[nodiscard]] LOCKSTEP_SHARED DualSums term(Index row) const {
    const HingeLoss& hinge = loss.hinge;
    const double label = hinge.classifies ? std::copysign(1.0, loss.y.labels[row]) : loss.y.labels[row];
    const double weight = loss.y.weight(row);
    if (weight == 0) return {};
    const double residual = label - margins[row];
    const double excess = greater(0.0, (hinge.classifies ? label * residual : std::abs(residual)) - epsilon);
    const double b = -hinge(loss.y.labels[row], margins[row], loss.anchor(row)).slope;
    const double value = hinge.squared() ? excess * excess : excess;
    const double bound = b * residual - epsilon * std::abs(b) - (hinge.squared() ? b * b / 4 : 0);
    return {weight * value, weight * greater(value - bound, 0.0), weight * greater(b, 0.0),
            weight * greater(-b, 0.0), weight * b * b};
  }
  LOCKSTEP_SHARED void finish(const DualSums& total) const { *sums = total; }
};

/// Writes each row's best multiplier, times the factor for its sign.
struct CopyMultipliers {
  static constexpr int cost = 3;
  RowLoss loss;
  Index rows;
  const double* margins;
  double positive;
  double negative;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const double b = -loss.hinge(loss.y.labels[row], margins[row], loss.anchor(row)).slope;
    out[row] = loss.y.weight(row) != 0 ? b * (b > 0 ? positive : negative) : 0;
  }
};

/// Marks the rows whose margins are within `reach` of where the loss curves.
struct MarkBand {
  static constexpr int cost = 3;
  RowLoss loss;
  Index rows;
  const double* margins;
  double reach;
  std::uint8_t* marks;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const HingeLoss& hinge = loss.hinge;
    const double label = loss.y.labels[row];
    const double pushed = label - margins[row] + hinge.smoothing * loss.anchor(row);
    const double depth = (hinge.classifies ? label * pushed : std::abs(pushed)) - hinge.epsilon;
    marks[row] = depth >= -reach && depth <= hinge.smoothing + reach && loss.y.weight(row) != 0 ? 1 : 0;
  }
};

/// What coordinate descent on the dual keeps between sweeps.
struct SweepState {
  Index active;      ///< The rows at the front of the order that are still visited.
  double violation;  ///< The largest in the latest sweep, as a margin.
  double balance;    ///< c times the weighted sum of the multipliers.
  Index sweeps;
};

/// One sweep of coordinate descent on the dual (Hsieh, Chang, Lin, Keerthi and Sundararajan, 2008), by one
/// team. A free intercept is the multiplier of an augmented Lagrangian that holds the balance at 0.
struct SweepDual {
  Design x;
  RowLoss loss;
  double c;
  double
      ones_square;  ///< 1 for a penalised intercept, and 0 for none. For a free one, the Lagrangian's weight.
  bool frees_intercept;
  std::int32_t* order;
  double* norms;  ///< Each row's squared norm, or 0 until it is known.
  double* multipliers;
  double* coefficients;
  SweepState* state;

  [[nodiscard]] LOCKSTEP_SHARED static int teams() { return 1; }
  [[nodiscard]] LOCKSTEP_SHARED int width() const { return x.dense.count + x.sparse.per_row; }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int /*only*/) const {
    SweepState now = *state;
    const double earlier_violation = now.violation;
    const RandomBits key = draw(0, Purpose::svm_order, now.sweeps++);
    team.once([&] {
      for (auto i = static_cast<std::uint32_t>(now.active); i > 1; --i)
        exchange(i - 1, keyed_bits(key, i) % i);
    });
    now.violation = 0;
    for (Index i = 0; i < now.active;) {
      if (i + 2 < now.active) prefetch(order[i + 1], order[i + 2]);
      const double violation = update(team, order[i], now.balance);
      now.violation = greater(now.violation, violation);
      if (violation >= -earlier_violation) {
        ++i;
        continue;
      }
      // A row that is further inside its bound than any was outside will probably stay there.
      --now.active;
      team.once([&] { exchange(i, now.active); });
    }
    team.once([&] {
      if (frees_intercept) coefficients[x.ones()] += ones_square * now.balance;
      *state = now;
    });
  }

 private:
  LOCKSTEP_SHARED void exchange(Index i, Index j) const {
    const std::int32_t row = order[i];
    order[i] = order[j];
    order[j] = row;
  }

  /// Rows come in a random order, so a CPU asks early for the next one's entries, and for where the one after
  /// has its.
  LOCKSTEP_SHARED void prefetch([[maybe_unused]] Index next, [[maybe_unused]] Index after) const {
#if !defined(__CUDA_ARCH__)
    if (x.sparse.offsets == nullptr) return;
    __builtin_prefetch(x.sparse.offsets + after);
    for (const double* values :
         {loss.y.labels, static_cast<const double*>(norms), static_cast<const double*>(multipliers)})
      __builtin_prefetch(values + next);
    const auto [begin, end] = x.sparse.entries(next);
    for (Index e = begin; e < end; e += 8) {
      __builtin_prefetch(x.sparse.indices + e);
      __builtin_prefetch((x.sparse.values + e).data);
    }
#endif
  }

  /// Returns how far the margin was from agreeing with the multiplier; below 0, how far it is from
  /// disagreeing.
  template <class Team>
  LOCKSTEP_SHARED double update(Team& team, Index row, double& balance) const {
    const HingeLoss& hinge = loss.hinge;
    const double weight = c * loss.y.weight(row);
    if (weight == 0) return -infinity;
    const Run run = x.sparse.entries(row);
    const int count = x.dense.count + static_cast<int>(run.end - run.begin);
    const Index first = run.begin - x.dense.count;
    const auto value = [&](int k) {
      return k < x.dense.count ? x.dense.at(row, k) : x.sparse.value(first + k);
    };
    const auto coefficient = [&](int k) -> double& {
      return coefficients[k < x.dense.count ? k : x.first_sparse() + x.sparse.indices[first + k]];
    };
    double norm = norms[row];
    const double label = loss.y.labels[row];
    const double old = multipliers[row];
    const double intercept = coefficients[x.ones()];
    const double margin = intercept + team.sum(count, [&](int k) { return coefficient(k) * value(k); });
    if (norm == 0) {
      norm = team.sum(count, [&](int k) { return value(k) * value(k); });
      team.once([&] { norms[row] = norm; });
    }
    const double ridge = hinge.squared() ? 0.5 : 0;
    const double residual = label - margin - ridge * old;
    HingeLoss step = hinge;
    step.smoothing = greater(weight * (norm + ones_square) + ridge, 1e-100);
    const double b = -step(label, margin + ridge * old, old).slope;
    if (b != old) {
      const double change = weight * (b - old);
      team.for_each(count, [&](int k) { coefficient(k) += change * value(k); });
      team.once([&] {
        multipliers[row] = b;
        coefficients[x.ones()] = intercept + change * ones_square;
      });
      balance += change;
    }
    const double rise =
        old < hinge.highest(label) ? residual - (old < 0 ? -hinge.epsilon : hinge.epsilon) : -infinity;
    const double fall =
        old > hinge.lowest(label) ? (old > 0 ? hinge.epsilon : -hinge.epsilon) - residual : -infinity;
    return greater(rise, fall);
  }
};

using HingeOperations = List<SignLabels, MeasureDual, CopyMultipliers, MarkBand, SweepDual>;

}  // namespace lockstep::ops
