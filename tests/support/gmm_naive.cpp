#include "support/gmm_naive.hpp"

#include <numbers>

namespace lockstep::test {
namespace {

using Real = long double;

/// The lower triangle of a matrix, or only its diagonal.
class Lower {
 public:
  Lower(Index size, bool dense) : size_(size), dense_(dense), values_(dense ? size * size : size) {}

  /// Where row i begins.
  [[nodiscard]] Index first(Index i) const { return dense_ ? 0 : i; }
  Real& operator()(Index i, Index j) { return values_[dense_ ? i * size_ + j : i]; }
  Real operator()(Index i, Index j) const { return values_[dense_ ? i * size_ + j : i]; }

 private:
  Index size_;
  bool dense_;
  std::vector<Real> values_;
};

Index cells_in(std::span<const double> row) {
  return std::ranges::count_if(row, [](double cell) { return !std::isnan(cell); });
}

/// A component as a row sees it: the Cholesky factor L of its covariance, with the row's own columns first.
/// Those columns fix the first normals in x = mean + L z, and the rest stay free.
class Factored {
 public:
  Factored(const gmm::Model& model, Index k, std::span<const double> row)
      : mean_(model.means.row(k)),
        order_(vector_of<Index>(model.columns(), std::identity())),
        known_(cells_in(row)),
        root_(model.columns(), correlates(model.options.covariance)) {
    std::stable_partition(order_.begin(), order_.end(), [&](Index j) { return !std::isnan(row[j]); });
    for (Index i = 0; i < model.columns(); ++i) {
      for (Index j = root_.first(i); j <= i; ++j) {
        Real rest = model.covariance(k, order_[i], order_[j]);
        for (Index c = root_.first(i); c < j; ++c) rest -= root_(i, c) * root_(j, c);
        root_(i, j) = i == j ? std::sqrt(rest) : rest / root_(j, j);
      }
      if (i < known_) at_mean_ -= std::log(root_(i, i) * std::sqrt(2 * std::numbers::pi_v<Real>));
    }
  }

  /// Returns the row's log-density. `filled` becomes the row with its missing cells at their expectations.
  Real read(std::span<const double> row, std::vector<Real>& filled) {
    filled.resize(row.size());
    normals_.resize(known_);
    Real log_density = at_mean_;
    for (Index i = 0; i < std::ssize(row); ++i) {
      Real expected = mean_[order_[i]];
      for (Index c = root_.first(i); c < std::min(i, known_); ++c) expected += root_(i, c) * normals_[c];
      filled[order_[i]] = i < known_ ? row[order_[i]] : expected;
      if (i >= known_) continue;
      normals_[i] = (row[order_[i]] - expected) / root_(i, i);
      log_density -= normals_[i] * normals_[i] / 2;
    }
    return log_density;
  }

  /// Adds the covariance that the missing cells keep.
  void add_doubt(Real share, Lower& scatter) const {
    for (Index i = known_; i < std::ssize(order_); ++i) {
      const Index first = std::max(known_, root_.first(i));
      for (Index j = first; j <= i; ++j) {
        for (Index c = first; c <= j; ++c) scatter(order_[i], order_[j]) += share * root_(i, c) * root_(j, c);
      }
    }
  }

