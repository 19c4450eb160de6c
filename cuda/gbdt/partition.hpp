#pragma once

#include "cuda/backend.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::cuda {

/// The first half of BuildChildren: moves the records, and clears the histograms that the second adds to.
void partition_and_clear(CudaBackend& backend, const ops::Growth& growth);

}  // namespace lockstep::cuda
