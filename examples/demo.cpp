// Trains the same boosted trees on every backend that starts, and compares the saved bytes.
#include <chrono>
#include <cstdio>
#include <exception>
#include <limits>

#include <lockstep/lockstep.hpp>

#include "workloads.hpp"

namespace {

using lockstep::Index;
using lockstep::workloads::Workload;
using Clock = std::chrono::steady_clock;

/// Under a second for each backend on two cores.
constexpr double airline_scale = 0.01;
constexpr double least_auc = 0.63;

struct Result {
  double fit_seconds = 0;
  double score_seconds = 0;
  double auc = 0;
  std::vector<std::byte> bytes;
};

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

Workload make_flights() {
  Workload flights = lockstep::workloads::generate(lockstep::workloads::airline, airline_scale);
  lockstep::Matrix<float>& x = flights.train.x;
  for (Index i = 0; i < x.rows(); i += 5) x(i, i % x.columns()) = std::numeric_limits<float>::quiet_NaN();
  return flights;
}

Result train_and_score(const std::string& device, const Workload& flights) {
  lockstep::Context context(device);
  const lockstep::gbdt::Options options{
      .rounds = 60, .max_leaves = 31, .row_fraction = 0.8, .categorical = flights.categorical};
  // A first small fit keeps the device's start-up out of the time.
  lockstep::gbdt::fit(context, flights.valid.x, flights.valid.y,
                      {.rounds = 2, .categorical = flights.categorical});

  Result result;
  auto start = Clock::now();
  const auto model = lockstep::gbdt::fit(context, flights.train.x, flights.train.y, options);
  result.fit_seconds = seconds_since(start);

  start = Clock::now();
  result.auc = lockstep::gbdt::evaluate(context, model, {flights.valid.x, flights.valid.y}, {"auc"})[0].value;
  result.score_seconds = seconds_since(start);

  result.bytes = lockstep::to_bytes(model);
  return result;
}

bool compare_backends() {
  const Workload flights = make_flights();
  std::printf("Boosted trees on %ld generated flights, with categories, missing values and row sampling\n\n",
              flights.train.x.rows());
  std::printf("%-14s %9s %9s %8s  %s\n", "backend", "fit", "score", "AUC", "model");

  std::vector<std::byte> first;
  int backends = 0;
  bool agree = true;
  bool learned = true;
  for (const lockstep::DeviceInfo& device : lockstep::devices()) {
    if (!device.available) {
      std::printf("%-14s does not start: %s\n", device.name.c_str(), device.detail.c_str());
      continue;
    }
    const Result result = train_and_score(device.name, flights);
    if (++backends == 1) first = result.bytes;
    const bool same = result.bytes == first;
    const char* verdict = backends == 1 ? "" : same ? ", identical" : ", DIFFERENT";
    std::printf("%-14s %7.3f s %7.3f s %8.5f  %zu bytes%s\n", device.name.c_str(), result.fit_seconds,
                result.score_seconds, result.auc, result.bytes.size(), verdict);
    agree = agree && same;
    learned = learned && result.auc >= least_auc;
  }

  if (backends < 2) {
    std::printf("\nThere is nothing to compare: %s backend starts here.\n",
                backends == 0 ? "no" : "only one");
  } else {
    std::printf("\nThe %d models %s.\n", backends, agree ? "agree, byte for byte" : "DO NOT AGREE");
  }
  if (!learned) std::printf("The AUC should be at least %.2f.\n", least_auc);
  return backends > 0 && agree && learned;
}

}  // namespace

int main() try { return compare_backends() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "lockstep_demo: %s\n", error.what());
  return 1;
}
