#include "cpu/generic.hpp"
#include "ops/gan.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::gan>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
