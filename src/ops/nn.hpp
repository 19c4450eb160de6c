// The operations that the neural families share.
#pragma once

#include "ops/nn/dropout.hpp"
#include "ops/nn/pace.hpp"
#include "ops/table.hpp"

namespace lockstep::ops {

template <class T>
using LayerOperations =
    List<MultiplyLayers<T>, DropRows<T>, SquareGradient<T>, CountStep<T>, Descend<T>, CopyWeights<T>>;

template <>
struct Operations<Group::nn> : decltype(LayerOperations<float>{} + LayerOperations<double>{}) {};

template <MemberOf<Group::nn> Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return index_in<Group::nn, Op>;
}

}  // namespace lockstep::ops
