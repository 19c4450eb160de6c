#include "support/devices.hpp"

#include <cstdlib>
#include <map>

namespace lockstep::test {
namespace {

/// Empty where the device starts.
const std::string& obstacle_to(const std::string& device) {
  static std::map<std::string, std::string> obstacles;
  const auto [entry, is_new] = obstacles.emplace(device, "");
  try {
    if (is_new) const Context context(device);
  } catch (const Error& error) {
    entry->second = error.what();
  }
  return entry->second;
}

}  // namespace

void require_device(const std::string& device) {
  const std::string& obstacle = obstacle_to(device);
  if (obstacle.empty()) return;
  const char* required = std::getenv("LOCKSTEP_REQUIRE_CUDA");
  if (device == "cuda" && required != nullptr && std::string_view(required) == "1") FAIL() << obstacle;
  GTEST_SKIP() << obstacle;
}

Context& OnEveryDevice::context() { return context_ ? *context_ : context_.emplace(GetParam()); }

Runtime& OnEveryDevice::runtime() { return *(runtime_ ? *runtime_ : runtime_.emplace(context(), Demand{})); }

}  // namespace lockstep::test
