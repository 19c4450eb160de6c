#pragma once

#include "data/targets.hpp"
#include "ops/linear/labels.hpp"

namespace lockstep::linear {

/// The numbers that a label may be.
struct LabelRange {
  double low = -largest_target;
  double high = largest_target;
  std::string rule = "labels must be finite, and within 1e18 of 0";
};

/// Checked labels, weights and offsets in the backend's memory.
class Observations {
 public:
  /// Where `drops`, a row whose label or offset is unusable gets a weight of 0 instead of an error.
  Observations(Runtime& runtime, const Field& target, const LabelRange& range, const Dataset& data,
               const Values& offsets, bool drops);

  [[nodiscard]] const ops::Labelled& view() const { return view_; }
  [[nodiscard]] Index rows() const { return rows_; }
  /// Not null where `drops`.
  [[nodiscard]] double* weights() const { return weights_.data(); }

  /// Throws where no row has weight.
  [[nodiscard]] ops::LabelSummary summarise(const ops::RowSet& rows) const;
  /// Each class's share of the weight.
  [[nodiscard]] std::vector<double> class_shares(const ops::RowSet& rows, int classes) const;
  /// Multiplies each row's weight by its class's factor.
  void weigh_classes(const std::vector<double>& factors);

 private:
  Runtime& runtime_;
  Index rows_;
  Array<double> weights_;
  Array<double> labels_;
  Array<double> offsets_;
  ops::Labelled view_;
};

/// Checked offsets in the backend's memory, or none where none are given. Missing ones stay NaN if they may.
Array<double> read_offsets(Runtime& runtime, const Values& offsets, Index rows, bool may_be_missing);

}  // namespace lockstep::linear
