#include "cpu/generic.hpp"
#include "cpu/nn/kernels.hpp"
#include "ops/nn.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::nn>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
