#include "cuda/generic.cuh"
#include "cuda/svm/kernels.hpp"
#include "ops/svm.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::svm>(cuda::CudaBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
