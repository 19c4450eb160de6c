// What a GLM measures at its margins, besides the loss.
#pragma once

#include "ops/linear/row_loss.hpp"

namespace lockstep::ops {

struct FittedRows {
  RowLoss loss;
  RowSet rows;
  const double* margins;

  /// The derivative of the row's own loss in one margin.
  [[nodiscard]] LOCKSTEP_SHARED double slope(Index place, int k, const ClassOdds& odds) const {
    if (loss.outputs == 1) return loss.unweighted(rows[place], margins[place]).slope;
    return odds.probability(margins[place * loss.outputs + k]) - (loss.y.labels[rows[place]] == k ? 1 : 0);
  }
  [[nodiscard]] LOCKSTEP_SHARED ClassOdds odds(Index place) const {
    return {loss.outputs, [&](int k) { return margins[place * loss.outputs + k]; }};
  }
};

/// Weighted sums of the deviance, the squared Pearson residual, the squared slope, and that times the weight.
struct SumResiduals {
  using Value = Tally<4>;
  FittedRows fit;
  Value* sums;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return fit.rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index place) const {
    const RowLoss& loss = fit.loss;
    const Index row = fit.rows[place];
    const double weight = loss.y.weight(row);
    const double label = loss.y.labels[row];
    if (weight == 0) return {};
    double half = 0;
    double pearson = 0;
    double squares = 0;
    if (loss.outputs == 1) {
      const LossTerm at = loss.unweighted(row, fit.margins[place]);
      half = at.value - (loss.is_hinge ? 0 : loss.likelihood.at_mean(label, label));
      squares = at.slope * at.slope;
      pearson = at.curvature > 0 ? squares / at.curvature : 0;
    } else {
      const ClassOdds odds = fit.odds(place);
      half = odds.loss(fit.margins[place * loss.outputs + static_cast<int>(label)]);
      pearson = std::expm1(half);
      for (int k = 0; k < loss.outputs; ++k) squares += fit.slope(place, k, odds) * fit.slope(place, k, odds);
    }
    return {{2 * weight * half, weight * pearson, weight * squares, weight * weight * squares}};
  }
  LOCKSTEP_SHARED void finish(const Value& total) const { *sums = total; }
};

/// The factors whose sum of outer products is the middle of the sandwich, times scale^2.
struct ScoreFactors {
  static constexpr int cost = 30;
  FittedRows fit;
  bool frequencies;
  double scale;
  double* factors;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return fit.rows.count; }
  LOCKSTEP_SHARED void operator()(Index place) const {
    const double weight = fit.loss.y.weight(fit.rows[place]);
    const ClassOdds odds = fit.odds(place);
    for (int k = 0; k < fit.loss.outputs; ++k) {
      factors[place * fit.loss.outputs + k] =
          weight == 0 ? 0 : scale * (frequencies ? std::sqrt(weight) : weight) * fit.slope(place, k, odds);
    }
  }
};

/// The log-likelihood of the saturated model. Less deviance / (2 dispersion), it is any model's.
struct SaturatedLikelihood {
  using Value = Tally<1>;
  RowLoss loss;
  Index rows;
  double dispersion;
  bool frequencies;
  Value* sum;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index row) const {
    using enum glm::Family;
    const Likelihood& model = loss.likelihood;
    const double weight = loss.y.weight(row);
    const double y = loss.y.labels[row];
    if (weight == 0 || model.family == multinomial) return {};
    const double least = model.at_mean(y, y);
    if (model.family == binomial) {
      const double ways = log_gamma(weight + 1) - log_gamma(weight * y + 1) - log_gamma(weight * (1 - y) + 1);
      return {{y == 0 || y == 1 ? 0 : ways - weight * least}};
    }
    if (model.family == poisson) return {{-weight * (least + log_gamma(y + 1))}};
    if (model.family == negative_binomial) {
      const double rising = log_gamma(y + model.theta) - log_gamma(model.theta) - y * log(model.theta);
      return {{weight * (rising - least - log_gamma(y + 1))}};
    }
    return {{frequencies ? weight * at_own_mean(y, dispersion) : at_own_mean(y, dispersion / weight)}};
  }
  LOCKSTEP_SHARED void finish(const Value& total) const { *sum = total; }

 private:
  [[nodiscard]] LOCKSTEP_SHARED double at_own_mean(double y, double spread) const {
    const double p = loss.likelihood.power;
    if (p == 2) return (-std::log(spread) - 1) / spread - log_gamma(1 / spread) - std::log(y);
    const double saddle_point = -0.5 * (log_two_pi + std::log(spread) + (p != 0 ? p * std::log(y) : 0));
    if (p == 0 || p == 3) return saddle_point;  // which is exact for these two
    if (p > 2) return not_a_number;
    if (y == 0) return 0;
    // A Poisson number j of gamma amounts, summed outwards from the likeliest (Dunn and Smyth, 2005).
    const double rate = std::pow(y, 2 - p) / (spread * (2 - p));
    if (rate > 1e5) return saddle_point;
    const double shape = (2 - p) / (p - 1);
    const double log_z = std::log(rate) + shape * std::log(rate * shape);
    const auto log_term = [&](double j) { return j * log_z - log_gamma(j + 1) - log_gamma(j * shape); };
    const double peak = greater(1.0, std::round(rate));
    double total = 1;
    for (int way = -1; way <= 1; way += 2) {
      for (double j = peak + way, share = 1; j >= 1 && share > 1e-17; j += way)
        total += share = std::exp(log_term(j) - log_term(peak));
    }
    return log_term(peak) + std::log(total / y) - rate * (1 + shape);
  }
};

