// The operation table: the whole contract between the drivers and the backends.
#pragma once

#include <array>

#include "ops/cp.hpp"
#include "ops/data.hpp"
#include "ops/gbdt.hpp"
#include "ops/lbfgs.hpp"
#include "ops/metrics.hpp"

namespace lockstep::ops {

using Operations = decltype(DataOperations{} + MetricOperations{} + LbfgsOperations{} + GbdtOperations{} +
                            CpOperations{});

/// Runtime::run finds this by argument-dependent lookup.
template <class Op>
constexpr std::size_t operation_index(const Op& /*op*/) {
  return Operations::index_of<Op>();
}

/// A backend's table. Entry i calls the overload execute(backend, operation i), which must exist.
template <class Backend, class... Ops>
constexpr auto make_table(List<Ops...> /*operations*/) {
  return std::array{+[](Backend& backend, const void* arguments) {
    execute(backend, *static_cast<const Ops*>(arguments));
  }...};
}

}  // namespace lockstep::ops
