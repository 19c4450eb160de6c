#pragma once

#include <filesystem>
#include <string>

#include "gbdt/cases.hpp"

namespace lockstep::bench {

/// What a peer needs to repeat a fit, and to be compared with it.
struct GbdtResult {
  gbdt::Options options;  ///< As used.
  std::string device;
  int threads = 0;
  double seconds = 0;
};

/// Writes NAME.x.npy, NAME.y.npy, NAME.xv.npy and NAME.yv.npy.
void export_workload(const std::filesystem::path& folder, std::string_view name,
                     const workloads::Workload& workload);

/// Writes CASE.ini, which bench/peers/time_gbdt.py reads.
void export_result(const std::filesystem::path& folder, const GbdtCase& task, GbdtResult result);

}  // namespace lockstep::bench
