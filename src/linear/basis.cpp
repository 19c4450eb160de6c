#include "linear/basis.hpp"

#include "core/text.hpp"

namespace lockstep::linear {
namespace {

/// A sparse column's variance is a difference of sums, and means nothing below this share of its mean square.
constexpr double least_sparse_variance = 1e-13;

}  // namespace

Basis::Basis(Runtime& on, int output_count)
    : runtime(on),
      outputs(output_count),
      term_columns{0},
      mask(Vector::Ones(outputs)),
      scales(mask),
      drifts(Vector::Zero(outputs)) {
  for (int k = 0; k < outputs; ++k) free.push_back(k);
}

Basis::Basis(Training& training, int output_count, bool centred)
    : runtime(training.runtime),
      x(training.design.view()),
      outputs(output_count),
      term_columns(training.design.term_columns()) {
  if (size() > std::numeric_limits<std::int32_t>::max())
    fail(ErrorCode::invalid_data, "the terms and classes make ", size(),
         " coefficients, but the limit is 2^31 - 1");
  const Eigen::Map<const Vector> means(training.moments.means.data(), x.columns());
  Vector squares = Eigen::Map<const Vector>(training.moments.variances.data(), x.columns());
  Vector sparse_means = Vector::Zero(x.columns());
  centres = Vector::Zero(x.dense.count);
  if (centred) {
    centres = means.head(x.dense.count);
    for (const auto& [column, middle] : training.moments.bulks) centres[column] = middle;
    sparse_means.tail(x.sparse.count) = means.tail(x.sparse.count);
    squares = squares.max(least_sparse_variance * sparse_means.square());
    training.design.centre(centres.data());
    if (x.sparse.largest != nullptr && x.dense.count > 0)
      training.design.find_largest(training.observations.view().weights);
  } else {
    squares += means.square();
  }
  for (const auto& bulk : training.moments.bulks) outlying.push_back(bulk.first);
  largest = training.design.largest();
  squares[x.ones()] = 1;
  const Vector inverse_spreads = (squares > 0).select(squares.rsqrt(), 1.0);
  column_scales = runtime.upload(inverse_spreads.data(), x.columns());
  scales = for_each_output(inverse_spreads);
  drifts = for_each_output(sparse_means * inverse_spreads);

  mask = Vector::Zero(size());
  for (const std::int32_t column : term_columns) {
    for (int k = 0; k < outputs && squares[column] > 0; ++k) {
      free.push_back(column * outputs + k);
      mask[free.back()] = 1;
    }
  }
}

void Basis::hold(const std::function<bool(Index)>& test) {
  for (const std::int32_t coordinate : free) mask[coordinate] = test(coordinate) ? 0 : 1;
  std::erase_if(free, [&](std::int32_t coordinate) { return mask[coordinate] == 0; });
}

Vector Basis::for_each_output(const Vector& of_columns) const {
  return of_columns.transpose().replicate(outputs, 1).reshaped();
}

Basis Basis::of_columns() const {
  const auto last = Eigen::seqN(outputs - 1, x.columns(), outputs);
  Basis single(runtime, 1);
  single.x = x;
  single.largest = largest;
  single.mask = mask(last);
  single.scales = scales(last);
  single.drifts = drifts(last);
  single.column_scales = runtime.upload(single.scales.data(), x.columns());
  single.free.clear();
  for (const std::int32_t column : term_columns) {
    if (single.mask[column] != 0) single.free.push_back(column);
  }
  return single;
}

void Basis::balance(const Vector& step, Vector& out) const {
  for (int k = 0; k < outputs && x.sparse.count > 0; ++k) {
    const auto own = Eigen::seqN(k, x.columns(), outputs);
    out[intercept(k)] -= (drifts(own) * step(own)).sum();
  }
}

void Basis::remove_drift(Vector& gradient, double times) const {
  for (int k = 0; k < outputs; ++k) {
    const double of_intercept = times * gradient[intercept(k)];
    for (Index i = intercept(k) + outputs; i < size(); i += outputs) gradient[i] -= drifts[i] * of_intercept;
  }
}

void Basis::leave(Eigen::MatrixXd& matrix) const {
  // Intercepts come first among the free coordinates.
  std::vector<Index> intercepts(outputs, -1);
  for (Index j = 0; j < matrix.cols(); ++j) {
    for (Index i = 0; i < matrix.rows(); ++i) {
      const int column = free[i] / outputs;
      Index& own = intercepts[free[i] - column * outputs];
      matrix(i, j) *= scales[free[i]];
      if (column == x.ones()) own = i;
      if (column < x.ones() && own >= 0) matrix(own, j) -= centres[column] * matrix(i, j);
    }
  }
}

Matrix<double> Basis::coefficients(const Vector& point) const {
  Matrix<double> values(std::ssize(term_columns), outputs);
  for (Index term = 0; term < values.rows(); ++term) {
    const Index column = term_columns[term];
    for (int k = 0; k < outputs; ++k) {
      values(term, k) = point[column * outputs + k] * scales[column * outputs + k];
      if (column < x.dense.count) values(0, k) -= values(term, k) * centres[column];
    }
  }
  return values;
}

Vector Basis::point(const Matrix<double>& coefficients) const {
  Vector values = Vector::Zero(size());
  for (Index term = 0; term < coefficients.rows(); ++term) {
    const Index column = term_columns[term];
    for (int k = 0; k < outputs; ++k) {
      values[column * outputs + k] = coefficients(term, k) / scales[column * outputs + k];
      if (column < x.dense.count) values[intercept(k)] += coefficients(term, k) * centres[column];
    }
  }
  return values * mask;
}

}  // namespace lockstep::linear
