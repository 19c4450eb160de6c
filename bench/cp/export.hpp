#pragma once

#include <filesystem>

#include "cp/cases.hpp"
#include "files.hpp"

namespace lockstep::bench {

/// Writes cp/CASE.ini, which bench/peers/time_cp.py reads, if the case is the plain ALS that its peers run.
/// A sweep's time does not depend on the values, so the peers draw their own.
void export_result(const std::filesystem::path& folder, CpCase task, const TimedStep& result);

}  // namespace lockstep::bench
