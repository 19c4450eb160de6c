// Times the GRU. Each of these sets its benchmark's time itself. Inputs start on the host, and results end
// there.
#pragma once

#include <benchmark/benchmark.h>

#include "gru/cases.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// One training step: the quickest epoch after the first, over its steps. `setup_ms` is what the fit
/// takes besides, until its first epoch has ended.
void time_gru_step(benchmark::State& state, const Settings& settings, const GruCase& task);

/// One batch, of the many that a Scorer is given at once. `setup_ms` makes the Scorer and scores two rows.
void time_gru_score(benchmark::State& state, const Settings& settings, const GruCase& task);

/// One call of a Scorer with one batch.
void time_gru_call(benchmark::State& state, const Settings& settings, const GruCase& task);

/// SAS's review example on generated texts, from those to a model.
void time_gru_reviews(benchmark::State& state, const Settings& settings);

/// One text through that model: by a Scorer, or by gru::predict.
void time_gru_text_by_scorer(benchmark::State& state, const Settings& settings);
void time_gru_text_by_predict(benchmark::State& state, const Settings& settings);

/// Opening a file of 400,000 vectors of 100, which takes `open_ms`, and reading them all.
void time_vector_file(benchmark::State& state, const Settings& settings);

}  // namespace lockstep::bench
