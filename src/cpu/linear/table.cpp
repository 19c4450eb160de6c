#include "cpu/generic.hpp"
#include "cpu/linear/kernels.hpp"
#include "ops/linear.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::linear>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
