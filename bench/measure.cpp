#include "measure.hpp"

#include <algorithm>
#include <chrono>
#include <limits>

namespace lockstep::bench {
namespace {

/// Work is repeated until either of these is reached.
constexpr int most_repeats = 7;
constexpr double enough_seconds = 0.1;

template <class T>
double row_seconds(const Predictor& predictor, const MatrixView<T>& x) {
  std::vector<double> out(predictor.outputs());
  const double seconds = least_seconds([&] {
    for (Index i = 0; i < x.rows; ++i) {
      predictor.predict(std::span(&x(i, 0), x.columns), out);
      benchmark::DoNotOptimize(out.front());
    }
  });
  return seconds / static_cast<double>(x.rows);
}

}  // namespace

double least_seconds(const std::function<void()>& work) {
  double least = std::numeric_limits<double>::infinity();
  double spent = 0;
  for (int repeat = 0; repeat < most_repeats && spent < enough_seconds; ++repeat) {
    const auto start = std::chrono::steady_clock::now();
    work();
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    least = std::min(least, elapsed.count());
    spent += elapsed.count();
  }
  return least;
}

std::optional<int> gpu_of(const Context& context) {
  constexpr std::string_view prefix = "cuda:";
  const std::string device = context.device();
  if (!device.starts_with(prefix)) return std::nullopt;
  return std::stoi(device.substr(prefix.size()));
}

void report(benchmark::State& state, const Context& context, double seconds) {
  while (state.KeepRunning()) state.SetIterationTime(seconds);
  state.SetLabel(context.device());
}

void report_peak_memory(benchmark::State& state, const Context& context) {
  state.counters["peak_MB"] = static_cast<double>(context.peak_memory()) / 1e6;
}

void report_rows(benchmark::State& state, const Context& context, Index rows,
                 const std::function<void()>& work) {
  work();
  report(state, context, least_seconds(work));
  report_peak_memory(state, context);
  state.SetItemsProcessed(rows);
}

void report_single_rows(benchmark::State& state, const Predictor& predictor, const Features& x) {
  const auto* floats = std::get_if<MatrixView<float>>(&x.view());
  const double seconds = floats != nullptr ? row_seconds(predictor, *floats)
                                           : row_seconds(predictor, std::get<MatrixView<double>>(x.view()));
  while (state.KeepRunning()) state.SetIterationTime(seconds);
}

}  // namespace lockstep::bench
