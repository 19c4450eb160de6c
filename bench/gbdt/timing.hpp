#pragma once

#include <benchmark/benchmark.h>

#include <string>

#include "gbdt/cases.hpp"
#include "lockstep/gbdt.hpp"
#include "settings.hpp"

namespace lockstep::bench {

/// Times boosted trees. It keeps only the latest workload and model, for the cases that follow.
class GbdtTimer {
 public:
  explicit GbdtTimer(Settings settings) : settings_(std::move(settings)) {}

  /// From host arrays to a model, binning included, on a fresh context that has had one small fit.
  void fit(benchmark::State& state, const GbdtCase& task);

  /// From the validation rows on the host to their probabilities on the host.
  void predict(benchmark::State& state, const GbdtCase& task);

  /// One row at a time through a Predictor, on one thread.
  void predict_row(benchmark::State& state, const GbdtCase& task);

 private:
  const workloads::Workload& workload_for(const GbdtCase& task);
  const gbdt::Model& model_for(const GbdtCase& task);
  void export_for_peers(const GbdtCase& task, const std::string& device, double seconds);

  Settings settings_;
  workloads::Workload workload_;
  std::string_view workload_name_;
  std::string_view exported_name_;
  gbdt::Model model_;
  std::string model_name_;
};

}  // namespace lockstep::bench
