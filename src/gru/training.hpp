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

/// Trains the model on `rows` of `data`, and completes its report. If it `is_trained` already, early stopping
/// may keep it as it is.
template <class T>
void train(Runtime& runtime, Model& model, Examples data, std::span<const Index> rows,
           std::optional<Examples> held_out, bool is_trained, const ProgressReporter& progress);

}  // namespace lockstep::gru
