#pragma once

#include <string>

#include "gmm/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// Writes gmm/CASE.ini, which bench/peers/time_gmm.py reads, unless cells are missing: no peer takes those.
/// The peers draw their own rows by the same formula.
void export_iteration(const Settings& settings, GmmCase task, const std::string& device, double seconds);

}  // namespace lockstep::bench
