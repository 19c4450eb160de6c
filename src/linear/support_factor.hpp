#pragma once

#include "linear/basis.hpp"

namespace lockstep::linear {

/// Cholesky's factor of some rows and columns of a symmetric matrix plus a diagonal. Changing one member, or
/// the matrix by one outer product, costs the square of their number and not its cube.
class SupportFactor {
 public:
  [[nodiscard]] const std::vector<Index>& members() const { return members_; }
  void clear() { members_.clear(); }

  /// Makes the members those that are `wanted`, but for any that the others span.
  void follow(const Eigen::MatrixXd& matrix, const Vector& diagonal, const Eigen::ArrayX<bool>& wanted);
  void remove(Index place);
  /// After sign * v v' was added to the matrix.
  void update(const Eigen::VectorXd& v, double sign);
  [[nodiscard]] Vector solve(const Vector& side) const;

 private:
  [[nodiscard]] Index size() const { return std::ssize(members_); }
  void add(const Eigen::MatrixXd& matrix, const Vector& diagonal, Index member);
  /// Of the rows and columns from `first` on.
  void update_from(Index first, Eigen::VectorXd v, double sign);

  std::vector<Index> members_;
  Eigen::MatrixXd lower_;
};

}  // namespace lockstep::linear
