// One thread draws one row. cuRAND's device API is all in its header, so nothing loads at run time.
#include <cuda_runtime.h>
#include <curand_kernel.h>

#include <memory>

#include "workloads/fill.hpp"
#include "workloads/formulas.hpp"

namespace lockstep::workloads {
namespace {

constexpr int block_threads = 128;
/// 256 MB at a time: a workload need not fit on the GPU, and 2,000 columns still make 32,000 threads.
constexpr Index chunk_cells = Index{1} << 26;

class CurandBits {
 public:
  __device__ CurandBits(std::uint64_t seed, Index row) { curand_init(seed, row, 0, &state_); }
  __device__ std::uint32_t operator()() { return curand(&state_); }

 private:
  curandStatePhilox4_32_10_t state_;
};

template <class F>
__global__ void draw_rows(F formula, std::uint64_t seed, Index first, Index count, float* x, float* y) {
  const Index i = Index{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < count) y[i] = draw_row(formula, Draws(CurandBits(seed, first + i)), x + i * formula.columns);
}

bool download(float* host, const float* device, Index count) {
  return cudaMemcpy(host, device, count * sizeof(float), cudaMemcpyDeviceToHost) == cudaSuccess;
}

template <class F>
bool fill(F formula, std::uint64_t seed, Rows& rows) {
  const Index columns = rows.x.columns();
  const Index chunk_rows = std::min(rows.x.rows(), chunk_cells / columns + 1);
  float* x = nullptr;
  if (cudaMalloc(&x, chunk_rows * (columns + 1) * sizeof(float)) != cudaSuccess) return false;
  const std::unique_ptr<float, cudaError_t (*)(void*)> owner(x, cudaFree);
  float* y = x + chunk_rows * columns;

  for (Index first = 0; first < rows.x.rows(); first += chunk_rows) {
    const Index count = std::min(chunk_rows, rows.x.rows() - first);
    const auto blocks = static_cast<unsigned>((count + block_threads - 1) / block_threads);
    draw_rows<<<blocks, block_threads>>>(formula, seed, first, count, x, y);
    if (cudaGetLastError() != cudaSuccess) return false;
    if (!download(&rows.x(first), x, count * columns) || !download(&rows.y[first], y, count)) return false;
  }
  return true;
}

}  // namespace

bool fill_on_gpu(const Formula& formula, std::uint64_t seed, Rows& rows) {
  return std::visit([&](auto chosen) { return fill(chosen, seed, rows); }, formula);
}

}  // namespace lockstep::workloads
