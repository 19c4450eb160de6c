#pragma once

#include "gan/hints.hpp"
#include "gan/layout.hpp"
#include "ops/gan/pairs.hpp"

namespace lockstep::gan {

/// Tokens of the training rows, in random order, in the backend's memory.
struct TrainingRows {
  const std::uint16_t* tokens;
  Index count;
  const Hints& hints;
};

/// The data's joint frequencies and the windows, with room for the half batches' sums.
template <class T>
ops::PairErrors<T> prepare_pairs(Runtime& runtime, Arena& arena, const Layout& layout,
                                 const ops::TokenSpans<T>& spans, const TrainingRows& rows,
                                 const Options& options, const Index* step);

}  // namespace lockstep::gan
