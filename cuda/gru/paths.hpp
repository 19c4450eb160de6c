// The GPU's three ways to run a recurrence, from the quickest. Op is RunForward or RunBackward.
#pragma once

#include "cuda/gru/kernels.hpp"

namespace lockstep::ops::cuda {

/// With U in registers as halves. False where the layer is too wide for that, or the GPU too old.
bool run_in_registers(CudaBackend& backend, const RunForward<float>& op);
bool run_in_registers(CudaBackend& backend, const RunBackward<float>& op);

/// In full precision, with U in one block's registers. False where it does not fit.
template <class Op>
bool run_exactly_in_a_block(CudaBackend& backend, const Op& op);

/// A product and a kernel for each step.
template <class Op>
void run_by_steps(CudaBackend& backend, const Op& op);

}  // namespace lockstep::ops::cuda
