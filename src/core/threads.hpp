// What the machine, and a container around the process, allow it.
#pragma once

#include <filesystem>
#include <optional>

#include "lockstep/api.hpp"

namespace lockstep {

/// The tightest CPU quota on this process's control groups, in whole processors rounded up.
std::optional<int> processor_quota(const std::filesystem::path& root = "/");

/// The same for memory, in bytes.
std::optional<Index> memory_quota(const std::filesystem::path& root = "/");

/// The threads that can really run: the least of the affinity, the quota and OMP_NUM_THREADS.
int default_threads();

}  // namespace lockstep
