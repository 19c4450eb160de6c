// Operations that turn values into bins.
#pragma once

#include <cstring>

#include "ops/gbdt/binned_rows.hpp"
#include "ops/rows.hpp"

namespace lockstep::ops {

/// Column f of the rows being binned, and of the lookup, is feature f.
struct Binner {
  const double* cuts;
  Lookup lookup;

  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t bin(const Feature& feature, int index, double value) const {
    if (feature.categorical()) return lookup.level(index, value) + 1;
    if (std::isnan(value)) return missing_bin;
    const double* own = cuts + feature.first_cut;
    return 1 + first_where(0, feature.bins - 2, [&](int i) { return value <= own[i]; });
  }
};

/// One item is a row's share of a tile, or after the last tile its entries.
struct BinDenseRows {
  static constexpr int cost = 200;
  Rows x;
  Index first_row;
  Binner binner;
  BinnedRows out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const {
    return x.count * (out.tile_count() + (out.listed() > 0 ? 1 : 0));
  }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const Index source = i % x.count;
    const Index row = first_row + source;
    const auto tile = static_cast<int>(i / x.count);
    const auto bin = [&](int f) { return binner.bin(out.features[f], f, x.at(source, f)); };
    if (tile == out.tile_count()) {
      std::uint32_t* entry = out.entries + out.span(row).begin;
      for (int f = out.lanes; f < out.feature_count; ++f) *entry++ = out.features[f].first_bin + bin(f);
      return;
    }
    auto* words = reinterpret_cast<std::uint64_t*>(out.tile_row(tile, row));
    for (int first = tile * out.tile_width; first < (tile + 1) * out.tile_width; first += 8) {
      std::uint64_t word = 0;
      for (int f = first; f < lesser(first + 8, out.lanes); ++f) {
        const std::uint64_t found = bin(f);
        out.columns[f * out.rows + row] = static_cast<std::uint8_t>(found);
        word |= found << 8 * (f - first);
      }
      *words++ = word;
    }
  }
};

/// A row's entries take the start of its place in the CSR arrays, so no pass has to count them first.
struct BinSparseRows {
  static constexpr int cost = 200;
  Rows x;
  const std::int32_t* feature_of_column;  ///< -1 for a stored column that is not used.
  Binner binner;
  BinnedRows out;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return x.count; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const auto set_lane = [&](int lane, std::uint32_t bin) {
      out.tile_row(lane / out.tile_width, row)[lane % out.tile_width] = static_cast<std::uint8_t>(bin);
      if (lane < out.lanes) out.columns[lane * out.rows + row] = static_cast<std::uint8_t>(bin);
    };
    for (int lane = 0; lane < out.tile_count() * out.tile_width; ++lane) {
      set_lane(lane, lane < out.lanes ? out.features[lane].zero_bin : 0);
    }
    const auto [begin, end] = x.entries(row);
    Index listed_end = begin;
    for (Index entry = begin; entry < end; ++entry) {
      const std::int32_t f = feature_of_column[x.indices[entry]];
      if (f < 0) continue;
      const Feature& feature = out.features[f];
      const std::uint32_t bin = binner.bin(feature, f, x.stored(entry));
      if (f < out.lanes) {
        set_lane(f, bin);
      } else if (bin != feature.zero_bin) {
        out.entries[listed_end++] = feature.first_bin + bin;
      }
    }
    if (out.spans != nullptr) out.spans[row] = {begin, listed_end};
  }
};

}  // namespace lockstep::ops
