// Data for kernel SVMs, and their definition in plain loops.
#pragma once

#include "lockstep/svm.hpp"
#include "support/checks.hpp"
#include "support/samples.hpp"

namespace lockstep::test::svm_kernel {

inline constexpr svm::Kernel rbf = svm::Kernel::rbf;
inline constexpr svm::Kernel polynomial = svm::Kernel::polynomial;

/// Rows from a formula, so that other libraries can be given the same.
struct Waves {
  explicit Waves(Index rows, Index first = 0) {
    x = matrix_of<double>(rows, 5, [&](Index row, Index j) {
      const Index i = first + row;
      return 2 * std::sin((i * i * (j + 2) + 7 * i * j) % 1009 + j);
    });
    numbers = vector_of(rows, [&](Index i) {
      return x(i, 0) * x(i, 1) + x(i, 2) + std::sin((first + i) * (first + i) % 997);
    });
    signs = vector_of(rows, [&](Index i) { return numbers[i] > 0; });
    grades = vector_of(rows, [&](Index i) { return std::clamp(std::ceil(numbers[i]) + 1, 0.0, 3.0); });
  }

  [[nodiscard]] Matrix<float> floats() const {
    return matrix_of(x.rows(), x.columns(), [&](Index i, Index j) { return x(i, j); });
  }
  /// The first column, and three of 90 others in each row.
  [[nodiscard]] Matrix<double> spread() const {
    return matrix_of<double>(x.rows(), 91, [&](Index i, Index j) {
      const Index source = 1 + (j - 1) / 30;
      return j == 0 ? x(i, 0) + 3 : (j - 1) % 30 == static_cast<Index>(x(i, source) * 7 + 15) ? x(i, 4) : 0;
    });
  }
  /// Columns 1 and 3 become categories of four levels.
  [[nodiscard]] Table table() const {
    std::vector<Column> columns;
    for (Index j = 0; j < x.columns(); ++j) {
      const std::string name(1, static_cast<char>('a' + j));
      const auto codes = vector_of<std::int32_t>(x.rows(), [&](Index i) { return level(i, j); });
      columns.push_back(j % 2 == 1
                            ? Column::categorical(name, codes, {"p", "q", "r", "s"})
                            : Column::numeric(name, vector_of(x.rows(), [&](Index i) { return x(i, j); })));
    }
    return Table(columns);
  }
  /// The table's terms.
  [[nodiscard]] Matrix<double> one_hot() const {
    return matrix_of<double>(x.rows(), 11, [&](Index i, Index j) {
      return j % 5 == 0 ? x(i, j / 5 * 2) : level(i, j / 5 * 2 + 1) == j % 5 - 1 ? 1 : 0;
    });
  }
  [[nodiscard]] int level(Index i, Index j) const { return std::min(static_cast<int>(x(i, j) + 2), 3); }

  Matrix<double> x;
  std::vector<double> numbers;
  std::vector<double> signs;
  std::vector<double> grades;  ///< Four classes.
};

inline double naive_kernel(const svm::Options& options, std::span<const double> u,
                           std::span<const double> v) {
  double sum = 0;
  for (std::size_t j = 0; j < u.size(); ++j)
    sum += options.kernel == rbf ? (u[j] - v[j]) * (u[j] - v[j]) : u[j] * v[j];
  return options.kernel == rbf ? std::exp(-options.gamma * sum)
                               : std::pow(options.gamma * sum + options.coef0, options.degree);
}

/// NaN matches only NaN.
inline double farthest(const Matrix<double>& found, const Matrix<double>& expected) {
  if (found.rows() != expected.rows() || found.columns() != expected.columns()) return HUGE_VAL;
  double largest = 0;
  for (std::size_t i = 0; i < found.values().size(); ++i) {
    const double a = found.values()[i];
    const double b = expected.values()[i];
    largest = std::max(largest, std::isnan(a) != std::isnan(b) ? HUGE_VAL
                                : std::isnan(a)                ? 0
                                                               : std::abs(a - b));
  }
  return largest;
}

/// What the definitions say of a model's multipliers, summed over its pairs of classes.
struct Audit {
  Audit(const svm::Model& model, const Matrix<double>& x, const std::vector<double>& y,
        const std::vector<double>& weights = {})
      : decisions(x.rows(), std::ssize(model.expansion.intercepts)) {
    const auto classes = std::max<Index>(model.outputs(), 2);
    for (Index p = 0, pair = 0; p < classes; ++p) {
      for (Index q = p + 1; q < classes; ++q) add_pair(model, x, y, weights, p, q, pair++);
    }
  }

