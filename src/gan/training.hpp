#pragma once

#include "core/progress.hpp"
#include "core/runtime.hpp"
#include "gan/encoding.hpp"

namespace lockstep::gan {

/// Gives a model that has its columns the networks that training starts from.
void draw_networks(Model& model);

/// Takes options.steps more steps on these rows of the tokens, which are in random order, and adds them to
/// the report.
template <class T>
void train(Runtime& runtime, Model& model, const Tokens& tokens, std::span<const Index> rows,
           const ProgressReporter& progress);

/// Sets the calibration, so that each token has its share of a sample.
template <class T>
void calibrate(Runtime& runtime, Model& model);

}  // namespace lockstep::gan
