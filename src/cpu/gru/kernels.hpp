// The heavy kernels of the GRU.
#pragma once

#include "cpu/backend.hpp"
#include "ops/gru/recurrence.hpp"

namespace lockstep::ops::cpu {

template <class T>
void execute(CpuBackend& backend, const RunForward<T>& op);
template <class T>
void execute(CpuBackend& backend, const RunBackward<T>& op);

}  // namespace lockstep::ops::cpu
