// CP (CANDECOMP/PARAFAC) decomposition of dense and sparse tensors. A fit runs in the precision of its
// tensor. docs/cp.md is the guide.
#pragma once

#include "lockstep/context.hpp"
#include "lockstep/cp/model.hpp"
#include "lockstep/tensor.hpp"

namespace lockstep::cp {

struct FitExtras {
  /// The first start. Only its weights and factors are read, and they need not be normalised.
  const Model* start = nullptr;
  /// Least squares runs up to 48 sweeps ahead of its reports, and a cancelled fit keeps those too.
  ProgressCallback on_progress{};
};

/// A sparse tensor takes the gaussian and poisson losses.
LOCKSTEP_API Model fit(Context& context, const AnyTensor& x, const Options& options,
                       const FitExtras& extras = {});

/// The tensor unfolded along `mode`, times the Khatri-Rao product of the other modes' factors. There is a
/// factor for each mode, in host or device memory; that of `mode` is not read. Missing entries count as zero.
LOCKSTEP_API Matrix<float> mttkrp(Context& context, const AnyTensor& x,
                                  const std::vector<MatrixView<float>>& factors, int mode);
LOCKSTEP_API Matrix<double> mttkrp(Context& context, const AnyTensor& x,
                                   const std::vector<MatrixView<double>>& factors, int mode);

/// The whole model, in float or double. These are the model's own values, before any link of its loss.
template <class T = double>
LOCKSTEP_API Tensor<T> reconstruct(Context& context, const Model& model);

/// The same at some entries. `coordinates` is [entry][mode].
LOCKSTEP_API std::vector<double> reconstruct(Context& context, const Model& model,
                                             std::span<const std::int32_t> coordinates);

/// "relative_error" and "loss", as Model defines them.
LOCKSTEP_API std::vector<Score> evaluate(Context& context, const Model& model, const AnyTensor& x);

/// 100 (1 - |G - I|^2 / rank), where G is the least-squares Tucker core of x for the model's factors and I is
/// the superdiagonal of ones. Near 100, the components describe x without interacting. The model fills in
/// missing entries.
LOCKSTEP_API double core_consistency(Context& context, const Model& model, const AnyTensor& x);

/// From 0 to 1: the mean, over the best pairing of the smaller model's components, of the product of the
/// columns' cosines and of 1 - |w - w'| / max(w, w'). Without `weighted`, that last term is left out.
LOCKSTEP_API double factor_match_score(const Model& a, const Model& b, bool weighted = true);

}  // namespace lockstep::cp