 private:
  std::span<const double> mean_;
  std::vector<Index> order_;
  Index known_;
  Lower root_;
  Real at_mean_ = 0;
  std::vector<Real> normals_;
};

/// Calls visit(n, factored) for each row n. The complete rows share a factor.
template <class Visit>
void for_each_row(const gmm::Model& model, Index k, const Matrix<double>& x, const Visit& visit) {
  Factored complete(model, k, model.means.row(k));
  for (Index n = 0; n < x.rows(); ++n) {
    if (cells_in(x.row(n)) == x.columns()) {
      visit(n, complete);
    } else {
      Factored own(model, k, x.row(n));
      visit(n, own);
    }
  }
}

double weight_of(const Matrix<double>& x, std::span<const double> weights, Index n) {
  return cells_in(x.row(n)) == 0 ? 0 : weights.empty() ? 1 : weights[n];
}

/// Writes component k's new mean, and returns its scatter about that.
Lower scatter_of(const gmm::Model& model, Index k, const Matrix<double>& x, const std::vector<Real>& shares,
                 double* new_mean) {
  const Real count = std::reduce(shares.begin(), shares.end());
  Lower scatter(x.columns(), correlates(model.options.covariance));
  std::vector<std::vector<Real>> filled(x.rows());
  std::vector<Real> mean(x.columns());
  for_each_row(model, k, x, [&](Index n, Factored& factored) {
    factored.read(x.row(n), filled[n]);
    factored.add_doubt(shares[n], scatter);
    for (Index j = 0; j < x.columns(); ++j) mean[j] += shares[n] / count * filled[n][j];
  });
  for (Index n = 0; n < x.rows(); ++n) {
    for (Index i = 0; i < x.columns(); ++i) {
      for (Index j = scatter.first(i); j <= i; ++j)
        scatter(i, j) += shares[n] * (filled[n][i] - mean[i]) * (filled[n][j] - mean[j]);
    }
  }
  std::ranges::copy(mean, new_mean);
  return scatter;
}

/// Uncorrelated columns are each estimated from the rows that have them.
gmm::Model step_by_columns(const gmm::Model& model, const Matrix<double>& x, const std::vector<Real>& counted,
                           const NaiveScores& scores, double ridge) {
  gmm::Model next = model;
  for (Index k = 0; k < model.components(); ++k) {
    const auto sum_over = [&](Index j, const auto& term) {
      Real sum = 0;
      for (Index n = 0; n < x.rows(); ++n)
        sum += j >= 0 && std::isnan(x(n, j)) ? 0 : counted[n] * scores.probabilities(n, k) * term(n);
      return sum;
    };
    const auto one = [](Index) { return 1; };
    next.weights[k] = sum_over(-1, one) / scores.total_weight;
    Real all_squares = 0;
    Real all_counts = 0;
    for (Index j = 0; j < x.columns(); ++j) {
      const Real count = sum_over(j, one);
      const Real mean = sum_over(j, [&](Index n) { return x(n, j); }) / count;
      const Real squares = sum_over(j, [&](Index n) { return (x(n, j) - mean) * (x(n, j) - mean); });
      next.means(k, j) = mean;
      all_squares += squares;
      all_counts += count;
      const bool is_diagonal = model.options.covariance == gmm::Covariance::diagonal;
      next.covariances(k, is_diagonal ? j : 0) =
          ridge + (is_diagonal ? squares / count : all_squares / all_counts);
    }
  }
  return next;
}

}  // namespace

NaiveScores naive_scores(const gmm::Model& model, const Matrix<double>& x, std::span<const double> weights) {
  Matrix<Real> joint(x.rows(), model.components());
  std::vector<Real> filled;
  for (Index k = 0; k < model.components(); ++k) {
    const Real log_weight = std::log(Real{model.weights[k]});
    for_each_row(model, k, x, [&](Index n, Factored& factored) {
      joint(n, k) = log_weight + factored.read(x.row(n), filled);
    });
  }
  NaiveScores scores{{x.rows(), model.components()}, {}};
  Real weighted = 0;
  Real total_weight = 0;
  for (Index n = 0; n < x.rows(); ++n) {
    const Real top = std::ranges::max(joint.row(n));
    Real sum = 0;
    for (Index k = 0; k < model.components(); ++k) sum += joint(n, k) = std::exp(joint(n, k) - top);
    for (Index k = 0; k < model.components(); ++k) scores.probabilities(n, k) = joint(n, k) / sum;
    scores.log_densities.push_back(top + std::log(sum));
    weighted += weight_of(x, weights, n) * (top + std::log(sum));
    total_weight += weight_of(x, weights, n);
  }
  scores.total_weight = total_weight;
  scores.log_likelihood = weighted / total_weight;
  return scores;
}

gmm::Model naive_em_step(const gmm::Model& model, const Matrix<double>& x, std::span<const double> weights,
                         double ridge) {
  const NaiveScores scores = naive_scores(model, x, weights);
  const std::vector<Real> counted =
      vector_of<Real>(x.rows(), [&](Index n) { return weight_of(x, weights, n); });
  if (!correlates(model.options.covariance)) return step_by_columns(model, x, counted, scores, ridge);
  gmm::Model next = model;
  std::vector<Lower> scatters;
  for (Index k = 0; k < model.components(); ++k) {
    const std::vector<Real> shares =
        vector_of<Real>(x.rows(), [&](Index n) { return counted[n] * scores.probabilities(n, k); });
    next.weights[k] = std::reduce(shares.begin(), shares.end()) / scores.total_weight;
    scatters.push_back(scatter_of(model, k, x, shares, &next.means(k)));
  }
  set_covariances(next, [&](Index k, Index i, Index j) {
    Real sum = 0;
    if (model.options.covariance == gmm::Covariance::tied) {
      for (const Lower& scatter : scatters) sum += scatter(std::max(i, j), std::min(i, j));
    } else {
      sum = scatters[k](std::max(i, j), std::min(i, j)) / next.weights[k];
    }
    return sum / scores.total_weight + (i == j ? ridge : 0);
  });
  return next;
}

}  // namespace lockstep::test
