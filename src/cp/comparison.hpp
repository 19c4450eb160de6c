// Comparing a model with a tensor.
#pragma once

#include "cp/components.hpp"
#include "ops/cp/compare.hpp"

namespace lockstep::cp {

/// Enqueues the sum of the loss, in parts, and returns how many. Of a sparse tensor it is the sum less what
/// zeros everywhere would give.
template <class T, class F>
int compare(Runtime& runtime, Operand<T>& x, const ops::ModelColumns<F>& model, const ops::EntryLoss& loss,
            double* partial_sums, ops::Gate gate = {});

struct Agreement {
  double relative_error;
  double loss;
};

template <class T>
Agreement measure_agreement(Runtime& runtime, Operand<T>& x, const Model& model);

/// The model's factors in the backend's memory, which `arena` then owns.
ops::ModelColumns<double> upload_model(Arena& arena, const Model& model, const StoredShape& shape);

struct ValueRule {
  ops::Domain domain;
  std::string_view words;
};

ValueRule rule_for(Loss loss, bool sparse);

/// Calls visit(operand) with the tensor, once its values are found to suit the loss.
template <class Visit>
auto with_operand(Runtime& runtime, const AnyTensor& x, Loss loss, const Visit& visit) {
  return std::visit(
      [&]<template <class> class View, class T>(const View<T>& view) {
        const auto [domain, words] = rule_for(loss, std::is_same_v<View<T>, SparseTensorView<T>>);
        Operand<T> operand(runtime, view, domain, words);
        return visit(operand);
      },
      x);
}

}  // namespace lockstep::cp
