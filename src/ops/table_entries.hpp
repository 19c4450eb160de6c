// A backend's part of the operation table. Each entry calls an overload execute(backend, operation), so a
// missing kernel fails the build.
#pragma once

#include "ops/table.hpp"

namespace lockstep::ops {

template <class Backend, class... Ops>
constexpr auto make_entries(List<Ops...> /*operations*/) {
  return std::array{+[](Backend& backend, const void* arguments) {
    execute(backend, *static_cast<const Ops*>(arguments));
  }...};
}

template <Group G, class Backend>
void run_in_group(Backend& backend, std::size_t place, const void* arguments) {
  static const auto entries = make_entries<Backend>(Operations<G>{});
  entries.at(place)(backend, arguments);
}

}  // namespace lockstep::ops
