#include "cuda/generic.cuh"
#include "cuda/nn/kernels.hpp"
#include "ops/nn.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::nn>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
