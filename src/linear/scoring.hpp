// Predictions and scores of a fitted linear model, on a backend.
#pragma once

#include "linear/design.hpp"
#include "linear/observations.hpp"
#include "lockstep/report.hpp"
#include "ops/margins.hpp"

namespace lockstep::linear {

/// What scoring needs of a model.
struct Fitted {
  const Schema& schema;
  const Matrix<double>& coefficients;
  const std::vector<double>& term_means;
  Missing missing;
};

/// Throws unless the sizes agree and the numbers are finite.
void check_fitted(const Fitted& model);

/// The margins [row][output] of new rows. Those of a row that the model drops are NaN.
Array<double> margins_of(Runtime& runtime, const Fitted& model, const Source& x);

/// Gives a weight of 0, and margins of 0, to the rows whose margins are NaN.
void drop_unscored(Runtime& runtime, const ops::Margins& margins, const Observations& observations);

/// Any of "auc", "logloss", "accuracy" and "rmse".
std::vector<Score> score(Runtime& runtime, const std::vector<std::string>& names, const ops::Margins& margins,
                         const Observations& observations);

Matrix<double> download(Runtime& runtime, const Array<double>& values, Index rows, Index outputs);

}  // namespace lockstep::linear
