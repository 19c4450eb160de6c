// The heavy kernels of the GRU.
#pragma once

#include "cuda/backend.hpp"
#include "ops/gru/recurrence.hpp"

namespace lockstep::ops::cuda {

template <class T>
void execute(CudaBackend& backend, const RunForward<T>& op);
template <class T>
void execute(CudaBackend& backend, const RunBackward<T>& op);

}  // namespace lockstep::ops::cuda
