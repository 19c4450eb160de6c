#pragma once

#include "data/reader.hpp"
#include "lockstep/schema.hpp"
#include "ops/gbdt/binned_rows.hpp"

namespace lockstep::gbdt {

/// The features of a fit, with their cuts and their places in a histogram. Inputs that never vary get none.
class Binning {
 public:
  Binning(Runtime& runtime, Reader& x, const Schema& schema, int max_bins);

  [[nodiscard]] const std::vector<ops::Feature>& features() const { return features_; }
  /// Inputs without a feature, but for unnamed ones of zeros, which any sparse matrix has.
  [[nodiscard]] const std::vector<std::int32_t>& constant_inputs() const { return constant_inputs_; }
  /// The largest number that falls in the bin.
  [[nodiscard]] double threshold(const ops::Feature& feature, int bin) const {
    return bin < feature.bins - 1 ? cuts_[feature.first_cut + bin - 1] : ops::infinity;
  }

  /// What `apply` will allocate.
  [[nodiscard]] Index bytes_for(const Reader& x) const;
  /// Bins training or validation rows into memory that `arena` then owns.
  ops::BinnedRows apply(Runtime& runtime, Arena& arena, Reader& x) const;

 private:
  void add_feature(std::int32_t input, const std::vector<double>& cuts, int& categorical_features);
  [[nodiscard]] ops::BinnedRows shape_for(const Reader& x) const;

  const Schema& schema_;
  std::vector<ops::Feature> features_;
  std::vector<std::int32_t> constant_inputs_;
  std::vector<double> cuts_;
  ops::BinnedRows layout_;
};

}  // namespace lockstep::gbdt
