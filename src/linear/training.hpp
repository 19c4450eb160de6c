#pragma once

#include "linear/design.hpp"
#include "linear/observations.hpp"

namespace lockstep::linear {

/// Weighted moments of each of a design's columns.
struct Moments {
  std::vector<double> means;
  std::vector<double> variances;  ///< Exactly 0 for a constant dense column.
  /// The dense columns whose variance a few far rows make, and where the other rows lie.
  std::vector<std::pair<int, double>> bulks{};
};

/// The rows of a fit, complete and measured. The dense columns' centres are left for the fit to set.
struct Training {
  /// `schema` has its target and levels settled. It and the reader must outlive this.
  Training(Runtime& on, Reader& reader, const Schema& schema, const LabelRange& range, const Dataset& data,
           const Values& offsets, Missing missing);

  /// Finds the summary and the moments anew, after the weights have changed.
  void measure();
  /// So that they can be centred: a CSR column whose mean dwarfs its spread would lose its precision. Says
  /// whether there were any.
  bool make_off_centre_columns_dense();
  /// Where most of a CSR matrix's columns are empty, makes those one column, so that solvers' vectors are
  /// short.
  void merge_empty_columns();
  /// For a model's term_means.
  [[nodiscard]] std::vector<double> term_means() const;

  Runtime& runtime;
  Observations observations;
  Design design;
  ops::LabelSummary summary;
  Moments moments;
  std::vector<std::string> warnings;  ///< Of rows that were dropped.
};

/// The seconds of one CPU core that a GPU could save on so many passes, after what the upload costs.
double worth_of_passes(const Source& x, double passes);

/// Throws unless there are rows, and a label for each.
void check_shapes(const Dataset& data);

}  // namespace lockstep::linear
