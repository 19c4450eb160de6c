// The operations of the GRU.
#pragma once

#include "ops/gru/inputs.hpp"
#include "ops/gru/readout.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

template <class T>
using SequenceOperations =
    List<RunForward<T>, RunBackward<T>, ScoreSequences<T>, JudgeSequences<T>, ReadSteps<T>, SumWordSlopes<T>>;

template <>
struct Operations<Group::gru>
    : decltype(SequenceOperations<float>{} + SequenceOperations<double>{} + List<MeasureSteps>{}) {};

template <MemberOf<Group::gru> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::gru, Op>;
}

}  // namespace lockstep::ops
