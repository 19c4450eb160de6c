#pragma once

#include "core/runtime.hpp"

namespace lockstep::linear {

/// Runs a Reduce operation whose members are these and then a place for its value, and waits for that value.
template <class Op, class... Members>
typename Op::Value fetch(Runtime& runtime, const Members&... members) {
  const auto value = runtime.allocate<typename Op::Value>(1);
  const Op op{members..., value.data()};
  if (op.size() == 0) return {};
  runtime.run(op);
  return value.to_host()[0];
}

}  // namespace lockstep::linear
