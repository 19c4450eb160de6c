// The heavy kernels of kernel SVMs.
#pragma once

#include "cpu/backend.hpp"
#include "ops/svm/cache.hpp"
#include "ops/svm/steps.hpp"

namespace lockstep::ops::cpu {

template <class T>
void execute(CpuBackend& backend, const KernelValues<T>& op);
template <class T>
void execute(CpuBackend& backend, const CachedValues<T>& op);
template <class T>
void execute(CpuBackend& backend, const TakeSteps<T>& op);

}  // namespace lockstep::ops::cpu
