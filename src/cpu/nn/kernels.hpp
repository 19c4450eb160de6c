// The heavy kernel of dense layers.
#pragma once

#include "cpu/backend.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops::cpu {

template <class T>
void execute(CpuBackend& backend, const MultiplyLayers<T>& op);

}  // namespace lockstep::ops::cpu
