#pragma once

#include "core/progress.hpp"
#include "gru/corpus.hpp"
#include "gru/labels.hpp"

namespace lockstep::gru {

/// Rows as the host has read them.
struct Examples {
  const Series* series;  ///< Null for words.
  Corpus corpus;
  Labels labels;
};

/// Trains the model on `rows` of `data`, and completes its report. Held-out rows share the data's series.
template <class T>
void train(Runtime& runtime, Model& model, Examples data, std::span<const Index> rows,
           const std::optional<Examples>& held_out, const ProgressReporter& progress);

}  // namespace lockstep::gru
