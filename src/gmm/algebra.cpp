#include "gmm/algebra.hpp"

#include <Eigen/Cholesky>

#include "core/text.hpp"
#include "ops/math.hpp"

namespace lockstep::gmm {
namespace {

using Eigen::MatrixXd, Eigen::VectorXd;

bool is_diagonal(const Component& component) { return component.covariance.size() == component.mean.size(); }

Eigen::Map<const VectorXd> vector_of(std::span<const double> values) {
  return {values.data(), std::ssize(values)};
}

Eigen::Map<const MatrixXd> matrix_of(const Component& component) {
  return {component.covariance.data(), std::ssize(component.mean), std::ssize(component.mean)};
}

/// L, with L L' the matrix.
MatrixXd cholesky(const MatrixXd& matrix) {
  const Eigen::LLT<MatrixXd> factor(matrix);
  if (factor.info() != Eigen::Success)
    fail(ErrorCode::invalid_argument, "a covariance is not positive definite");
  return factor.matrixL();
}

MatrixXd whitened(const MatrixXd& lower, MatrixXd columns) {
  lower.triangularView<Eigen::Lower>().solveInPlace(columns);
  return columns;
}

std::vector<double> values_of(const MatrixXd& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

}  // namespace

std::vector<double> covariance_root(const Component& component) {
  // Eigen keeps L by columns, which is L' by rows.
  return values_of(is_diagonal(component) ? MatrixXd(vector_of(component.covariance).cwiseSqrt())
                                          : cholesky(matrix_of(component)));
}

double log_determinant(const Component& component) {
  if (is_diagonal(component)) return vector_of(component.covariance).array().log().sum();
  return 2 * cholesky(matrix_of(component)).diagonal().array().log().sum();
}

std::vector<double> squared_distances(const Component& component, std::span<const Component> others) {
  MatrixXd offsets(component.mean.size(), others.size());
  for (Index k = 0; k < offsets.cols(); ++k)
    offsets.col(k) = vector_of(others[k].mean) - vector_of(component.mean);
  if (is_diagonal(component)) {
    offsets.array().colwise() /= vector_of(component.covariance).array().sqrt();
  } else {
    offsets = whitened(cholesky(matrix_of(component)), offsets);
  }
  return values_of(offsets.colwise().squaredNorm());
}

double condition(Component& component, std::span<const double> values) {
  std::vector<Index> given;
  std::vector<Index> free;
  for (Index j = 0; j < std::ssize(values); ++j) (std::isnan(values[j]) ? free : given).push_back(j);
  MatrixXd offset = vector_of(values)(given) - vector_of(component.mean)(given);
  MatrixXd mean = vector_of(component.mean)(free);
  MatrixXd covariance;
  VectorXd deviations;
  if (is_diagonal(component)) {
    deviations = vector_of(component.covariance)(given).cwiseSqrt();
    offset.col(0).array() /= deviations.array();
    covariance = vector_of(component.covariance)(free);
  } else {
    const MatrixXd lower = cholesky(matrix_of(component)(given, given));
    const MatrixXd slopes = whitened(lower, matrix_of(component)(given, free)).transpose();
    deviations = lower.diagonal();
    offset = whitened(lower, offset);
    mean += slopes.lazyProduct(offset);
    covariance = matrix_of(component)(free, free);
    covariance -= slopes.lazyProduct(slopes.transpose());
  }
  component.mean = values_of(mean);
  component.covariance = values_of(covariance);
  return -0.5 * (offset.squaredNorm() + static_cast<double>(given.size()) * ops::log_two_pi) -
         deviations.array().log().sum();
}

}  // namespace lockstep::gmm
