// Registers and runs every benchmark. A case that fails is reported, and the rest still run.
#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>

#include "cp/timing.hpp"
#include "gan/timing.hpp"
#include "gbdt/timing.hpp"
#include "gmm/timing.hpp"
#include "gru/timing.hpp"
#include "linear/timing.hpp"

namespace lockstep::bench {
namespace {

/// Enough for a steady mean, and over in a fraction of a second.
constexpr int single_rows = 10'000;

/// Registers a case that sets `failed` if it throws.
template <class Body>
auto* add_case(const std::string& name, bool& failed, Body body) {
  return benchmark::RegisterBenchmark(name.c_str(), [&failed, body](benchmark::State& state) {
    try {
      body(state);
    } catch (const std::exception& error) {
      state.SkipWithError(error.what());
      failed = true;
    }
  });
}

void add_gbdt(GbdtTimer& timer, bool& failed) {
  for (const GbdtCase& task : gbdt_cases()) {
    const auto add = [&](const std::string& verb, auto method, int iterations, benchmark::TimeUnit unit) {
      const auto body = [&timer, task, method](benchmark::State& state) { (timer.*method)(state, task); };
      add_case("gbdt/" + verb + "/" + task.name, failed, body)
          ->Iterations(iterations)
          ->UseRealTime()
          ->Unit(unit);
    };
    add("fit", &GbdtTimer::fit, 1, benchmark::kMillisecond);
    if (task.times_prediction) {
      add("predict", &GbdtTimer::predict, 1, benchmark::kMillisecond);
      add("predict-row", &GbdtTimer::predict_row, single_rows, benchmark::kMicrosecond);
    }
  }
}

void add_self_timed(const Settings& settings, bool& failed) {
  const auto add = [&](const std::string& prefix, const auto& cases, auto* time,
                       benchmark::TimeUnit unit = benchmark::kMillisecond) {
    for (const auto& task : cases) {
      const auto body = [&settings, task, time](benchmark::State& state) { time(state, settings, task); };
      add_case(prefix + task.name, failed, body)->Iterations(1)->UseManualTime()->Unit(unit);
    }
  };
  add("cp/sweep/", cp_sweep_cases(), time_cp_sweep);
  add("cp/fit/", cp_fit_cases(), time_cp_fit);
  add("cp/race/", cp_race_cases(), time_cp_race);

  add("gmm/iteration/", gmm_iteration_cases(), time_gmm_iteration);
  add("gmm/fit/", gmm_fit_cases(), time_gmm_fit);
  std::vector<GmmCase> scoring = gmm_scoring_cases();
  add("gmm/predict/", scoring, time_gmm_predict);
  add("gmm/probabilities/", scoring, time_gmm_probabilities);
  // Where the rows lie means nothing to the last two.
  std::erase_if(scoring, [](const GmmCase& task) { return task.from_host; });
  add("gmm/predict-row/", scoring, time_gmm_predict_row, benchmark::kMicrosecond);
  add("gmm/sample/", scoring, time_gmm_sample);

  const auto add_linear = [&]<class Options>(const std::string& family, const LinearCases<Options>& cases) {
    add(family + "/fit/", cases.fits, time_linear_fit<Options>);
    add(family + "/predict/", cases.batches, time_linear_predict<Options>);
    add(family + "/predict-row/", cases.single_rows, time_linear_predict_row<Options>,
        benchmark::kMicrosecond);
  };
  add_linear("glm", glm_cases());
  add_linear("svm", svm_cases());

  add("gru/step/", gru_step_cases(), time_gru_step);
  add("gru/score/", gru_scoring_cases(), time_gru_score);
  add("gru/call/", gru_scoring_cases(), time_gru_call);
  for (const auto& [name, time] : {std::pair{"gru/fit/reviews", &time_gru_reviews},
                                   {"gru/text/scorer", &time_gru_text_by_scorer},
                                   {"gru/text/predict", &time_gru_text_by_predict},
                                   {"gru/vectors/400kx100", &time_vector_file}}) {
    const auto body = [&settings, time = time](benchmark::State& state) { time(state, settings); };
    add_case(name, failed, body)->Iterations(1)->UseManualTime()->Unit(benchmark::kMillisecond);
  }

  add("gan/fit/", gan_fit_cases(), time_gan_fit, benchmark::kSecond);
  add("gan/sample/", gan_sample_cases(), time_gan_sample);
}

/// Returns whether at least one case ran, and none failed.
bool run(const Settings& settings) {
  GbdtTimer timer(settings);
  bool failed = false;
  add_gbdt(timer, failed);
  add_self_timed(settings, failed);

  benchmark::AddCustomContext("lockstep", std::string(version()));
  benchmark::AddCustomContext("device", settings.context.device);
  benchmark::AddCustomContext("scale", std::to_string(settings.scale));
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return matched > 0 && !failed;
}

}  // namespace
}  // namespace lockstep::bench

int main(int argc, char** argv) try {
  // Google Benchmark then lists its own flags, and exits.
  if (argc > 1 && std::string_view(argv[1]) == "--help") lockstep::bench::print_help();
  benchmark::Initialize(&argc, argv);
  return lockstep::bench::run(lockstep::bench::parse_settings({argv + 1, argv + argc})) ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << "lockstep_bench: " << error.what() << '\n';
  return 2;
}
