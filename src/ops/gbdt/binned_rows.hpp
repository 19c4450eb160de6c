// The training data after binning.
#pragma once

#include "ops/shared.hpp"

namespace lockstep::ops {

inline constexpr std::uint32_t missing_bin = 0;
/// The most bins of a numeric feature, and of any feature that is stored as a byte.
inline constexpr int byte_bins = 256;

/// An input that can be split on. Numbers fall in bins 1 and up by their cuts; level i is bin i + 1.
struct Feature {
  std::int32_t input;
  std::int32_t bins;
  std::uint32_t first_bin;     ///< Its place in a node's histogram.
  std::uint32_t zero_bin;      ///< The bin of an absent CSR entry.
  std::int32_t first_cut;      ///< Of its bins - 2 cuts.
  std::int32_t category_slot;  ///< Counts the categorical features; -1 for a numeric one.

  [[nodiscard]] LOCKSTEP_SHARED bool categorical() const { return category_slot >= 0; }
};

/// The first `lanes` features take a byte a row, stored twice: by rows in tiles, for histograms, and by
/// columns, for splitting. The others, which are mostly zero or have many levels, are lists of entries.
struct BinnedRows {
  Index rows = 0;
  const Feature* features = nullptr;
  int feature_count = 0;
  int lanes = 0;
  int tile_width = 0;                 ///< 8, 16 or 32 lanes. The last tile is padded with zeros.
  std::uint32_t bins = 0;             ///< Of all features: the length of a histogram.
  std::uint32_t first_entry_bin = 0;  ///< Bins before this belong to lanes.
  std::uint8_t* tiles = nullptr;      ///< [tile][row][tile_width]
  std::uint8_t* columns = nullptr;    ///< [lane][row]
  std::uint32_t* entries = nullptr;   ///< Places in the histogram, ascending within a row.
  Run* spans = nullptr;               ///< Each row's entries; null where every row has one for each feature.
  Index entry_count = 0;
  int most_bins = 0;  ///< Of any one feature.

  [[nodiscard]] LOCKSTEP_SHARED int tile_count() const {
    return static_cast<int>(divide_up(lanes, tile_width));
  }
  [[nodiscard]] LOCKSTEP_SHARED int listed() const { return feature_count - lanes; }

  [[nodiscard]] LOCKSTEP_SHARED std::uint8_t* tile_row(Index tile, Index row) const {
    return tiles + (tile * rows + row) * tile_width;
  }

  [[nodiscard]] LOCKSTEP_SHARED Run span(Index row) const {
    return spans != nullptr ? spans[row] : Run{row * listed(), (row + 1) * listed()};
  }

  /// Whether the feature's zero bin must be found by subtraction, because its rows are not all listed.
  [[nodiscard]] LOCKSTEP_SHARED bool omits_zeros(int feature) const {
    return feature >= lanes && spans != nullptr;
  }

  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t bin(Index row, int feature) const {
    if (feature < lanes) return columns[feature * rows + row];
    const Feature& own = features[feature];
    if (spans == nullptr) return entries[row * listed() + (feature - lanes)] - own.first_bin;
    return listed_bin(row, own);
  }

  /// Where there are spans.
  [[nodiscard]] LOCKSTEP_SHARED std::uint32_t listed_bin(Index row, const Feature& own) const {
    const auto [begin, end] = spans[row];
    const Index at = first_where(begin, end, [&](Index i) { return entries[i] >= own.first_bin; });
    const bool found = at < end && entries[at] - own.first_bin < static_cast<std::uint32_t>(own.bins);
    return found ? entries[at] - own.first_bin : own.zero_bin;
  }
};

}  // namespace lockstep::ops
