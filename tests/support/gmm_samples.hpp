// Mixtures and rows to test on, and how far apart two mixtures are.
#pragma once

#include "support/cp_samples.hpp"

namespace lockstep::test {

inline constexpr std::array covariance_types{gmm::Covariance::full, gmm::Covariance::tied,
                                             gmm::Covariance::diagonal, gmm::Covariance::spherical};
inline constexpr std::array both_methods{gmm::Method::em, gmm::Method::variational};

inline bool correlates(gmm::Covariance type) {
  return type == gmm::Covariance::full || type == gmm::Covariance::tied;
}

inline std::string name_of(gmm::Covariance type) {
  return std::array{"full", "tied", "diagonal", "spherical"}[static_cast<int>(type)];
}

inline std::string name_of(const gmm::Options& options) {
  return (options.method == gmm::Method::em ? "EM, " : "variational, ") + name_of(options.covariance);
}

/// Each method with each covariance type, and otherwise these options.
inline std::vector<gmm::Options> every_kind(gmm::Options options) {
  std::vector<gmm::Options> kinds;
  for (const gmm::Method method : both_methods) {
    for (const gmm::Covariance type : covariance_types) {
      options.method = method;
      options.covariance = type;
      kinds.push_back(options);
    }
  }
  return kinds;
}

/// Lays covariance(k, i, j) out as the model's type keeps it.
template <class Entry>
void set_covariances(gmm::Model& model, const Entry& covariance) {
  const gmm::Covariance type = model.options.covariance;
  const Index d = model.columns();
  model.covariances = matrix_of<double>(
      type == gmm::Covariance::tied ? 1 : model.components(),
      correlates(type)                    ? d * d
      : type == gmm::Covariance::diagonal ? d
                                          : 1,
      [&](Index k, Index e) { return correlates(type) ? covariance(k, e / d, e % d) : covariance(k, e, e); });
}

/// Components about a deviation apart however many columns there are, so that they share their rows.
inline gmm::Model overlapping_mixture(Index components, Index columns, gmm::Covariance type,
                                      unsigned seed = 1) {
  Random random(seed);
  const double reach = 1 / std::sqrt(columns);
  const auto normals = [&](double scale) {
    return matrix_of<double>(components, columns, [&](Index, Index) { return scale * random.normal(); });
  };
  const std::vector<double> units = vector_of(
      columns, [&](Index) { return type == gmm::Covariance::spherical ? 1 : random.uniform(0.5, 2); });
  const Matrix<double> offsets = normals(reach);
  const Matrix<double> logs = normals(0.4 * reach);
  const Matrix<double> factors = normals(reach);
  gmm::Model model{
      .weights = vector_of(components, [&](Index) { return random.uniform(1, 3); }),
      .means = matrix_of<double>(components, columns,
                                 [&](Index k, Index j) { return 3 - j % 5 + units[j] * offsets(k, j); }),
      .options = {.covariance = type}};
  const double total = std::reduce(model.weights.begin(), model.weights.end());
  for (double& weight : model.weights) weight /= total;
  set_covariances(model, [&](Index k, Index i, Index j) {
    return units[i] * units[j] * ((i == j ? std::exp(logs(k, i)) : 0) + factors(k, i) * factors(k, j));
  });
  return model;
}

/// Components that climb in every column, `gap` at a time.
inline gmm::Model separated_mixture(Index components, Index columns, gmm::Covariance type, double gap = 15) {
  gmm::Model model = overlapping_mixture(components, columns, type);
  for (Index k = 0; k < components; ++k) {
    for (Index j = 0; j < columns; ++j) model.means(k, j) += gap * (j == 0 ? k : (k + j) % components);
  }
  return model;
}

/// L, with L L' a component's covariance.
inline Matrix<double> root_of(const gmm::Model& model, Index k) {
  Matrix<double> root(model.columns(), model.columns());
  for (Index i = 0; i < root.rows(); ++i) {
    for (Index j = 0; j <= i; ++j) {
      double rest = model.covariance(k, i, j);
      for (Index c = 0; c < j; ++c) rest -= root(i, c) * root(j, c);
      root(i, j) = i == j ? std::sqrt(rest) : rest / root(j, j);
    }
  }
  return root;
}

/// Draws without the library's sampler.
inline gmm::Sample draw_from(const gmm::Model& model, Index rows, unsigned seed = 2) {
  Random random(seed);
  const bool correlated = correlates(model.options.covariance);
  std::vector<Matrix<double>> roots;
  for (Index k = 0; correlated && k < model.components(); ++k) roots.push_back(root_of(model, k));
  std::discrete_distribution<std::int32_t> choose(model.weights.begin(), model.weights.end());
  gmm::Sample drawn{{rows, model.columns()}, {}};
  for (Index n = 0; n < rows; ++n) {
    const std::int32_t k = drawn.components.emplace_back(choose(random.engine()));
    const std::vector<double> z = vector_of(model.columns(), [&](Index) { return random.normal(); });
    for (Index i = 0; i < model.columns(); ++i) {
      drawn.rows(n, i) =
          model.means(k, i) + (correlated ? std::inner_product(z.begin(), z.end(), &roots[k](i), 0.0)
                                          : std::sqrt(model.covariance(k, i, i)) * z[i]);
    }
  }
  return drawn;
}

template <class T, class From>
Matrix<T> stored_as(const Matrix<From>& x) {
  return matrix_of<T>(x.rows(), x.columns(), [&](Index i, Index j) { return x(i, j); });
}

/// About `share` of the rows lose cells: a few, half or all of them. The first row stays whole.
inline Matrix<double> with_holes(const Matrix<double>& x, double share = 0.3) {
  Random random(3);
  const std::vector<double> losses = vector_of(x.rows(), [&](Index i) {
    return i > 0 && random.uniform() < share ? std::array{0.1, 0.1, 0.5, 0.5, 1.0}[random.below(5)] : 0;
  });
  return matrix_of<double>(x.rows(), x.columns(),
                           [&](Index i, Index j) { return random.uniform() < losses[i] ? NAN : x(i, j); });
}

/// A fifth are 0, but not the first.
inline std::vector<double> uneven_weights(Index rows) {
  Random random(4);
  return vector_of(rows, [&](Index i) { return i > 0 && random.below(5) == 0 ? 0 : random.uniform(0.1, 3); });
}

inline std::vector<double> column_of(const Matrix<double>& x, Index j) {
  return vector_of(x.rows(), [&](Index i) { return x(i, j); });
}

/// The columns are named x0, x1 and so on, and the others come before them.
inline Table table_of(const Matrix<double>& x, std::vector<Column> others = {}) {
  for (Index j = 0; j < x.columns(); ++j)
    others.push_back(Column::numeric(std::string("x").append(std::to_string(j)), column_of(x, j)));
  return Table(std::move(others));
}

/// Over weights as shares of b's, and means and covariances in b's deviations. So it has no units.
inline double largest_difference(const gmm::Model& a, const gmm::Model& b) {
  if (a.components() != b.components() || a.columns() != b.columns()) return HUGE_VAL;
  double largest = 0;
  const auto note = [&](double difference) {
    largest = std::isnan(difference) ? HUGE_VAL : std::max(largest, std::abs(difference));
  };
  const bool correlated = correlates(a.options.covariance) || correlates(b.options.covariance);
  for (Index k = 0; k < b.components(); ++k) {
    const std::vector<double> deviations =
        vector_of(b.columns(), [&](Index j) { return std::sqrt(b.covariance(k, j, j)); });
    note(a.weights[k] / b.weights[k] - 1);
    for (Index i = 0; i < b.columns(); ++i) {
      note((a.means(k, i) - b.means(k, i)) / deviations[i]);
      for (Index j = correlated ? 0 : i; j < (correlated ? b.columns() : i + 1); ++j)
        note((a.covariance(k, i, j) - b.covariance(k, i, j)) / deviations[i] / deviations[j]);
    }
  }
  return largest;
}

}  // namespace lockstep::test
