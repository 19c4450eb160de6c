// What the cases that set their own time have in common.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <optional>

#include "lockstep/context.hpp"

namespace lockstep::bench {

/// Quick work is repeated, and its least time kept.
double least_seconds(const std::function<void()>& work);

/// The number of the context's GPU, where it runs on one.
std::optional<int> gpu_of(const Context& context);

/// Sets the case's time, and labels it with the device.
void report(benchmark::State& state, const Context& context, double seconds);

/// The counter `peak_MB`: the most that the backend has held.
void report_peak_memory(benchmark::State& state, const Context& context);

}  // namespace lockstep::bench
