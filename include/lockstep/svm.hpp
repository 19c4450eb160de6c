// Support vector machines, linear and with kernels. docs/svm.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/predictor.hpp"
#include "lockstep/svm/model.hpp"

namespace lockstep::svm {

/// What a fit may take besides its inputs, labels and options.
struct FitExtras {
  Values weights{};                ///< Finite and not negative.
  std::vector<ColumnId> ignore{};  ///< Columns of x that are not inputs.
  ProgressCallback on_progress{};
};

/// Where x is a Table, a column of it that is given as `y` or as the weights is not an input.
LOCKSTEP_API Model fit(Context& context, const Features& x, const Values& y, const Options& options = {},
                       const FitExtras& extras = {});

enum class Output {
  /// The predicted number; a score that is above 0 for the positive class; or a score for each class, of
  /// which the largest wins.
  decision,
  /// The positive class's probability, or one for each class. The fit must have had `probabilities`.
  probability,
};

/// Returns a row of Model::outputs() numbers for each row of x.
LOCKSTEP_API Matrix<double> predict(Context& context, const Model& model, const Features& x,
                                    Output output = Output::decision);

/// The class of each row of `decisions`, as an index into model.schema.target.levels; -1 for a row of NaN.
LOCKSTEP_API std::vector<std::int32_t> decided_classes(const Matrix<double>& decisions);

/// "accuracy" and "auc", with "logloss" where there are probabilities; or "rmse". Rows that the model's
/// `missing` option drops are left out.
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data);

}  // namespace lockstep::svm
