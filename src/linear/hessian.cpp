#include "linear/hessian.hpp"

#include "core/text.hpp"
#include "linear/selection.hpp"
#include "ops/linear.hpp"

namespace lockstep::linear {
namespace {

// Shares of the diagonal: what rounding may take from the least eigenvalue, and what stands in for no
// curvature.
constexpr double double_jitter = 1e-15;
constexpr double float_jitter = 1e-6;
constexpr double least_curvature = 1e-24;

}  // namespace

void Hessian::measure(const Loss& loss, double curvature, const Sampling& sampling) {
  Runtime& runtime = basis_.runtime;
  const double total = std::max(curvature * loss.weight, 1e-250);
  const double rate = sampling.rows / total;
  std::optional<Selection> sample;
  if (!std::isinf(sampling.rows))
    sample = sample_rows(runtime, loss.rows, loss.curvatures(), rate, ++rounds_);
  const ops::RowSet rows = sample ? sample->rows() : loss.rows;
  const auto count = static_cast<double>(rows.count);

  // Factors are scaled so that their squares add up to about 1.
  const Array<double> factors = runtime.allocate<double>(rows.count * basis_.outputs);
  runtime.run(ops::HessianFactors{basis_.outputs > 1 ? loss.rule : ops::RowLoss{}, rows,
                                  sample ? sample->places() : nullptr, loss.margins(), loss.curvatures(),
                                  rate, 1 / total, factors.data()});
  cholesky_.reset();
  gram_.sum(rows, factors.data(), 1 + count / sampling.rows, sampling.rough);
  gram_.read_as(total / loss.weight * basis_.outputs / loss.basis.outputs, basis_.outputs > 1);
  exact_ = sampling.exact();
  jitter_ = sampling.rough ? float_jitter : double_jitter;

  // A sample may miss a rare column, which then gets the curvature that its spread suggests.
  repairs_ = Vector::Zero(gram_.order());
  if (count < sampling.rows / 2) return;
  const Vector expected = (1 + basis_.drifts(coordinates()).square()) * curvature / loss.basis.outputs;
  repairs_ = (gram_.diagonal() < expected / 64).select(expected / 2, 0.0);
}

void Hessian::factor(const Vector& l2, double unit) {
  const Vector added = l2(coordinates()) + repairs_ + least_curvature * unit;
  for (double jitter = jitter_; jitter < 1e3; jitter *= 30) {
    cholesky_.reset();
    if (cholesky_.emplace(gram_, 1 + jitter, added).exists()) return;
  }
  fail(ErrorCode::invalid_data,
       "the curvature of the loss is not finite: the labels, weights or offsets are too extreme");
}

Vector Hessian::solve(const Vector& gradient) const {
  const Index sides = gradient.size() / basis_.size();
  Eigen::MatrixXd own = gradient.reshaped(sides, basis_.size())(Eigen::all, coordinates()).transpose();
  cholesky().solve(own);
  Vector whole = Vector::Zero(gradient.size());
  Eigen::Map<Eigen::MatrixXd>(whole.data(), sides, basis_.size())(Eigen::all, coordinates()) =
      own.transpose();
  return whole;
}

Eigen::MatrixXd Hessian::to_host(double unit) const {
  Eigen::MatrixXd matrix = gram_.to_host();
  matrix.diagonal().array() = matrix.diagonal().array() * (1 + jitter_) + repairs_ + least_curvature * unit;
  return matrix;
}

}  // namespace lockstep::linear
