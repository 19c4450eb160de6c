#pragma once

#include "cpu/backend.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::cpu {

/// The first half of BuildChildren.
void partition_records(CpuBackend& backend, const ops::Growth& growth);

}  // namespace lockstep::cpu
