// Operations that turn margins into predictions and scores, with the same bits on every backend.
#pragma once

#include "ops/exact_sum.hpp"
#include "ops/kinds.hpp"
#include "ops/margins.hpp"
#include "ops/rows.hpp"

namespace lockstep::ops {

struct ApplyLink {
  static constexpr int cost = 20;
  Margins margins;
  Index rows;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const { margins.replace_by_responses(row); }
};

/// A ring of results, so that a replayed step needs no read-back.
struct ResultRing {
  double* values;
  const Index* steps;  ///< Steps finished, this one included; null for a ring of one.
  Index capacity;

  LOCKSTEP_SHARED void write(double value) const {
    values[steps != nullptr ? (*steps - 1) % capacity : 0] = value;
  }
};

enum class Loss : std::int32_t { squared_error, log_loss, correct };

/// Sums weight * loss over the rows.
struct SumLoss {
  using Value = ExactSum;
  Loss loss;
  Margins margins;
  Targets targets;
  ResultRing result;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return targets.rows; }
  [[nodiscard]] LOCKSTEP_SHARED ExactSum term(Index row) const {
    const double label = targets.labels[row];
    const double value = loss == Loss::squared_error     ? squared_error(row, label)
                         : loss == Loss::log_loss        ? log_loss(row, label)
                         : predicted_class(row) == label ? 1
                                                         : 0;
    return ExactSum(targets.weight(row) * value);
  }
  LOCKSTEP_SHARED void finish(const ExactSum& sum) const { result.write(sum.value()); }

  /// With several classes, the distance between the probabilities and the label's indicator.
  [[nodiscard]] LOCKSTEP_SHARED double squared_error(Index row, double label) const {
    const Softmax terms = margins.softmax(row);
    double sum = 0;
    for (int k = 0; k < margins.outputs; ++k) {
      const double wanted = margins.link != Link::softmax ? label : label == k ? 1 : 0;
      const double error = margins.response(row, k, terms) - wanted;
      sum += error * error;
    }
    return sum;
  }

  [[nodiscard]] LOCKSTEP_SHARED double log_loss(Index row, double label) const {
    if (margins.link == Link::softmax) {
      const Softmax terms = margins.softmax(row);
      return log(terms.sum) + (terms.largest - margins.at(row, static_cast<int>(label)));
    }
    const double margin = margins.at(row, 0);
    if (margins.link == Link::sigmoid) return softplus(label == 1 ? -margin : margin);
    // A regression on 0 and 1 may stray outside the probabilities.
    return -log(clamped(label == 1 ? margin : 1 - margin, 1e-15, 1.0));
  }

  [[nodiscard]] LOCKSTEP_SHARED int predicted_class(Index row) const {
    if (margins.link == Link::softmax) return margins.likeliest(row);
    return margins.at(row, 0) > (margins.link == Link::sigmoid ? 0 : 0.5) ? 1 : 0;
  }
};

/// The rows in order of one output's prediction, for the area under the ROC curve.
struct Ranking {
  Index rows;
  std::uint64_t* keys;
  std::int64_t* weights;  ///< Whole numbers: above 0 for a negative row, below for a positive one.
  std::int64_t* below;    ///< rows + 1 running sums of the negative rows' weights.
};

struct StartRanking {
  static constexpr int cost = 10;
  Margins margins;
  Targets targets;
  int output;
  double weight_scale;
  Ranking ranking;
  Softmax* terms;  ///< For each row, under a softmax. Output 0 writes them, and the others read them.

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return targets.rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const bool several = margins.link == Link::softmax;
    const auto weight = static_cast<std::int64_t>(std::ceil(targets.weight(row) * weight_scale));
    if (several && output == 0) terms[row] = margins.softmax(row);
    ranking.keys[row] = sort_key(several ? margins.response(row, output, terms[row]) : margins.at(row, 0));
    ranking.weights[row] = targets.labels[row] == (several ? output : 1) ? -weight : weight;
  }
};

/// Sorts keys and weights together, then fills `below`. A heavy kernel.
struct SortRanking {
  Ranking ranking;
  std::uint64_t* workspace;

  static constexpr Index workspace_size(Index rows) { return 3 * rows + (Index{1} << 16); }
};

/// The weighted share of (positive, negative) pairs that are in order, with ties as halves.
struct MeasureRanking {
  struct Value {
    ExactSum twice_ordered;
    std::int64_t positive = 0;

    LOCKSTEP_SHARED void merge(const Value& other) {
      twice_ordered.merge(other.twice_ordered);
      positive += other.positive;
    }
  };
  Ranking ranking;
  ResultRing result;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return ranking.rows; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index i) const {
    const std::int64_t weight = -ranking.weights[i];
    if (weight <= 0) return {};
    const Run ties = run_around(ranking.keys, ranking.rows, i);
    const auto twice_below = static_cast<double>(ranking.below[ties.begin] + ranking.below[ties.end]);
    return {ExactSum(static_cast<double>(weight) * twice_below), weight};
  }
  LOCKSTEP_SHARED void finish(const Value& sums) const {
    const double pairs =
        static_cast<double>(sums.positive) * static_cast<double>(ranking.below[ranking.rows]);
    result.write(pairs > 0 ? sums.twice_ordered.value() / (2 * pairs) : not_a_number);
  }
};

using MetricOperations = List<ApplyLink, SumLoss, StartRanking, SortRanking, MeasureRanking>;

}  // namespace lockstep::ops
