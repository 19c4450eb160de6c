// The operations that any family may use.
#pragma once

#include "ops/data.hpp"
#include "ops/lbfgs.hpp"
#include "ops/metrics.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

template <>
struct Operations<Group::common> : decltype(DataOperations{} + MetricOperations{} + LbfgsOperations{}) {};

template <MemberOf<Group::common> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::common, Op>;
}

}  // namespace lockstep::ops
