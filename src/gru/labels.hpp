// A fit's labels and weights on the host, and which rows it trains on.
#pragma once

#include "core/runtime.hpp"
#include "lockstep/gru.hpp"

namespace lockstep::gru {

struct Labels {
  /// Checks them against the model's target.
  Labels(Runtime& runtime, const Field& target, Index rows, const Values& y, const Values& given_weights);

  [[nodiscard]] Labels take(std::span<const Index> rows) const;
  void weigh_classes(const std::vector<double>& factors);
  /// Scales the weights to a mean of 1 over `rows`, and puts the labels in the network's units.
  void normalise(std::span<const Index> rows, const Scaling& target);

  std::vector<double> values;  ///< The number, or the class from 0.
  std::vector<double> weights;

 private:
  Labels() = default;
};

/// Each class's summed weight.
std::vector<double> class_totals(const Labels& labels, const Field& target);
/// What options.class_weights and balance multiply each class's rows by. Empty for a regression.
std::vector<double> class_factors(const Labels& labels, const Field& target, const Options& options);

/// The weighted mean and deviation.
Scaling scaling_of(const Labels& labels);

/// The held-out log loss or RMSE of the best constant for the training rows.
double constant_loss(const Labels& training, const Labels& held_out, const Field& target);

/// Rows of weight 0 are in neither.
struct Split {
  std::vector<Index> training;
  std::vector<Index> held_out;
};

/// Holds out a share of each class, or nothing where that would be too few rows to judge by.
Split split_rows(const Labels& labels, const Field& target, double share, std::uint64_t seed);

}  // namespace lockstep::gru
