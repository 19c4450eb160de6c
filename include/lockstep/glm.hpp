// Generalised linear models, with penalties or with their statistics. docs/glm.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/glm/model.hpp"
#include "lockstep/predictor.hpp"

namespace lockstep::glm {

/// What a fit may take besides its inputs, labels and options.
struct FitExtras {
  Values weights{};                ///< Finite and not negative.
  Values offsets{};                ///< Added to the linear predictor, such as the logarithm of an exposure.
  std::vector<ColumnId> ignore{};  ///< Columns of x that are not inputs.
  const Model* start = nullptr;    ///< Begins from the coefficients of this model, which has the same terms.
  ProgressCallback on_progress{};
};

/// Where x is a Table, a column of it that is given as `y`, the weights or the offsets is not an input.
LOCKSTEP_API Model fit(Context& context, const Features& x, const Values& y, const Options& options = {},
                       const FitExtras& extras = {});

enum class Output {
  response,  ///< The mean, the positive class's probability, or a probability for each class.
  margin,    ///< The linear predictor, offset included.
};

/// Returns a row of Model::outputs() numbers for each row of x. A model that was fitted with offsets needs
/// them here too, unless x is a Table that holds their column. A category that the fit never saw has the mean
/// effect of those that it did.
LOCKSTEP_API Matrix<double> predict(Context& context, const Model& model, const Features& x,
                                    Output output = Output::response, const Values& offsets = {});

/// "deviance", summed over the rows, and "mean_deviance"; then "auc", "logloss" and "accuracy" for classes,
/// or "rmse". Rows that the model's `missing` option drops are left out.
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                                         const Values& offsets = {});

/// The model at one step of its path.
LOCKSTEP_API Model at_step(const Model& model, Index step);

/// A coefficient and its Wald test: Student's where the dispersion was estimated, and otherwise the normal.
/// The robust test is always the normal one.
struct Estimate {
  std::string term;
  std::string label;  ///< The class, in a multinomial model.
  double value = 0;
  double standard_error = 0;
  double statistic = 0;
  double p_value = 0;
  double low = 0;  ///< The 95% confidence interval.
  double high = 0;
  double robust_error = 0;
  double robust_p_value = 0;
};

/// Each coefficient but the references. Where there are no statistics, or the term is aliased, all its
/// numbers but the value are NaN.
LOCKSTEP_API std::vector<Estimate> estimates(const Model& model);

/// The fit and its estimates, as a table in plain text.
LOCKSTEP_API std::string summary(const Model& model);

}  // namespace lockstep::glm
