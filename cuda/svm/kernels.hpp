// The heavy kernels of kernel SVMs.
#pragma once

#include "cuda/backend.hpp"
#include "ops/svm/cache.hpp"
#include "ops/svm/steps.hpp"

namespace lockstep::ops::cuda {

template <class T>
void execute(CudaBackend& backend, const KernelValues<T>& op);
template <class T>
void execute(CudaBackend& backend, const CachedValues<T>& op) {
  execute(backend, op.values);
}
template <class T>
void execute(CudaBackend& backend, const TakeSteps<T>& op);

}  // namespace lockstep::ops::cuda
