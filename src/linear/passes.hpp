#pragma once

#include "core/runtime.hpp"
#include "ops/linear/pass.hpp"

namespace lockstep::linear {

/// Sums over the rows, which are not yet divided by their weight.
struct PassSums {
  std::vector<double> gradient;
  ops::RowSums of_rows;
};

/// The products of some rows of a design with coefficients and with slopes, and the workspace for those.
class Passes {
 public:
  Passes(Runtime& runtime, const ops::Design& x, const ops::RowSet& rows, int outputs);

  void find_margins(const double* coefficients, double* margins);
  /// Reads the dense columns once, unless they are too many for a GPU's block. It waits for the backend.
  PassSums find_gradient(const double* coefficients, const ops::RowLoss& loss, double* margins,
                         double* curvatures);

  /// Of one output: the weighted sums of each dense column, and then of its squares.
  std::vector<double> dense_moments(const double* weights);
  /// Likewise for each sparse column or else its squares, where the weights add up to `total`.
  std::vector<double> sparse_moments(const double* weights, double total, bool squares);

 private:
  /// Sweeps the dense columns. With no loss, it finds the margins alone.
  void sweep_one(const double* coefficients, const ops::RowLoss* loss, double* margins, double* curvatures);
  void sweep_several(const double* coefficients, const ops::RowLoss* loss, double* margins,
                     double* curvatures);
  void sweep(const double* coefficients, const ops::RowLoss* loss, double* margins, double* curvatures);
  void scatter(const double* factors, bool squares, const double* bound, double* sums);
  /// The sums on the backend are the dense columns', a RowSums that starts here, and the sparse columns'.
  [[nodiscard]] Index row_sums_at() const {
    return outputs_ == 1 ? x_.ones() : Index{x_.first_sparse()} * outputs_;
  }
  [[nodiscard]] ops::RowSums* row_sums() const {
    return reinterpret_cast<ops::RowSums*>(sums_.data() + row_sums_at());
  }

  Runtime& runtime_;
  ops::Design x_;
  ops::RowSet rows_;
  int outputs_;
  int panel_;
  int part_count_ = 1;
  Index chunk_ = 0;
  Array<double> parts_;
  Array<double> packed_;
  Array<double> copies_;
  Array<double> slopes_;
  Array<double> values_;
  Array<double> sums_;
};

/// How rows are cut up for a product with `size` results: into chunks that are packed at once, and those into
/// parts.
struct Chunks {
  Index rows;
  int parts;

  Chunks(const BackendTraits& backend, Index all_rows, Index row_bytes, Index size);
};

/// How many copies of `size` scattered sums repay their upkeep, where `additions` are made in all.
int copies_for(const BackendTraits& backend, Index additions, Index size);

}  // namespace lockstep::linear
