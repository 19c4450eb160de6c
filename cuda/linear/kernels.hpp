// The heavy kernels of linear models.
#pragma once

#include "cuda/backend.hpp"
#include "ops/linear/gram.hpp"

namespace lockstep::ops::cuda {

void execute(CudaBackend& backend, const DensePass& op);
void execute(CudaBackend& backend, const DenseMoments& op);
void execute(CudaBackend& backend, const SparseMargins& op);
void execute(CudaBackend& backend, const ScatterRows& op);
void execute(CudaBackend& backend, const SparseGram& op);
template <class T>
void execute(CudaBackend& backend, const PackRows<T>& op);
void execute(CudaBackend& backend, const MultiplySlabs& op);
template <class T>
void execute(CudaBackend& backend, const CrossProducts<T>& op);
void execute(CudaBackend& backend, const FactorMatrix& op);
void execute(CudaBackend& backend, const SolveFactored& op);

}  // namespace lockstep::ops::cuda
