#include "cuda/generic.cuh"
#include "cuda/kernels.hpp"
#include "ops/gbdt.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::gbdt>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
