#pragma once

#include "gru/corpus.hpp"

namespace lockstep::gru {

/// Of inputs that encode to `corpus`. It counts every token, those past max_tokens too.
text::Coverage measure_coverage(const Model& model, const Inputs& x, const Corpus& corpus, int threads);

}  // namespace lockstep::gru
