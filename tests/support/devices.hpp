// Running one suite on every backend.
#pragma once

#include <gmock/gmock.h>

#include <optional>
#include <string>

#include "core/context.hpp"
#include "lockstep/lockstep.hpp"

namespace lockstep::test {

/// Skips the calling test if the device does not start. For CUDA under LOCKSTEP_REQUIRE_CUDA=1 it fails
/// instead.
void require_device(const std::string& device);

/// A test that runs once for each CPU variant and once for CUDA.
class OnEveryDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { require_device(GetParam()); }

  Context& context();
  /// For running single operations.
  Runtime& runtime();

 private:
  std::optional<Context> context_;
  std::optional<ActiveRuntime> runtime_;
};

class OnCuda : public testing::Test {
 protected:
  void SetUp() override { require_device("cuda"); }
};

inline std::string device_label(const testing::TestParamInfo<std::string>& device) {
  return device.param.substr(device.param.find(':') + 1);
}

/// The message of the Error with this code that `call` throws. Anything else fails the test.
template <class Call>
std::string error_of(ErrorCode code, const Call& call) {
  try {
    call();
    ADD_FAILURE() << "nothing was thrown";
  } catch (const Error& error) {
    EXPECT_EQ(error.code(), code) << error.what();
    return error.what();
  }
  return "";
}

}  // namespace lockstep::test

/// Declares a suite for TEST_P whose tests run on every device.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type's name
#define LOCKSTEP_DEVICE_SUITE(Suite)                                                                   \
  using Suite = ::lockstep::test::OnEveryDevice;                                                       \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu:baseline", "cpu:avx2", "cpu:avx512", "cuda"), \
                           ::lockstep::test::device_label)
// NOLINTEND(bugprone-macro-parentheses)
