// What the SVM's verbs need of kernel machines.
#pragma once

#include "core/model_parts.hpp"
#include "core/predictor.hpp"
#include "core/progress.hpp"
#include "linear/training.hpp"
#include "lockstep/svm.hpp"

namespace lockstep::svm {

/// The model comes with its options, schema and term means. Class weights are already in the rows' weights.
void fit_kernel(linear::Training& training, const ProgressReporter& progress, Model& model);

/// [row][output], in the backend's memory. A row that the model drops has NaN.
Array<double> kernel_outputs(Runtime& runtime, const Model& model, const Source& x, Output output);

std::shared_ptr<const Predictor::Scorer> kernel_scorer(const Model& model);

/// Throws unless the expansion suits the rest of the model.
void check_expansion(const Model& model);
void put_expansion(Archive& archive, const Expansion& expansion);
Expansion get_expansion(const Archive& archive);
Json expansion_json(const Model& model);

}  // namespace lockstep::svm
