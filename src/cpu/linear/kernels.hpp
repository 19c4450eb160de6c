// The heavy kernels of linear models.
#pragma once

#include "cpu/backend.hpp"
#include "ops/linear/gram.hpp"

namespace lockstep::ops::cpu {

void execute(CpuBackend& backend, const DensePass& op);
void execute(CpuBackend& backend, const DenseMoments& op);
void execute(CpuBackend& backend, const SparseMargins& op);
void execute(CpuBackend& backend, const ScatterRows& op);
void execute(CpuBackend& backend, const SparseGram& op);
template <class T>
void execute(CpuBackend& backend, const PackRows<T>& op);
void execute(CpuBackend& backend, const MultiplySlabs& op);
template <class T>
void execute(CpuBackend& backend, const CrossProducts<T>& op);
void execute(CpuBackend& backend, const FactorMatrix& op);
void execute(CpuBackend& backend, const SolveFactored& op);

}  // namespace lockstep::ops::cpu
