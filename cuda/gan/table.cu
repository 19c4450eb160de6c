#include "cuda/generic.cuh"
#include "ops/gan.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::gan>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
