#pragma once

#include "cpu/backend.hpp"
#include "ops/gbdt/growth.hpp"

namespace lockstep::cpu {

/// Copies each item to `left` or `right` by the branch, and returns how many went left. Both stores are made
/// and one cursor moves, since the side cannot be predicted. `left` may be `items`.
template <class Item, class RowOf>
Index divide(const ops::BinnedRows& data, const ops::Branch branch, const std::uint32_t* set,
             const Item* items, Index count, const RowOf& row_of, Item* left, Item* right) {
  const auto divide_by = [&](const auto& sends_right) {
    Index rights = 0;
    for (Index i = 0; i < count; ++i) {
      const Item item = items[i];
      left[i - rights] = item;
      right[rights] = item;
      rights += sends_right(row_of(item)) ? 1 : 0;
    }
    return count - rights;
  };
  if (branch.feature >= data.lanes) {
    return divide_by([&, data](Index row) { return branch.sends_right(data.bin(row, branch.feature), set); });
  }
  const std::uint8_t* column = data.columns + branch.feature * data.rows;
  if (branch.kind == ops::SplitKind::threshold) {
    return divide_by([&](Index row) { return branch.threshold_sends_right(column[row]); });
  }
  return divide_by([&](Index row) { return !ops::CategorySet(set).might_contain(column[row]); });
}

/// The first half of BuildChildren.
void partition_records(CpuBackend& backend, const ops::Growth& growth);

}  // namespace lockstep::cpu
