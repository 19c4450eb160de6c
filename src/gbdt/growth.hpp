// Sizes and memory for growing trees.
#pragma once

#include <optional>

#include "core/runtime.hpp"
#include "lockstep/gbdt/options.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::gbdt {

/// Choices that change the order and the amount of work, and never the trees. Tests force them.
struct Schedule {
  std::optional<int> trees_at_once{};
  std::optional<int> histogram_slots{};
  std::optional<std::uint32_t> patience{};
};

/// Bytes that growing one tree takes for each row.
inline constexpr Index growth_bytes_per_row =
    sizeof(ops::Gradient) + sizeof(ops::Remainder) + 2 * sizeof(ops::Record) + sizeof(std::uint32_t);

/// The state for as many of the outputs' trees as should grow together. `all_rows` counts every rank's.
ops::Growth allocate_growth(Runtime& runtime, Arena& arena, const ops::BinnedRows& data,
                            int categorical_features, Index all_rows, int outputs, const Options& options,
                            const Schedule& schedule);

}  // namespace lockstep::gbdt
