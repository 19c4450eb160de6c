// The heavy kernel of dense layers.
#pragma once

#include "cuda/backend.hpp"
#include "ops/nn/product.hpp"

namespace lockstep::ops::cuda {

template <class T>
void execute(CudaBackend& backend, const MultiplyLayers<T>& op);

}  // namespace lockstep::ops::cuda