  double primal = 0;
  double dual = 0;
  double violation = 0;      ///< Of the conditions for an optimum, in units of a margin.
  double infeasibility = 0;  ///< Of the bounds, and of the multipliers' sum.
  Matrix<double> decisions;  ///< [row][pair]

 private:
  void add_pair(const svm::Model& model, const Matrix<double>& x, const std::vector<double>& y,
                const std::vector<double>& weights, Index p, Index q, Index pair) {
    const svm::Options& options = model.options;
    const svm::Expansion& expansion = model.expansion;
    const bool classifies = model.schema.target.categorical;
    const bool squared =
        options.loss == svm::Loss::squared_hinge || options.loss == svm::Loss::squared_epsilon_insensitive;
    const double epsilon = classifies ? 0 : options.epsilon;
    const auto sign = [&](Index i) {
      return y[i] == static_cast<double>(q) ? 1 : y[i] == static_cast<double>(p) ? -1 : 0;
    };
    std::vector<double> a(x.rows());
    for (Index v = 0; v < std::ssize(expansion.rows); ++v) {
      const Index i = expansion.rows[v];
      if (!classifies || sign(i) != 0) a[i] = expansion.weights(v, !classifies ? 0 : sign(i) > 0 ? p : q - 1);
    }
    double total = 0;
    for (Index i = 0; i < x.rows(); ++i) {
      double fit = 0;
      for (Index j = 0; j < x.rows(); ++j)
        fit += a[j] != 0 ? a[j] * naive_kernel(options, x.row(i), x.row(j)) : 0;
      decisions(i, pair) = fit + expansion.intercepts[pair];
      const double cost = options.c * (weights.empty() ? 1 : weights[i]);
      if (cost == 0) infeasibility = std::max(infeasibility, std::abs(a[i]));
      if (cost == 0 || (classifies && sign(i) == 0)) continue;
      const double label = classifies ? sign(i) : y[i];
      const double error = label - decisions(i, pair);
      const double excess = classifies ? label * error : std::abs(error) - epsilon;
      const double size = std::abs(a[i]);
      primal += a[i] * fit / 2 + cost * std::pow(std::max(excess, 0.0), squared ? 2 : 1);
      dual += label * a[i] - epsilon * size - a[i] * fit / 2 - (squared ? size * size / (4 * cost) : 0);
      const double slope =
          size == 0 ? excess : std::copysign(1, a[i]) * error - epsilon - (squared ? size / (2 * cost) : 0);
      violation = std::max({violation, squared || size < cost ? slope : 0, size > 0 ? -slope : 0});
      infeasibility = std::max({infeasibility, squared ? 0 : size - cost, classifies ? -label * a[i] : 0});
      total += a[i];
    }
    infeasibility = std::max(infeasibility, std::abs(total));
  }
};

/// The model is optimal to its tolerance, and says so truly. `rounding` is relative.
inline Audit expect_optimal(const svm::Model& model, const Matrix<double>& x, const std::vector<double>& y,
                            const std::vector<double>& weights = {}, double rounding = 1e-10) {
  Audit audit(model, x, y, weights);
  EXPECT_EQ(model.report.stop_reason, StopReason::converged);
  EXPECT_LE(audit.violation, model.options.tolerance + 10 * rounding);
  EXPECT_LE(audit.infeasibility, 1e-11 * model.options.c);
  EXPECT_NEAR(model.objective, audit.primal, rounding * audit.primal);
  EXPECT_NEAR(model.duality_gap, audit.primal - audit.dual, rounding * audit.primal);
  return audit;
}

}  // namespace lockstep::test::svm_kernel
