#include "cpu/generic.hpp"
#include "cpu/kernels.hpp"
#include "ops/cp.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::cp>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
