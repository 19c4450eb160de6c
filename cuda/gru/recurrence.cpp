#include "cuda/gru/paths.hpp"

namespace lockstep::ops::cuda {
namespace {

template <template <class> class Pass, class T>
void run_quickest(CudaBackend& backend, const Pass<T>& op) {
  if (op.layer.batch.count == 0) return;
  if constexpr (std::is_same_v<T, float>) {
    if (!op.layer.exact && run_in_registers(backend, op)) return;
  }
  if (!run_exactly_in_a_block(backend, op)) run_by_steps(backend, op);
}

}  // namespace

template <class T>
void execute(CudaBackend& backend, const RunForward<T>& op) {
  run_quickest(backend, op);
}

template <class T>
void execute(CudaBackend& backend, const RunBackward<T>& op) {
  run_quickest(backend, op);
}

template void execute(CudaBackend&, const RunForward<float>&);
template void execute(CudaBackend&, const RunForward<double>&);
template void execute(CudaBackend&, const RunBackward<float>&);
template void execute(CudaBackend&, const RunBackward<double>&);

}  // namespace lockstep::ops::cuda
