#pragma once

#include "lockstep/gan/columns.hpp"
#include "lockstep/gan/options.hpp"
#include "lockstep/gan/quality.hpp"
#include "lockstep/matrix.hpp"
#include "lockstep/report.hpp"
#include "lockstep/schema.hpp"

namespace lockstep::gan {

struct Model {
  Options options;  ///< As used: the bins, steps and batch are settled.
  Schema schema;    ///< Its inputs are the columns that a sample has. There is no target.
  std::vector<ColumnCode> columns;
  /// Four layers of outputs x (inputs + 1), with the bias last. They lead from noise and a hint's code to a
  /// logit for each token.
  std::vector<Matrix<float>> generator;
  /// Added to the logits, so that each token comes as often as in the data.
  std::vector<float> calibration;
  /// Rare tokens that the generator can be asked for, ascending. Tokens count through all the columns.
  std::vector<std::int32_t> hints;
  /// Pairs of common tokens that no training row had together, and so no sample has.
  std::vector<std::int32_t> exclusions;
  /// For training on: three layers of outputs x inputs. The first reads the tokens, a rank for each column, a
  /// 1, and whether there was a hint.
  std::vector<Matrix<float>> critic;
  Quality quality;
  FitReport report;  ///< Its steps include those of the fits that this one went on from.
};

}  // namespace lockstep::gan
