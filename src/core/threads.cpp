#include "core/threads.hpp"

#include <sched.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <thread>

#include "core/text.hpp"

namespace lockstep {
namespace {

namespace fs = std::filesystem;

/// Version 2 keeps "quota period" in one file, and version 1 in two. No limit reads "max" or -1.
std::optional<int> processors_in(const fs::path& group) {
  double quota = 0;
  double period = 0;
  if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
    std::ifstream(group / "cpu.cfs_quota_us") >> quota;
    std::ifstream(group / "cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return std::nullopt;
  return static_cast<int>(std::ceil(quota / period));
}

std::optional<Index> bytes_in(const fs::path& group) {
  Index bytes = 0;
  if (std::ifstream(group / "memory.max") >> bytes || std::ifstream(group / "memory.limit_in_bytes") >> bytes)
    return bytes;
  return std::nullopt;
}

template <class T>
std::optional<T> tightest_quota(const fs::path& root, std::optional<T> (*quota_in)(const fs::path&)) {
  std::optional<T> tightest;
  std::ifstream memberships(root / "proc/self/cgroup");
  // Each line is "id:controllers:path". Every group on the path may set a limit.
  for (std::string id, controllers, path; std::getline(memberships, id, ':') &&
                                          std::getline(memberships, controllers, ':') &&
                                          std::getline(memberships, path);) {
    for (fs::path group = fs::path(path).relative_path();; group = group.parent_path()) {
      if (const auto quota = quota_in(root / "sys/fs/cgroup" / controllers / group)) {
        tightest = std::min(*quota, tightest.value_or(*quota));
      }
      if (group.empty()) break;
    }
  }
  return tightest;
}

}  // namespace

std::optional<int> processor_quota(const fs::path& root) { return tightest_quota(root, processors_in); }

std::optional<Index> memory_quota(const fs::path& root) { return tightest_quota(root, bytes_in); }

int default_threads() {
  auto threads = static_cast<int>(std::thread::hardware_concurrency());
  if (cpu_set_t allowed; sched_getaffinity(0, sizeof allowed, &allowed) == 0) threads = CPU_COUNT(&allowed);
  threads = std::min(threads, processor_quota().value_or(threads));
  if (const char* asked = std::getenv("OMP_NUM_THREADS")) {
    threads = std::min(threads, parse_number<int>(asked).value_or(threads));
  }
  return std::max(threads, 1);
}

}  // namespace lockstep
