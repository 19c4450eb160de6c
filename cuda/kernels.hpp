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
}  // namespace lockstep::ops

namespace lockstep::cuda {

void execute(CudaBackend& backend, const ops::SortSegments& op);
void execute(CudaBackend& backend, const ops::SortRanking& op);
void execute(CudaBackend& backend, const ops::ComputeGradients& op);
void execute(CudaBackend& backend, const ops::RoundGradients& op);
void execute(CudaBackend& backend, const ops::BuildChildren& op);
void execute(CudaBackend& backend, const ops::ScoreFeatures& op);
void execute(CudaBackend& backend, const ops::FindLeaves& op);
void execute(CudaBackend& backend, const ops::WalkForest& op);

}  // namespace lockstep::cuda
