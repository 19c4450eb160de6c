#pragma once

#include "cpu/backend.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::ops::cpu {

/// The first half of BuildChildren.
void partition_records(CpuBackend& backend, const Growth& growth);

}  // namespace lockstep::ops::cpu
