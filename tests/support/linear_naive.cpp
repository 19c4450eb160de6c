#include "support/linear_naive.hpp"

#include <numbers>

namespace lockstep::test {
namespace {

using glm::Family;
using glm::Link;

std::pair<double, double> mean_and_slope(Link link, double margin) {
  if (link == Link::probit)
    return {std::erfc(-margin / std::numbers::sqrt2) / 2,
            std::exp(-margin * margin / 2) / std::sqrt(2 * std::numbers::pi)};
  if (link == Link::logit) return {1 / (1 + std::exp(-margin)), 1 / (2 + 2 * std::cosh(margin))};
  if (link == Link::cloglog) return {1 - std::exp(-std::exp(margin)), std::exp(margin - std::exp(margin))};
  if (link == Link::log) return {std::exp(margin), std::exp(margin)};
  const double power = link == Link::identity  ? 1
                       : link == Link::sqrt    ? 2
                       : link == Link::inverse ? -1
                                               : -0.5;
  return {std::pow(margin, power), power * std::pow(margin, power - 1)};
}

double variance_at(const glm::Options& kind, double mean) {
  if (kind.family == Family::gaussian) return 1;
  if (kind.family == Family::binomial) return mean * (1 - mean);
  if (kind.family == Family::poisson) return mean;
  if (kind.family == Family::negative_binomial) return mean + mean * mean / kind.theta;
  return std::pow(mean, kind.family == Family::tweedie ? kind.power : kind.family == Family::gamma ? 2 : 3);
}

double unit_deviance(const glm::Options& kind, double y, double mean) {
  const auto entropy = [](double a, double b) { return a > 0 ? a * std::log(a / b) : 0; };
  if (!(variance_at(kind, mean) > 0)) return HUGE_VAL;
  if (kind.family == Family::binomial) return 2 * (entropy(y, mean) + entropy(1 - y, 1 - mean));
  if (kind.family == Family::poisson) return 2 * (entropy(y, mean) - y + mean);
  if (kind.family == Family::gamma) return 2 * (y / mean - 1 - std::log(y / mean));
  if (kind.family == Family::negative_binomial)
    return 2 * (entropy(y, mean) - entropy(y + kind.theta, mean + kind.theta));
  const double p = kind.family == Family::tweedie ? kind.power : kind.family == Family::gaussian ? 0 : 3;
  if (p == 0) return (y - mean) * (y - mean);
  return 2 * (std::pow(y, 2 - p) / ((1 - p) * (2 - p)) - y * std::pow(mean, 1 - p) / (1 - p) +
              std::pow(mean, 2 - p) / (2 - p));
}

Matrix<double> product(const Matrix<double>& a, const Matrix<double>& b) {
  return matrix_of<double>(a.rows(), b.columns(), [&](Index i, Index j) {
    double sum = 0;
    for (Index k = 0; k < a.columns(); ++k) sum += a(i, k) * b(k, j);
    return sum;
  });
}

/// Gauss and Jordan's, which needs no pivoting for a positive definite matrix.
Matrix<double> inverse_of(Matrix<double> a) {
  for (Index k = 0; k < a.rows(); ++k) {
    const double pivot = std::exchange(a(k, k), 1);
    for (Index j = 0; j < a.rows(); ++j) a(k, j) /= pivot;
    for (Index i = 0; i < a.rows(); ++i) {
      const double factor = i != k ? std::exchange(a(i, k), 0) : 0;
      for (Index j = 0; j < a.rows(); ++j) a(i, j) -= factor * a(k, j);
    }
  }
  return a;
}

/// The sum of each row's terms times its factor.
Matrix<double> sum_of_rows(const LabelledRows& data, const std::vector<double>& factors) {
  Matrix<double> sums(data.x.columns() + 1, 1);
  for (Index i = 0; i < data.x.rows(); ++i) {
    for (Index j = 0; j < sums.rows(); ++j) sums(j) += factors[i] * data.term(i, j);
  }
  return sums;
}

Matrix<double> sum_of_outer_products(const LabelledRows& data, const std::vector<double>& factors) {
  Matrix<double> sums(data.x.columns() + 1, data.x.columns() + 1);
  for (Index i = 0; i < data.x.rows(); ++i) {
    for (Index j = 0; j < sums.rows(); ++j) {
      const double left = factors[i] * data.term(i, j);
      for (Index k = 0; left != 0 && k < sums.rows(); ++k) sums(j, k) += left * data.term(i, k);
    }
  }
  return sums;
}

/// Each row's weighted derivative of half its deviance in one margin.
std::vector<double> slopes_of(const LabelledRows& data, const glm::Model& model, Index output = 0) {
  const Matrix<double> means = naive_means(data, model);
  return vector_of(data.x.rows(), [&](Index i) {
    if (model.outputs() > 1) return data.weight(i) * (means(i, output) - (data.y[i] == output ? 1 : 0));
    if (means(i) == data.y[i]) return 0.0;
    const double slope = mean_and_slope(model.options.link, data.margin(i, model.coefficients)).second;
    return data.weight(i) * (means(i) - data.y[i]) * slope / variance_at(model.options, means(i));
  });
}

Matrix<double> inverse_information(const LabelledRows& data, const glm::Model& model) {
  return inverse_of(sum_of_outer_products(
      data, vector_of(data.x.rows(), [&](Index i) {
        const auto [mean, slope] = mean_and_slope(model.options.link, data.margin(i, model.coefficients));
        return data.weight(i) * slope * slope / variance_at(model.options, mean);
      })));
}

Matrix<double> diagonal_roots(const Matrix<double>& a) {
  return matrix_of<double>(a.rows(), 1, [&](Index j, Index) { return std::sqrt(a(j, j)); });
}

/// How far the margin is on the costly side, and the direction in which that shrinks.
std::pair<double, double> excess_at(const svm::Options& options, double y, double margin) {
  if (classifies(options.loss)) return {std::max(0.0, 1 - (2 * y - 1) * margin), 2 * y - 1};
  return {std::max(0.0, std::abs(y - margin) - options.epsilon), y > margin ? 1 : -1};
}

bool is_squared(svm::Loss loss) {
  return loss == svm::Loss::squared_hinge || loss == svm::Loss::squared_epsilon_insensitive;
}

Values unless_empty(const std::vector<double>& values) { return values.empty() ? Values() : Values(values); }

}  // namespace

double LabelledRows::margin(Index row, const Matrix<double>& coefficients, Index output) const {
  double sum = offsets.empty() ? 0 : offsets[row];
  for (Index j = 0; j <= x.columns(); ++j) sum += term(row, j) * coefficients(j, output);
  return sum;
}

glm::Model LabelledRows::fit_glm(Context& context, const glm::Options& options,
                                 std::optional<Features> form) const {
  return glm::fit(context, form.value_or(x), y, options,
                  {.weights = unless_empty(weights), .offsets = unless_empty(offsets)});
}

svm::Model LabelledRows::fit_svm(Context& context, const svm::Options& options,
                                 std::optional<Features> form) const {
  return svm::fit(context, form.value_or(x), y, options, {.weights = unless_empty(weights)});
}

LabelledRows peer_rows(const glm::Options& kind, double strength) {
  constexpr Index rows = 60;
  const auto x = matrix_of<double>(
      rows, 2, [](Index i, Index j) { return j == 0 ? std::sin(1.3 * i) : std::cos(0.7 * i); });
  const auto label = [&](Index i) {
    return label_for(kind, strength * (x(i, 0) - 0.5 * x(i, 1)), (i * 37 % 61 + 0.5) / 61);
  };
  return {x, vector_of(rows, label), vector_of(rows, [](Index i) { return 1 + i % 3; })};
}

Matrix<double> naive_means(const LabelledRows& data, const glm::Model& model) {
  return matrix_of<double>(data.x.rows(), model.outputs(), [&](Index i, Index k) {
    const double own = data.margin(i, model.coefficients, k);
    if (model.outputs() == 1) return mean_and_slope(model.options.link, own).first;
    double sum = 0;
    for (Index other = 0; other < model.outputs(); ++other)
      sum += std::exp(data.margin(i, model.coefficients, other) - own);
    return 1 / sum;
  });
}

double naive_deviance(const LabelledRows& data, const glm::Model& model) {
  const Matrix<double> means = naive_means(data, model);
  double sum = 0;
  for (Index i = 0; i < data.x.rows(); ++i) {
    if (data.weight(i) == 0) continue;
    sum += data.weight(i) * (model.outputs() > 1 ? -2 * std::log(means(i, static_cast<Index>(data.y[i])))
                                                 : unit_deviance(model.options, data.y[i], means(i)));
  }
  return sum;
}

NaiveGlm naive_irls(const LabelledRows& data, const glm::Options& options) {
  glm::Model model;
  model.options = options;
  model.coefficients = {data.x.columns() + 1, 1};
  model.coefficients(0) = options.family == Family::binomial                                       ? -1
                          : options.link == Link::inverse || options.link == Link::inverse_squared ? 0.1
                                                                                                   : 1;
  for (double change = 1; change > 1e-12;) {
    const Matrix<double> step =
        product(inverse_information(data, model), sum_of_rows(data, slopes_of(data, model)));
    const Matrix<double> start = model.coefficients;
    const double ceiling = naive_deviance(data, model) * (1 + 1e-12);
    for (double length = 1; length == 1 || !(naive_deviance(data, model) <= ceiling); length /= 2)
      model.coefficients =
          matrix_of<double>(start.rows(), 1, [&](Index j, Index) { return start(j) - length * step(j); });
    change = scaled_difference(model.coefficients, start);
  }

  NaiveGlm fit;
  const bool frequencies = options.weighting == glm::Weighting::frequency;
  const Matrix<double> means = naive_means(data, model);
  std::vector<double> squares = slopes_of(data, model);
  double observations = 0;
  for (Index i = 0; i < data.x.rows(); ++i) {
    if (data.weight(i) == 0) continue;
    observations += frequencies ? data.weight(i) : 1;
    squares[i] *= squares[i] / (frequencies ? data.weight(i) : 1);
    fit.pearson += data.weight(i) * std::pow(data.y[i] - means(i), 2) / variance_at(options, means(i));
  }
  const bool is_fixed = options.family == Family::binomial || options.family == Family::poisson ||
                        options.family == Family::negative_binomial;
  if (!is_fixed) fit.dispersion = fit.pearson / (observations - model.coefficients.rows());
  const Matrix<double> bread = inverse_information(data, model);
  fit.coefficients = model.coefficients;
  fit.deviance = naive_deviance(data, model);
  fit.covariance = matrix_of<double>(bread.rows(), bread.rows(),
                                     [&](Index j, Index k) { return fit.dispersion * bread(j, k); });
  fit.standard_errors = diagonal_roots(fit.covariance);
  fit.robust_errors = diagonal_roots(product(product(bread, sum_of_outer_products(data, squares)), bread));
  return fit;
}

double optimality_violation(const LabelledRows& data, const glm::Model& model) {
  const glm::Options& options = model.options;
  const std::vector<double> weights = vector_of(data.x.rows(), [&](Index i) { return data.weight(i); });
  const Matrix<double> sums = sum_of_rows(data, weights);
  const double total = sums(0);
  const std::vector<double> deviations = vector_of(sums.rows(), [&](Index j) {
    double scatter = 0;
    for (Index i = 0; i < data.x.rows(); ++i)
      scatter += weights[i] * std::pow(data.term(i, j) - sums(j) / total, 2);
    return scatter > 0 ? std::sqrt(scatter / total) : 1;
  });
  std::vector<double> violations;
  for (Index k = 0; k < model.outputs(); ++k) {
    const Matrix<double> gradient = sum_of_rows(data, slopes_of(data, model, k));
    const double of_intercept = options.intercept ? gradient(0) / total : 0;
    violations.push_back(options.intercept ? of_intercept : model.coefficients(0, k));
    for (Index j = 1; j < sums.rows(); ++j) {
      const double unit = options.standardise ? deviations[j] : 1;
      const double value = model.coefficients(j, k);
      const double smooth = (gradient(j) - of_intercept * sums(j)) / total + options.l2 * unit * unit * value;
      const double reach = options.l1 * unit;
      violations.push_back(
          (smooth + (value != 0 ? std::copysign(reach, value) : std::clamp(-smooth, -reach, reach))) /
          deviations[j]);
    }
  }
  return largest_difference(violations, std::vector<double>(violations.size()));
}

double naive_objective(const LabelledRows& data, const svm::Options& options,
                       const Matrix<double>& coefficients) {
  if (options.intercept == svm::Intercept::none && coefficients(0) != 0) return HUGE_VAL;
  long double sum = 0;
  for (Index j = options.intercept == svm::Intercept::free ? 1 : 0; j < coefficients.rows(); ++j)
    sum += coefficients(j) * coefficients(j) / 2;
  for (Index i = 0; i < data.x.rows(); ++i) {
    const double excess = excess_at(options, data.y[i], data.margin(i, coefficients)).first;
    sum += options.c * data.weight(i) * excess * (is_squared(options.loss) ? excess : 1);
  }
  return static_cast<double>(sum);
}

double reached_objective(const LabelledRows& data, const svm::Options& options, int iterations,
                         double stiffness) {
  const std::vector<double> springs =
      vector_of(data.x.rows(), [&](Index i) { return stiffness * options.c * data.weight(i); });
  Matrix<double> normal = sum_of_outer_products(data, springs);
  for (Index j = 1; j < normal.rows(); ++j) normal(j, j) += 1;
  normal(0, 0) += options.intercept == svm::Intercept::free        ? 0
                  : options.intercept == svm::Intercept::penalised ? 1
                                                                   : HUGE_VAL;
  const Matrix<double> inverse = inverse_of(normal);
  Matrix<double> coefficients(normal.rows(), 1);
  std::vector<double> moves(springs.size());
  for (int iteration = 0; iteration < iterations; ++iteration) {
    coefficients =
        product(inverse, sum_of_rows(data, vector_of(data.x.rows(), [&](Index i) {
                                       const double pulled = data.margin(i, coefficients) - moves[i];
                                       const auto [excess, direction] = excess_at(options, data.y[i], pulled);
                                       moves[i] = direction * (is_squared(options.loss)
                                                                   ? excess * 2 / (2 + stiffness)
                                                                   : std::min(excess, 1 / stiffness));
                                       return springs[i] * (pulled + 2 * moves[i]);
                                     })));
  }
  return naive_objective(data, options, coefficients);
}

Matrix<double> with_same_products(const Matrix<double>& x) {
  Matrix<double> root(x.rows(), x.rows());
  for (Index i = 0; i < x.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      const double rest = std::inner_product(&x(i), &x(i) + x.columns(), &x(j), 0.0) -
                          std::inner_product(&root(i), &root(i, j), &root(j), 0.0);
      root(i, j) = i == j ? std::sqrt(rest) : rest / root(j, j);
    }
  }
  return root;
}

}  // namespace lockstep::test
