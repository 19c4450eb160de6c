// The operations of kernel SVMs.
#pragma once

#include "ops/svm/cache.hpp"
#include "ops/svm/choose.hpp"
#include "ops/svm/conclude.hpp"
#include "ops/svm/decide.hpp"
#include "ops/svm/steps.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

using DualOperations = List<KernelValues<float>, KernelValues<double>, CachedValues<float>,
                            CachedValues<double>, StartDual, Nominate, ChooseSet, TakeSteps<float>,
                            TakeSteps<double>, KeepSteps, ConcludeDual, FitSigmoid, DecideRows>;

template <>
struct Operations<Group::svm> : decltype(PointOperations{} + DualOperations{}) {};

template <MemberOf<Group::svm> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::svm, Op>;
}

}  // namespace lockstep::ops
