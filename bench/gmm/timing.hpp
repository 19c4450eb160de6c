// Times Gaussian mixtures. Each of these sets its benchmark's time itself. Rows are in the device's memory
// unless the case says otherwise, and results end on the host.
#pragma once

#include <benchmark/benchmark.h>

#include "gmm/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// One iteration: the difference of a long fit and a short one, in which the set-up cancels. `setup_ms` is
/// the rest of a fit, its k-means start included, and `start_iterations` is that over one iteration.
/// `peak_MB` is the workspace, since the rows are not the context's.
void time_gmm_iteration(benchmark::State& state, const Settings& settings, const GmmCase& task);

/// From rows to a model. For mixtures of single columns, `components` and `log_likelihood` are their means.
void time_gmm_fit(benchmark::State& state, const Settings& settings, const GmmCase& task);

void time_gmm_predict(benchmark::State& state, const Settings& settings, const GmmCase& task);
void time_gmm_probabilities(benchmark::State& state, const Settings& settings, const GmmCase& task);
void time_gmm_sample(benchmark::State& state, const Settings& settings, const GmmCase& task);

/// One row through a Predictor, on one host thread.
void time_gmm_predict_row(benchmark::State& state, const Settings& settings, const GmmCase& task);

}  // namespace lockstep::bench
