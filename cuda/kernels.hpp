// The heavy kernels.
#pragma once

#include "cuda/backend.hpp"

namespace lockstep::ops {
struct SortSegments;
struct SortRanking;
struct ComputeGradients;
struct RoundGradients;
struct BuildChildren;
struct ScoreFeatures;
struct FindLeaves;
struct WalkForest;
template <class T>
struct Contract;
template <class T>
struct Fold;
template <class T>
struct MultiplySegments;
struct LiftedPass;
}  // namespace lockstep::ops

namespace lockstep::ops::cuda {

void execute(CudaBackend& backend, const SortSegments& op);
void execute(CudaBackend& backend, const SortRanking& op);
void execute(CudaBackend& backend, const ComputeGradients& op);
void execute(CudaBackend& backend, const RoundGradients& op);
void execute(CudaBackend& backend, const BuildChildren& op);
void execute(CudaBackend& backend, const ScoreFeatures& op);
void execute(CudaBackend& backend, const FindLeaves& op);
void execute(CudaBackend& backend, const WalkForest& op);
template <class T>
void execute(CudaBackend& backend, const Contract<T>& op);
template <class T>
void execute(CudaBackend& backend, const Fold<T>& op);
template <class T>
void execute(CudaBackend& backend, const MultiplySegments<T>& op);
void execute(CudaBackend& backend, const LiftedPass& op);

}  // namespace lockstep::ops::cuda
