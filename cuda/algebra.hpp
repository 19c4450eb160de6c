#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <memory>

#include "cuda/handles.hpp"

namespace lockstep::ops::cuda {

// The libraries are large, and most calls need neither. So each is loaded when one of its functions is first
// asked for, and a machine without them still runs the other families.

void* blas_function(const char* name);
void* solver_function(const char* name);

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a function's name
#define LOCKSTEP_BLAS(name) reinterpret_cast<decltype(&name)>(::lockstep::ops::cuda::blas_function(#name))
#define LOCKSTEP_SOLVER(name) reinterpret_cast<decltype(&name)>(::lockstep::ops::cuda::solver_function(#name))
// NOLINTEND(bugprone-macro-parentheses)

void check(cublasStatus_t status, const char* doing);
void check(cusolverStatus_t status, const char* doing);

/// A backend's handles, which are made on first use and enqueue on its stream.
class Algebra {
 public:
  explicit Algebra(cudaStream_t stream) : stream_(stream) {}

  cublasHandle_t blas();
  cusolverDnHandle_t solver();

 private:
  cudaStream_t stream_;
  std::shared_ptr<cublasContext> blas_;
  std::shared_ptr<cusolverDnContext> solver_;
};

}  // namespace lockstep::ops::cuda
