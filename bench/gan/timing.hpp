// Times the GAN. Each of these sets its benchmark's time itself. Tables start and end on the host.
#pragma once

#include <benchmark/benchmark.h>

#include "gan/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// The whole fit, with its quality report, on a device that has started. `step_ms` is the mean of its
/// `steps`, `before_ms` what comes before them, and `after_ms` the calibration and the report.
void time_gan_fit(benchmark::State& state, const Settings& settings, const GanFitCase& task);

/// One call of gan::sample.
void time_gan_sample(benchmark::State& state, const Settings& settings, const GanSampleCase& task);

}  // namespace lockstep::bench
