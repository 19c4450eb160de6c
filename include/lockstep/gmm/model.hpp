#pragma once

#include "lockstep/gmm/options.hpp"
#include "lockstep/matrix.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::gmm {

/// One fit of a sweep over the number of components.
struct Candidate {
  int components = 0;  ///< As asked for.
  double log_likelihood = 0;
  double bic = 0;
  double aic = 0;

  bool operator==(const Candidate&) const = default;
};

/// The density sum over k of weights[k] * Normal(means.row(k), covariance k). A variational fit gives the
/// posterior's mean weights and means, and the inverses of its mean precisions.
struct LOCKSTEP_API Model {
  std::vector<double> weights{};
  Matrix<double> means{};  ///< Components by columns.
  /// By options.covariance, a row for each component of columns^2 values (full), of a value for each column
  /// (diagonal) or of one value (spherical); or a single row of columns^2 (tied).
  Matrix<double> covariances{};
  Options options{};
  Schema schema = Schema();  ///< Without one, the model reads its columns by position.

  double log_likelihood = 0;              ///< Of the training rows, as a weighted mean.
  double total_weight = 0;                ///< Of the training rows that have any cell.
  std::vector<std::int32_t> collapsed{};  ///< The components that the variance floor holds up.
  std::vector<double> restart_scores{};   ///< Each start's last value of report.history[0].
  std::vector<Candidate> sweep{};
  /// Of the best start. Its history is "log_likelihood" or "bound", for each row, after each iteration.
  FitReport report{};

  [[nodiscard]] Index components() const { return std::ssize(weights); }
  [[nodiscard]] Index columns() const { return means.columns(); }
  [[nodiscard]] double covariance(Index component, Index i, Index j) const;
  [[nodiscard]] Index free_parameters() const;
  /// On the training rows. Lower is better.
  [[nodiscard]] double bic() const;
  [[nodiscard]] double aic() const;
};

/// An independent mixture for each column.
struct ColumnMixtures {
  std::vector<Model> columns{};  ///< Each reads its own column of data like the training data.
  Options options{};
  Schema schema = Schema();
  FitReport report{};  ///< The most steps and rows of any column, and all their warnings.
};

}  // namespace lockstep::gmm
