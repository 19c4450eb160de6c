// The operations of the tabular GAN.
#pragma once

#include "ops/gan/adversaries.hpp"
#include "ops/gan/nearness.hpp"
#include "ops/gan/sampling.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

template <class T>
using GanOperations = List<DrawBatch<T>, DrawFakes<T>, CompareRows<T>, BlendPenalty<T>, SumPenalty<T>,
                           WeighPairs<T>, SumPairLoss<T>, SumHintLoss<T>, FindLogitSlopes<T>, DrawNoise<T>,
                           DrawTokens<T>, WeighNoise<T>, FindTokenChances<T>, MoveOffsets<T>>;

template <>
struct Operations<Group::gan> : decltype(GanOperations<float>{} + GanOperations<double>{} +
                                         List<CountTokenPairs>{} + NearnessOperations{}) {};

template <MemberOf<Group::gan> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::gan, Op>;
}

}  // namespace lockstep::ops
