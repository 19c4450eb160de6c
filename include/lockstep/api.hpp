#pragma once

#include <cstdint>

/// Marks what the shared libraries export; all else is hidden.
#define LOCKSTEP_API __attribute__((visibility("default")))

namespace lockstep {

/// Every size, stride and offset.
using Index = std::int64_t;

}  // namespace lockstep
