// The model that a fit starts from, in the two stages on either side of splitting the rows.
#pragma once

#include "gru/labels.hpp"

namespace lockstep::gru {

/// Its options and schema; or all of it, when training on.
Model outline_model(Runtime& runtime, const Inputs& x, const Values& y, const Options& options,
                    const FitExtras& extras);

/// Gives it words, scaling and weights. `labels` are those of the `training_rows`.
void fill_model(Runtime& runtime, Model& model, const Inputs& x, std::span<const Index> training_rows,
                const Labels& labels, const FitExtras& extras);

}  // namespace lockstep::gru
