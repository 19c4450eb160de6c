// What a fit adds to its report's warnings.
#pragma once

#include "gru/corpus.hpp"
#include "gru/labels.hpp"

namespace lockstep::gru {

void warn_of_inputs(Model& model, const Corpus& corpus);
/// For a fit that was to hold out rows of its own.
void warn_of_split(Model& model, const Split& split, const Model* start);
/// After training, where there were rows to score.
void warn_of_little_gain(Model& model, double constant_loss);

}  // namespace lockstep::gru
