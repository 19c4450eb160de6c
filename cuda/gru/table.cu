#include "cuda/generic.cuh"
#include "cuda/gru/kernels.hpp"
#include "ops/gru.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::gru>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
