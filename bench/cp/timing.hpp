// Times CP decomposition. Each of these sets its benchmark's time itself.
#pragma once

#include <benchmark/benchmark.h>

#include "cp/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// One sweep over a tensor in the device's memory: the difference of a long fit and a short one, in which
/// the set-up cancels. `fit_ms` is the whole long fit, and `setup_ms` the part of it that is not sweeps,
/// such as a sparse tensor's sorts. `workspace` is the context's peak memory over the tensor's size.
void time_cp_sweep(benchmark::State& state, const Settings& settings, const CpCase& task);

/// From a tensor in host memory to a model.
void time_cp_fit(benchmark::State& state, const Settings& settings, const CpCase& task);

/// The default fit, run just until it reaches the error at which plain ALS ends from the same start, as a
/// mean over several tensors. `ratio` is that over plain ALS's time. A fit that stops short of that error
/// counts in full and lowers `reached`; `excess` is the largest such shortfall, relative to the error.
void time_cp_race(benchmark::State& state, const Settings& settings, const CpCase& task);

}  // namespace lockstep::bench