/// The derivative of the negative binomial log-likelihood in theta.
struct ThetaScore {
  using Value = Tally<1>;
  FittedRows fit;
  double theta;
  Value* sum;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return fit.rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index place) const {
    const Labelled& y = fit.loss.y;
    const Index row = fit.rows[place];
    if (y.weight(row) == 0) return {};
    const double mean = mean_at(fit.loss.likelihood.link, fit.margins[place] + y.offset(row)).value;
    return {{y.weight(row) * (digamma(y.labels[row] + theta) - digamma(theta) - std::log1p(mean / theta) +
                              (mean - y.labels[row]) / (mean + theta))}};
  }
  LOCKSTEP_SHARED void finish(const Value& total) const { *sum = total; }
};

/// The factors of a Hessian in which every row weighs as it was given, except that what is predicted all but
/// perfectly counts for nothing: a label at the end of its range whose loss is under `small`, or a wrong
/// class that unlikely. It counts those.
struct UnsaturatedFactors {
  using Value = Tally<1>;
  FittedRows fit;
  double small;
  double* factors;
  Value* saturated;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return fit.rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED Value term(Index place) const {
    const RowLoss& loss = fit.loss;
    const Index row = fit.rows[place];
    const double label = loss.y.labels[row];
    const ClassOdds odds = fit.odds(place);
    Value count;
    for (int k = 0; k < loss.outputs; ++k) {
      const bool at_end = loss.outputs > 1
                              ? k != label
                              : label == 0 || (label == 1 && loss.likelihood.family == glm::Family::binomial);
      const bool vanishes =
          at_end && (loss.outputs > 1 ? fit.slope(place, k, odds)
                                      : loss.unweighted(row, fit.margins[place]).value) < small;
      factors[place * loss.outputs + k] = vanishes ? 0 : std::sqrt(loss.y.weight(row));
      count.at[0] += vanishes ? loss.y.weight(row) : 0;
    }
    return count;
  }
  LOCKSTEP_SHARED void finish(const Value& total) const { *saturated = total; }
};

struct StepSize {
  double change = 0;
  double margin = 0;

  LOCKSTEP_SHARED void merge(const StepSize& other) {
    change = greater(change, other.change);
    margin = greater(margin, other.margin);
  }
};

/// The largest change in a margin, and the largest margin, among the rows that have weight.
struct MeasureStep {
  using Value = StepSize;
  FittedRows fit;
  const double* before;
  StepSize* found;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return fit.rows.count * fit.loss.outputs; }
  [[nodiscard]] LOCKSTEP_SHARED StepSize term(Index at) const {
    if (fit.loss.y.weights != nullptr && fit.loss.y.weights[fit.rows[at / fit.loss.outputs]] == 0) return {};
    return {std::abs(fit.margins[at] - before[at]), std::abs(fit.margins[at])};
  }
  LOCKSTEP_SHARED void finish(const StepSize& largest) const { *found = largest; }
};

/// The margin of a mean halfway between the label and the labels' mean, which is in any link's range.
struct LinkLabels {
  static constexpr int cost = 20;
  RowLoss loss;
  Index rows;
  double mean;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    out[row] = margin_near(loss.likelihood.link, (loss.y.labels[row] + mean) / 2);
  }
};

/// Adds the offsets to one output's margins, and then turns them into means.
struct MakeMeans {
  static constexpr int cost = 15;
  glm::Link link;
  const double* offsets;
  Index rows;
  double* margins;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    margins[row] = mean_at(link, margins[row] + (offsets != nullptr ? offsets[row] : 0)).value;
  }
};

using StatisticOperations = List<SumResiduals, ScoreFactors, SaturatedLikelihood, ThetaScore,
                                 UnsaturatedFactors, MeasureStep, LinkLabels, MakeMeans>;

}  // namespace lockstep::ops
