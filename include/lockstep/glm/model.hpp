#pragma once

#include <limits>
#include <optional>

#include "lockstep/glm/options.hpp"
#include "lockstep/matrix.hpp"
#include "lockstep/report.hpp"

namespace lockstep::glm {

/// Whether some coefficients grow without bound: because they predict all labels perfectly, or some.
enum class Separation { none, quasi, complete };

/// The most coefficients for which a fit finds statistics, and for which the model keeps their covariance.
inline constexpr Index most_tested = 4096;
inline constexpr Index most_covaried = 1024;

/// What a fit without penalties knows besides its coefficients.
struct Statistics {
  /// Shaped like the coefficients. NaN where one was not estimated, or grows without bound.
  Matrix<double> standard_errors;
  Matrix<double> robust_errors;  ///< The sandwich estimate, HC0.
  /// Of the coefficients in row-major order, with zeros for those that were not estimated. It is empty where
  /// there are more than most_covaried.
  Matrix<double> covariance;
  std::vector<Index> aliased;  ///< Terms that earlier ones determine. Their coefficients are 0.
  Separation separation = Separation::none;
  double observations = 0;  ///< Rows of positive weight, or the sum of frequencies.
  double parameters = 0;    ///< Coefficients that were estimated.
  double pearson = 0;       ///< Pearson's chi-square.
  /// Pearson's chi-square for each residual degree of freedom, or 1 where the family fixes the variance.
  double dispersion = 1;
  double log_likelihood = 0;
  double aic = 0;
  double bic = 0;
};

/// One penalty of a path.
struct PathStep {
  double l1 = 0;
  double l2 = 0;
  double deviance = 0;
  /// The mean deviance of a row in the fold that was left out, and that mean's standard error over the folds.
  double held_out = std::numeric_limits<double>::quiet_NaN();
  double held_out_error = std::numeric_limits<double>::quiet_NaN();
  std::vector<Index> places{};  ///< Of the coefficients that are not zero, in row-major order.
  std::vector<double> values{};
};

struct Model {
  Options options;  ///< As used: family, link, theta and weighting are settled, and a path sets l1 and l2.
  Schema schema;
  std::optional<Field> offset;  ///< Where the fit had offsets, which prediction then needs.
  /// A row for each term of lockstep/terms.hpp. A multinomial model has a column for each class. Without
  /// penalties, each categorical input's first level and the first class are references, and have zeros.
  Matrix<double> coefficients;
  std::vector<double> term_means;  ///< In the training data.
  double deviance = 0;
  double null_deviance = 0;  ///< With the intercept and the offsets alone.
  std::optional<Statistics> statistics;
  std::vector<PathStep> path;  ///< Where options.path or options.folds asked for it.
  FitReport report;            ///< Its history is the "gradient" that the tolerance bounds.

  [[nodiscard]] Index outputs() const { return coefficients.columns(); }
};

}  // namespace lockstep::glm
