// cuBLAS's products and cuSOLVER's factorisations. They take a row-major slab as its own transpose.
#include "cuda/algebra.hpp"
#include "cuda/generic.cuh"
#include "cuda/linear/kernels.hpp"

namespace lockstep::ops::cuda {
namespace {

/// The C function, among the C++ header's overloads.
using BatchedProduct = cublasStatus_t (*)(cublasHandle_t, cublasOperation_t, cublasOperation_t, int, int, int,
                                          const void*, const void*, cudaDataType, int, long long, const void*,
                                          cudaDataType, int, long long, const void*, void*, cudaDataType, int,
                                          long long, int, cublasComputeType_t, cublasGemmAlgo_t);
static_assert(requires { static_cast<BatchedProduct>(cublasGemmStridedBatchedEx); });

/// From here on a triangle has enough tiles of its own to fill the GPU.
constexpr int wide_triangle = 1536;

/// Writes the products of `count` stretches of rows to the workspace, from its part `first_part`.
template <class T>
void multiply_parts(CudaBackend& backend, const CrossProducts<T>& op, Index first_row, Index rows,
                    int first_part, int count) {
  constexpr bool single = std::is_same_v<T, float>;
  constexpr cudaDataType type = single ? CUDA_R_32F : CUDA_R_64F;
  const T one = 1;
  const T zero = 0;
  check(reinterpret_cast<BatchedProduct>(blas_function("cublasGemmStridedBatchedEx"))(
            backend.algebra().blas(), CUBLAS_OP_N, CUBLAS_OP_T, op.right.columns, op.left.columns, rows, &one,
            op.right.data + first_row * op.right.stride, type, op.right.stride, rows * op.right.stride,
            op.left.data + first_row * op.left.stride, type, op.left.stride, rows * op.left.stride, &zero,
            op.workspace + first_part * op.part_size(), type, op.part_stride(), op.part_size(), count,
            single ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_64F, CUBLAS_GEMM_DEFAULT),
        "summing products");
}

}  // namespace

void execute(CudaBackend& backend, const MultiplySlabs& op) {
  if (op.rows == 0) return;
  const double one = 1;
  const double kept = op.adds ? 1 : 0;
  check(LOCKSTEP_BLAS(cublasDgemm_v2)(backend.algebra().blas(), CUBLAS_OP_N, CUBLAS_OP_N, op.out.columns,
                                      op.rows, op.left.columns, &one, op.right.data, op.right.stride,
                                      op.left.data, op.left.stride, &kept, op.out.data, op.out.stride),
        "multiplying");
}

template <class T>
void execute(CudaBackend& backend, const CrossProducts<T>& op) {
  if (op.rows == 0) return;
  if constexpr (std::is_same_v<T, double>) {
    if (op.symmetric() && op.left.columns >= wide_triangle) {
      const double one = 1;
      return check(LOCKSTEP_BLAS(cublasDsyrk_v2)(backend.algebra().blas(), CUBLAS_FILL_MODE_UPPER,
                                                 CUBLAS_OP_N, op.left.columns, op.rows, &one, op.left.data,
                                                 op.left.stride, &one, op.sums.data, op.sums.stride),
                   "summing products");
    }
  }
  const Index each = divide_up(op.rows, op.parts);
  const auto whole = static_cast<int>(op.rows / each);
  const Index rest = op.rows - whole * each;
  multiply_parts(backend, op, 0, each, 0, whole);
  if (rest > 0) multiply_parts(backend, op, whole * each, rest, whole, 1);
  execute(backend, AddCrossProducts<T>{op, whole + (rest > 0 ? 1 : 0)});
}

template void execute(CudaBackend&, const CrossProducts<float>&);
template void execute(CudaBackend&, const CrossProducts<double>&);

void execute(CudaBackend& backend, const FactorMatrix& op) {
  cusolverDnHandle_t solver = backend.algebra().solver();
  int size = 0;
  check(LOCKSTEP_SOLVER(cusolverDnDpotrf_bufferSize)(solver, CUBLAS_FILL_MODE_LOWER, op.order, op.matrix,
                                                     op.order, &size),
        "factoring");
  const auto workspace = backend.workspace(std::max(size, 1) * Index{sizeof(double)});
  check(LOCKSTEP_SOLVER(cusolverDnDpotrf)(solver, CUBLAS_FILL_MODE_LOWER, op.order, op.matrix, op.order,
                                          static_cast<double*>(workspace.get()), size, op.failed),
        "factoring");
}

void execute(CudaBackend& backend, const SolveFactored& op) {
  check(LOCKSTEP_SOLVER(cusolverDnDpotrs)(backend.algebra().solver(), CUBLAS_FILL_MODE_LOWER, op.order,
                                          op.count, op.factor, op.order, op.sides, op.order,
                                          static_cast<int*>(backend.scratch())),
        "solving");
}

}  // namespace lockstep::ops::cuda
