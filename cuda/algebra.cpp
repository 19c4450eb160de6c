#include "cuda/algebra.hpp"

#include <dlfcn.h>

#include "cuda/backend.hpp"

namespace lockstep::ops::cuda {
namespace {

void* open_library(const std::string& file) {
  void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::backend_unavailable, "on a GPU this needs ", file, ": ", dlerror());
  return library;
}

void* find_function(void* library, const char* name) {
  void* function = dlsym(library, name);
  if (function == nullptr) fail(ErrorCode::backend_unavailable, dlerror());
  return function;
}

}  // namespace

void* blas_function(const char* name) {
  static void* const library = open_library(concat("libcublas.so.", CUBLAS_VER_MAJOR));
  return find_function(library, name);
}

void* solver_function(const char* name) {
  static void* const library = open_library(concat("libcusolver.so.", CUSOLVER_VER_MAJOR));
  return find_function(library, name);
}

void check(cublasStatus_t status, const char* doing) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(status == CUBLAS_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::backend_failure,
       "cuBLAS failed while ", doing, ": ", LOCKSTEP_BLAS(cublasGetStatusString)(status));
}

void check(cusolverStatus_t status, const char* doing) {
  if (status == CUSOLVER_STATUS_SUCCESS) return;
  fail(status == CUSOLVER_STATUS_ALLOC_FAILED ? ErrorCode::out_of_memory : ErrorCode::backend_failure,
       "cuSOLVER failed while ", doing, ", with status ", static_cast<int>(status));
}

cublasHandle_t Algebra::blas() {
  if (blas_) return blas_.get();
  cublasHandle_t handle = nullptr;
  check(LOCKSTEP_BLAS(cublasCreate_v2)(&handle), "starting");
  blas_.reset(handle, LOCKSTEP_BLAS(cublasDestroy_v2));
  check(LOCKSTEP_BLAS(cublasSetStream_v2)(handle, stream_), "starting");
  return handle;
}

cusolverDnHandle_t Algebra::solver() {
  if (solver_) return solver_.get();
  cusolverDnHandle_t handle = nullptr;
  check(LOCKSTEP_SOLVER(cusolverDnCreate)(&handle), "starting");
  solver_.reset(handle, LOCKSTEP_SOLVER(cusolverDnDestroy));
  check(LOCKSTEP_SOLVER(cusolverDnSetStream)(handle, stream_), "starting");
  return handle;
}

Algebra& CudaBackend::algebra() {
  if (!resources_->algebra) resources_->algebra = std::make_shared<Algebra>(stream_);
  return *resources_->algebra;
}

}  // namespace lockstep::ops::cuda
