// Row i takes the Philox4x32-10 stream of (seed, i), so it is the same at any scale and thread count.
#pragma once

#include <cstdint>

#include "workloads.hpp"

namespace lockstep::workloads {

void fill_on_cpu(const Formula& formula, std::uint64_t seed, Rows& rows);

/// Returns false where no GPU starts, or where it fails part of the way.
bool fill_on_gpu(const Formula& formula, std::uint64_t seed, Rows& rows);

}  // namespace lockstep::workloads
