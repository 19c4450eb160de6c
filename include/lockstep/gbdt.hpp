// Histogram gradient-boosted trees. The same rows and options give the same model, byte for byte,
// on every backend and at every thread count. docs/gbdt.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/gbdt/model.hpp"
#include "lockstep/predictor.hpp"

namespace lockstep::gbdt {

/// What a fit may take besides its inputs, labels and options.
struct FitExtras {
  Values weights{};                   ///< Finite and not negative. Trees leave out a row of weight 0.
  std::vector<ColumnId> ignore{};     ///< Columns of x that are not inputs.
  std::vector<Dataset> validation{};  ///< Scored after each round.
  const Model* start = nullptr;       ///< Adds `rounds` more rounds to a copy of this model.
  ProgressCallback on_progress{};
};

/// Where x is a Table, a column of it that is given as `y` or as the weights is not an input.
LOCKSTEP_API Model fit(Context& context, const Features& x, const Values& y, const Options& options = {},
                       const FitExtras& extras = {});

enum class Output {
  response,  ///< The value, the positive class's probability, or a probability for each class.
  margin,    ///< The sum of the trees, before the sigmoid or softmax.
};

/// Returns a row of Model::outputs() numbers for each row of x.
LOCKSTEP_API Matrix<double> predict(Context& context, const Model& model, const Features& x,
                                    Output output = Output::response);

/// The likeliest class of each row of `probabilities`, as an index into model.schema.target.levels.
LOCKSTEP_API std::vector<std::int32_t> likeliest_classes(const Matrix<double>& probabilities);

/// Any of "rmse", "logloss", "auc" and "accuracy"; by default, those that suit the model.
/// An AUC is NaN where the rows hold a single class.
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const Dataset& data,
                                         const std::vector<std::string>& metrics = {});

}  // namespace lockstep::gbdt
