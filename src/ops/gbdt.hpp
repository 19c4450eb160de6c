// The operations of boosted trees, in the order in which a fit first runs them.
#pragma once

#include "ops/common.hpp"
#include "ops/gbdt/binning.hpp"
#include "ops/gbdt/choose.hpp"
#include "ops/gbdt/cuts.hpp"
#include "ops/gbdt/forest.hpp"
#include "ops/gbdt/gradients.hpp"
#include "ops/gbdt/histograms.hpp"
#include "ops/gbdt/leaves.hpp"
#include "ops/gbdt/plan.hpp"
#include "ops/gbdt/start.hpp"

namespace lockstep::ops {

template <>
struct Operations<Group::gbdt>
    : List<GatherDenseKeys, GatherSparseKeys, FindCuts, BinDenseRows, BinSparseRows, SumSoftmax,
           ComputeGradients, StartTrees, RoundGradients, BuildChildren, ScoreFeatures, ChooseSplits,
           PlanSplits, FindLeaves, FitLeaves, AddLeafValues, WalkForest> {};

template <MemberOf<Group::gbdt> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::gbdt, Op>;
}

}  // namespace lockstep::ops
