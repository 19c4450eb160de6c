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
template <class T>
struct Contract;
template <class T>
struct Fold;
template <class T>
struct MultiplySegments;
struct LiftedPass;
}  // namespace lockstep::ops

namespace lockstep::ops::cpu {

void execute(CpuBackend& backend, const SortSegments& op);
void execute(CpuBackend& backend, const SortRanking& op);
void execute(CpuBackend& backend, const ComputeGradients& op);
void execute(CpuBackend& backend, const RoundGradients& op);
void execute(CpuBackend& backend, const BuildChildren& op);
void execute(CpuBackend& backend, const ScoreFeatures& op);
void execute(CpuBackend& backend, const FindLeaves& op);
void execute(CpuBackend& backend, const WalkForest& op);
template <class T>
void execute(CpuBackend& backend, const Contract<T>& op);
template <class T>
void execute(CpuBackend& backend, const Fold<T>& op);
template <class T>
void execute(CpuBackend& backend, const MultiplySegments<T>& op);
void execute(CpuBackend& backend, const LiftedPass& op);

}  // namespace lockstep::ops::cpu
