// CP's formulas, entry by entry and in double. They share no code with the library.
#pragma once

#include <numbers>

#include "support/cp_samples.hpp"

namespace lockstep::test {

/// Entry n's row of the Khatri-Rao product of every factor but that of mode `left_out`.
inline void khatri_rao_row(const std::vector<Matrix<double>>& factors, const Entries& x, Index n,
                           Index left_out, std::vector<double>& row) {
  const Index order = std::ssize(factors);
  row.assign(factors[0].columns(), 1);
  for (Index mode = 0; mode < order; ++mode) {
    if (mode == left_out) continue;
    const std::span<const double> factor = factors[mode].row(x.coordinates[n * order + mode]);
    for (std::size_t r = 0; r < row.size(); ++r) row[r] *= factor[r];
  }
}

inline std::vector<double> naive_values(const cp::Model& model, const Entries& x) {
  std::vector<double> row;
  return vector_of(std::ssize(x.values), [&](Index n) {
    khatri_rao_row(model.factors, x, n, -1, row);
    return std::inner_product(row.begin(), row.end(), model.weights.begin(), 0.0);
  });
}

inline Dense naive_tensor(const cp::Model& model) {
  return {model.shape(), naive_values(model, observed(tensor_of(model.shape(), [](Index) { return 0; })))};
}

inline double naive_loss(const cp::Options& options, double x, double m) {
  using enum cp::Loss;
  const double positive = m + 1e-10;
  const double residual = std::abs(x - m);
  const double delta = options.huber_delta;
  switch (options.loss) {
    case gaussian:
      return residual * residual;
    case poisson:
      return m - x * std::log(positive);
    case poisson_log:
      return std::exp(m) - x * m;
    case bernoulli:
      return std::log(1 + m) - x * std::log(positive);
    case bernoulli_logit:
      return std::max(m, 0.0) + std::log(1 + std::exp(-std::abs(m))) - x * m;
    case gamma:
      return x / positive + std::log(positive);
    case rayleigh:
      return 2 * std::log(positive) + std::numbers::pi / 4 * (x / positive) * (x / positive);
    case negative_binomial:
      return (options.failures + x) * std::log(1 + m) - x * std::log(positive);
    case huber:
      return residual <= delta ? residual * residual : 2 * delta * residual - delta * delta;
  }
  return NAN;
}

/// What the loss expects of an entry where the model is m.
inline double naive_mean(const cp::Options& options, double m) {
  using enum cp::Loss;
  if (options.loss == poisson_log) return std::exp(m);
  if (options.loss == bernoulli) return m / (1 + m);
  if (options.loss == bernoulli_logit) return 1 / (1 + std::exp(-m));
  return options.loss == negative_binomial ? options.failures * m : m;
}

inline double naive_loss(const cp::Model& model, const Entries& x) {
  const std::vector<double> values = naive_values(model, x);
  double sum = 0;
  for (std::size_t n = 0; n < values.size(); ++n) sum += naive_loss(model.options, x.values[n], values[n]);
  return sum;
}

/// `penalty` is added to the squared residuals.
inline double naive_error(const cp::Model& model, const Entries& x, double penalty = 0) {
  const std::vector<double> values = naive_values(model, x);
  double residuals = penalty;
  double squares = 0;
  for (std::size_t n = 0; n < values.size(); ++n) {
    const double residual = x.values[n] - naive_mean(model.options, values[n]);
    residuals += residual * residual;
    squares += x.values[n] * x.values[n];
  }
  return std::sqrt(residuals / squares);
}

/// A model, and data drawn from the distribution that its loss stands for. The factors are positive, but for
/// logits: a few bits cannot tell two positive components apart, and the likelihood then has no maximum.
struct Drawn {
  Drawn(const Shape& shape, cp::Loss loss, double weight = 1)
      : model(random_model(shape, 2, 7, loss == cp::Loss::bernoulli_logit ? -2 : 0.1, 1.5)) {
    model.weights = {weight, weight};
    model.options = {.rank = 2, .loss = loss, .huber_delta = 0.25, .failures = 3};
    x = naive_tensor(model);
    Random random(4);
    for (double& value : x.values) value = static_cast<float>(draw(naive_mean(model.options, value), random));
  }

  cp::Model model;
  Dense x;

 private:
  double draw(double mean, Random& random) const {
    using enum cp::Loss;
    switch (model.options.loss) {
      case poisson:
      case poisson_log:
        return std::poisson_distribution(mean)(random.engine());
      case bernoulli:
      case bernoulli_logit:
        return random.uniform() < mean ? 1 : 0;
      case gamma:
        return std::gamma_distribution(4.0, mean / 4)(random.engine());
      case rayleigh:
        return mean * std::sqrt(-4 / std::numbers::pi * std::log(random.uniform()));
      case negative_binomial:
        return std::negative_binomial_distribution(3, 3 / (3 + mean))(random.engine());
      default:
        return mean + random.normal() * (random.uniform() < 0.05 ? 3 : 0.1);
    }
  }
};

inline constexpr std::array generalised_losses{
    cp::Loss::poisson, cp::Loss::poisson_log, cp::Loss::bernoulli,         cp::Loss::bernoulli_logit,
    cp::Loss::gamma,   cp::Loss::rayleigh,    cp::Loss::negative_binomial, cp::Loss::huber};

}  // namespace lockstep::test
