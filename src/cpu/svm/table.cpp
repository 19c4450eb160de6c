#include "cpu/generic.hpp"
#include "cpu/svm/kernels.hpp"
#include "ops/svm.hpp"
#include "ops/table_entries.hpp"

namespace lockstep::ops {

template void run_in_group<Group::svm>(cpu::CpuBackend&, std::size_t, const void*);

}  // namespace lockstep::ops
