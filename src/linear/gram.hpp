#pragma once

#include "linear/basis.hpp"
#include "ops/linear/gram.hpp"

namespace lockstep::linear {

/// A sum of the rows' outer products over some coordinates, in the backend's memory.
class Gram {
 public:
  Gram(const Basis& basis, Coordinates coordinates);

  [[nodiscard]] const Coordinates& coordinates() const { return coordinates_; }
  [[nodiscard]] int order() const { return static_cast<int>(coordinates_.size()); }

  /// Sums anew. The squares of any output's factors add up to at most `bound`, which must suit a float if
  /// `rough`.
  void sum(const ops::RowSet& rows, const double* factors, double bound, bool rough);
  /// The matrix is the sum times this. See ops::AssembleMatrix for `softmax`.
  void read_as(double scale, bool softmax);

  /// With its diagonal times `swell`, plus `added` unless that is empty.
  [[nodiscard]] Array<double> matrix(double swell = 1, const Vector& added = {}) const;
  [[nodiscard]] Eigen::MatrixXd to_host() const;
  [[nodiscard]] Vector diagonal() const;
  [[nodiscard]] Runtime& runtime() const { return basis_.runtime; }

 private:
  template <class T>
  void sum_dense(const ops::LiftedRows& lifted);

  const Basis& basis_;
  Coordinates coordinates_;
  Arena arena_;
  ops::SparseGram sparse_{};
  ops::AssembleMatrix assemble_{};
  Array<double> sums_;
  Array<std::byte> workspace_;
};

/// The factor of a Gram's matrix, with some additions to its diagonal.
class Cholesky {
 public:
  /// See Gram::matrix.
  Cholesky(const Gram& gram, double swell, const Vector& added);

  [[nodiscard]] bool exists() const { return exists_; }
  /// Solves, in place, for each column.
  void solve(Eigen::Ref<Eigen::MatrixXd> sides) const;
  [[nodiscard]] Eigen::MatrixXd inverse() const;
  /// What is left of each diagonal entry once the earlier coordinates have explained what they can.
  [[nodiscard]] Vector pivots() const;

 private:
  Runtime* runtime_;
  int order_;
  Array<double> factor_;
  Eigen::MatrixXd host_factor_;  ///< Instead, where the order is too small to repay a library's call.
  bool exists_;
};

}  // namespace lockstep::linear
