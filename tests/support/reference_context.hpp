#pragma once

#include "lockstep/context.hpp"

namespace lockstep::test {

/// The most portable CPU variant that was built.
inline Context reference_context() {
  std::string name = "cpu";
  for (const DeviceInfo& device : devices()) {
    if (device.available && device.name.starts_with("cpu")) name = device.name;
  }
  return Context(name);
}

}  // namespace lockstep::test
