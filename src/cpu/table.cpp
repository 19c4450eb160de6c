#include "cpu/generic.hpp"
#include "cpu/kernels.hpp"
#include "ops/common.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::common>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
