// Registers and runs every benchmark. A case that fails is reported, and the rest still run.
#include <benchmark/benchmark.h>

#include <exception>
#include <iostream>

#include "gbdt/timing.hpp"

namespace lockstep::bench {
namespace {

/// Enough for a steady mean, and over in a fraction of a second.
constexpr int single_rows = 10'000;

/// Returns whether at least one case ran, and none failed.
bool run(const Settings& settings) {
  GbdtTimer timer(settings);
  bool failed = false;

  for (const GbdtCase& task : gbdt_cases()) {
    const auto add = [&](const std::string& verb, auto method, int iterations, benchmark::TimeUnit unit) {
      const auto body = [&timer, &failed, task, method](benchmark::State& state) {
        try {
          (timer.*method)(state, task);
        } catch (const std::exception& error) {
          state.SkipWithError(error.what());
          failed = true;
        }
      };
      const std::string name = "gbdt/" + verb + "/" + task.name;
      benchmark::RegisterBenchmark(name.c_str(), body)->Iterations(iterations)->UseRealTime()->Unit(unit);
    };
    add("fit", &GbdtTimer::fit, 1, benchmark::kMillisecond);
    if (task.times_prediction) {
      add("predict", &GbdtTimer::predict, 1, benchmark::kMillisecond);
      add("predict-row", &GbdtTimer::predict_row, single_rows, benchmark::kMicrosecond);
    }
  }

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
