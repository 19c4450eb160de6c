// The heavy kernels.
#pragma once

#include "cpu/backend.hpp"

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

namespace lockstep::cpu {

void execute(CpuBackend& backend, const ops::SortSegments& op);
void execute(CpuBackend& backend, const ops::SortRanking& op);
void execute(CpuBackend& backend, const ops::ComputeGradients& op);
void execute(CpuBackend& backend, const ops::RoundGradients& op);
void execute(CpuBackend& backend, const ops::BuildChildren& op);
void execute(CpuBackend& backend, const ops::ScoreFeatures& op);
void execute(CpuBackend& backend, const ops::FindLeaves& op);
void execute(CpuBackend& backend, const ops::WalkForest& op);

}  // namespace lockstep::cpu
