// The operations of GLMs and linear SVMs.
#pragma once

#include "ops/linear/gram.hpp"
#include "ops/linear/hinge.hpp"
#include "ops/linear/select.hpp"
#include "ops/linear/statistics.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

template <>
struct Operations<Group::linear>
    : decltype(CellOperations{} + LabelOperations{} + PassOperations{} + AlgebraOperations{} +
               GramOperations{} + SelectOperations{} + HingeOperations{} + StatisticOperations{}) {};

template <MemberOf<Group::linear> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::linear, Op>;
}

}  // namespace lockstep::ops
