// The operations of Gaussian mixtures.
#pragma once

#include "ops/common.hpp"
#include "ops/gmm/centred_pass.hpp"
#include "ops/gmm/glimpse.hpp"
#include "ops/gmm/iteration.hpp"
#include "ops/gmm/kmeans.hpp"
#include "ops/gmm/picks.hpp"
#include "ops/gmm/sampling.hpp"

namespace lockstep::ops {

template <>
struct Operations<Group::gmm>
    : List<CopyCells<float>, CopyCells<double>, SurveyPoints<float>, SurveyPoints<double>, ListIncomplete,
           SamplePoints, GlimpseColumns, FindCentres, LiftedPass, CentredPass, AddParts, PoolCovariance,
           UpdateComponents, FinishIteration, DrawComponents, DrawNormals, ShapeNormals> {};

template <MemberOf<Group::gmm> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::gmm, Op>;
}

}  // namespace lockstep::ops
