#include "cuda/generic.cuh"
#include "cuda/kernels.hpp"
#include "ops/cp.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::cp>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
