#pragma once

#include <filesystem>
#include <string>

#include "cp/cases.hpp"

namespace lockstep::bench {

struct CpResult {
  std::string device;
  int threads = 0;
  double sweep_seconds = 0;
};

/// Writes cp/CASE.ini, which bench/peers/time_cp.py reads, if the case is the plain ALS that its peers run.
/// A sweep's time does not depend on the values, so the peers draw their own.
void export_result(const std::filesystem::path& folder, CpCase task, const CpResult& result);

}  // namespace lockstep::bench
