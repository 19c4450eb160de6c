// Operations on what a linear model knows of each row besides its inputs.
#pragma once

#include "ops/data.hpp"
#include "ops/linear/design.hpp"

namespace lockstep::ops {

struct Labelled {
  const double* labels = nullptr;   ///< The number to predict, or the class from 0.
  const double* weights = nullptr;  ///< Null for all 1.
  const double* offsets = nullptr;  ///< Null for all 0.

  [[nodiscard]] LOCKSTEP_SHARED double weight(Index row) const {
    return weights != nullptr ? weights[row] : 1;
  }
  [[nodiscard]] LOCKSTEP_SHARED double offset(Index row) const {
    return offsets != nullptr ? offsets[row] : 0;
  }
};

/// Copies one column, through `lookup` if that is given. A value outside [low, high] becomes 0, and its row
/// gets a weight of 0 if `dropped_weights` is given. Finds the first such value.
struct ReadLabels {
  using Value = Fault;
  Rows x;
  Lookup lookup;
  double low;
  double high;
  double* out;
  double* dropped_weights;
  Fault* fault;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count; }
  [[nodiscard]] LOCKSTEP_SHARED Fault term(Index row) const {
    const double given = x.at(row, 0);
    const double value = lookup.columns != nullptr ? lookup.level(0, given) : given;
    const bool usable = value >= low && value <= high;
    out[row] = usable ? value : 0;
    if (!usable && dropped_weights != nullptr) dropped_weights[row] = 0;
    return usable ? Fault{} : Fault{row, given};
  }
  LOCKSTEP_SHARED void finish(const Fault& first) const { *fault = first; }
};

/// Of the rows whose weight is not 0.
struct LabelSummary {
  double rows = 0;
  double weight = 0;
  double mean = 0;
  double scatter = 0;  ///< The weighted sum of squares about the mean.
  double fractional_weights = 0;
  Index first_row = Fault::none;

  LOCKSTEP_SHARED void merge(const LabelSummary& other) {
    if (other.weight == 0) return;
    const double shift = other.mean - mean;
    const double share = other.weight / (weight + other.weight);
    scatter += other.scatter + shift * shift * weight * share;
    mean += shift * share;
    weight += other.weight;
    rows += other.rows;
    fractional_weights += other.fractional_weights;
    first_row = lesser(first_row, other.first_row);
  }
};

/// With `indicated` of 0 or more, summarises whether the label is that class instead of the label.
struct SummariseLabels {
  using Value = LabelSummary;
  Labelled y;
  RowSet rows;
  int indicated;
  LabelSummary* summary;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows.count; }
  [[nodiscard]] LOCKSTEP_SHARED LabelSummary term(Index place) const {
    const Index row = rows[place];
    const double weight = y.weight(row);
    const double label = indicated < 0 ? y.labels[row] : y.labels[row] == indicated ? 1 : 0;
    return {1, weight, label, 0, weight != std::floor(weight) ? 1.0 : 0.0, row};
  }
  LOCKSTEP_SHARED void finish(const LabelSummary& total) const { *summary = total; }
};

/// out = weight times the factor of the row's class, or the weight alone where there are no factors.
struct WeighRows {
  static constexpr int cost = 2;
  Labelled y;
  Index rows;
  const double* factors;
  double* out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    out[row] = y.weight(row) * (factors != nullptr ? factors[static_cast<Index>(y.labels[row])] : 1);
  }
};

/// Turns one mark of a dropped row into the other: a weight of 0 into values of NaN, or else the reverse,
/// which leaves values of 0.
struct MarkDropped {
  static constexpr int cost = 2;
  double* values;
  int outputs;
  Index rows;
  double* weights;
  bool from_weights;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return rows; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    if (from_weights ? weights[row] != 0 : !std::isnan(values[row * outputs])) return;
    weights[row] = 0;
    for (int k = 0; k < outputs; ++k) values[row * outputs + k] = from_weights ? not_a_number : 0;
  }
};

using LabelOperations = List<ReadLabels, SummariseLabels, WeighRows, MarkDropped>;

}  // namespace lockstep::ops
