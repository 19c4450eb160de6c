// Comparisons whose failures say what went wrong.
#pragma once

#include <functional>

#include "support/devices.hpp"

namespace lockstep::test {

/// Whether `call` throws an Error with this code, whose message holds each of the phrases.
inline testing::AssertionResult refuses(ErrorCode code, std::initializer_list<std::string_view> phrases,
                                        const std::function<void()>& call) {
  const std::string message = error_of(code, call);
  for (const std::string_view phrase : phrases) {
    if (message.find(phrase) == std::string::npos) {
      return testing::AssertionFailure() << "\"" << message << "\" does not say \"" << phrase << "\"";
    }
  }
  return testing::AssertionSuccess();
}

inline testing::AssertionResult same_bytes(const gbdt::Model& found, const gbdt::Model& expected) {
  if (to_bytes(found) == to_bytes(expected)) return testing::AssertionSuccess();
  const auto tree = std::ranges::mismatch(found.trees, expected.trees).in1;
  if (tree == found.trees.end()) return testing::AssertionFailure() << "they differ, but not within a tree";
  return testing::AssertionFailure() << "they differ from tree " << tree - found.trees.begin() << " on";
}

}  // namespace lockstep::test
