// Times GLMs and SVMs. Each of these sets its benchmark's time itself. Rows and labels are in the device's
// memory, unless they are a Table or the case says otherwise, and results end on the host.
#pragma once

#include <benchmark/benchmark.h>

#include "linear/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// From rows to a model, after one fit that loads the kernels. `objective` is the mean loss plus the
/// penalties, `gap` is an SVM's duality gap over its objective, and each curve of the fit's history gives
/// its last value. `peak_MB` is the workspace, and the copy of any rows that were not on the device.
template <class Options>
void time_linear_fit(benchmark::State& state, const Settings& settings, const LinearCase<Options>& task);

template <class Options>
void time_linear_predict(benchmark::State& state, const Settings& settings, const LinearCase<Options>& task);

/// One row through a Predictor, on one host thread.
template <class Options>
void time_linear_predict_row(benchmark::State& state, const Settings& settings,
                             const LinearCase<Options>& task);

}  // namespace lockstep::bench
