// Prints how far each family's results on each backend are from the baseline CPU's, beside the tolerance.
#include <algorithm>
#include <cmath>
#include <cstdio>

#include "support/scenarios.hpp"

namespace lockstep {
namespace {

struct Outcome {
  std::vector<std::byte> model;
  Matrix<double> predictions;
};

std::vector<Outcome> boost_on(const std::string& device) {
  Context context(device);
  std::vector<Outcome> outcomes;
  for (const test::Scenario& scenario : test::scenarios()) {
    const gbdt::Model model = scenario.fit(context);
    outcomes.push_back(
        {to_bytes(model), gbdt::predict(context, model, scenario.view(scenario.generate(3)).x)});
  }
  return outcomes;
}

/// Prints the device's row, and returns whether it is within the tolerance.
bool compare(const std::string& device, const std::vector<Outcome>& expected) {
  const std::vector<Outcome> found = boost_on(device);
  int differing = 0;
  double largest = 0;
  for (std::size_t i = 0; i < found.size(); ++i) {
    differing += found[i].model != expected[i].model ? 1 : 0;
    for (std::size_t k = 0; k < found[i].predictions.values().size(); ++k) {
      const double difference =
          std::abs(found[i].predictions.values()[k] - expected[i].predictions.values()[k]);
      largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
    }
  }
  std::printf("%-7s %-13s %2d of %-13zu %-22g 0\n", "gbdt", device.c_str(), differing, found.size(), largest);
  return differing == 0 && largest == 0;
}

bool all_devices_agree() {
  std::vector<DeviceInfo> all = devices();
  const auto last_cpu = std::find_if(all.rbegin(), all.rend(), [](const DeviceInfo& device) {
    return device.available && device.name.starts_with("cpu");
  });
  const std::string reference = last_cpu != all.rend() ? last_cpu->name : "cpu";
  const std::vector<Outcome> expected = boost_on(reference);
  std::printf("Against %s:\n%-7s %-13s %-19s %-22s %s\n", reference.c_str(), "family", "device",
              "models that differ", "prediction difference", "tolerance");
  bool agree = true;
  for (const DeviceInfo& device : all) {
    if (!device.available)
      std::printf("%-7s %-13s not run: %s\n", "gbdt", device.name.c_str(), device.detail.c_str());
    if (device.available && device.name != reference) agree &= compare(device.name, expected);
  }
  return agree;
}

}  // namespace
}  // namespace lockstep

int main() try { return lockstep::all_devices_agree() ? 0 : 1; } catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
