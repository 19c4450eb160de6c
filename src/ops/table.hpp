// The operation table: the whole contract between the drivers and the backends. It comes in groups, so that
// one family's code is compiled without any other's.
#pragma once

#include <array>

#include "ops/kinds.hpp"

namespace lockstep::ops {

enum class Group : std::size_t { common, gbdt, cp, gmm, linear, svm, nn, gru, gan };
inline constexpr std::size_t group_size = 256;

/// Each group's header derives this from its List, and defines operation_index for those operations.
/// Runtime::run finds that by argument-dependent lookup.
template <Group G>
struct Operations;

template <class Op, Group G>
concept MemberOf = Operations<G>::template contains<Op>;

template <Group G, class Op>
inline constexpr std::size_t index_in = static_cast<std::size_t>(G) * group_size
                                        + Operations<G>::template index_of<Op>();

/// A backend instantiates this for each group, from ops/table_entries.hpp.
template <Group G, class Backend>
void run_in_group(Backend& backend, std::size_t place, const void* arguments);

template <class Backend>
void run_operation(Backend& backend, std::size_t index, const void* arguments) {
  static constexpr std::array groups{run_in_group<Group::common, Backend>, run_in_group<Group::gbdt, Backend>,
                                     run_in_group<Group::cp, Backend>,     run_in_group<Group::gmm, Backend>,
                                     run_in_group<Group::linear, Backend>, run_in_group<Group::svm, Backend>,
                                     run_in_group<Group::nn, Backend>,     run_in_group<Group::gru, Backend>,
                                     run_in_group<Group::gan, Backend>};
  groups.at(index / group_size)(backend, index % group_size, arguments);
}

}  // namespace lockstep::ops
