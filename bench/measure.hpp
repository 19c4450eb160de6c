// What the cases that set their own time have in common.
#pragma once

#include <benchmark/benchmark.h>

#include <functional>
#include <optional>

#include "lockstep/context.hpp"
#include "lockstep/data.hpp"
#include "lockstep/predictor.hpp"

namespace lockstep::bench {

/// Quick work is repeated, and its least time kept.
double least_seconds(const std::function<void()>& work);

/// The number of the context's GPU, where it runs on one.
std::optional<int> gpu_of(const Context& context);

/// Sets the case's time, and labels it with the device.
void report(benchmark::State& state, const Context& context, double seconds);

/// The counter `peak_MB`: the most that the backend has held.
void report_peak_memory(benchmark::State& state, const Context& context);

/// Times work on so many rows, after one run that loads its kernels.
void report_rows(benchmark::State& state, const Context& context, Index rows,
                 const std::function<void()>& work);

/// Sets the case's time to that of one row. `x` is a row-major matrix on the host.
void report_single_rows(benchmark::State& state, const Predictor& predictor, const Features& x);

}  // namespace lockstep::bench
