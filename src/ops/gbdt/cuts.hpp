// From a sample of rows to the cuts between each numeric column's bins.
#pragma once

#include "ops/rows.hpp"

namespace lockstep::ops {

/// keys[column][row]
struct GatherDenseKeys {
  static constexpr int cost = 5;
  Rows sample;
  Index columns;
  std::uint64_t* keys;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return sample.count * divide_up(columns, group); }
  LOCKSTEP_SHARED void operator()(Index i) const {
    const Index row = i % sample.count;
    const Index first = i / sample.count * group;
    for (Index column = first; column < lesser(first + group, columns); ++column) {
      keys[column * sample.count + row] = sort_key(sample.at(row, column));
    }
  }

  static constexpr Index group = 16;  // columns that share a cache line of a row
};

/// Moves each stored column's cursor on by its entries, writing their keys there if `keys` is given.
struct GatherSparseKeys {
  static constexpr int cost = 200;
  Rows sample;
  Index* cursors;
  std::uint64_t* keys;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return sample.count; }
  LOCKSTEP_SHARED void operator()(Index row) const {
    const auto [begin, end] = sample.entries(row);
    for (Index entry = begin; entry < end; ++entry) {
      const Index at = atomic_add(cursors + sample.indices[entry], Index{1});
      if (keys != nullptr) keys[at] = sort_key(sample.stored(entry));
    }
  }
};

/// A column's sample in ascending order, with the zeros that CSR leaves out put back.
struct SortedSample {
  const std::uint64_t* keys;
  Index negatives;
  Index absent;

  LOCKSTEP_SHARED std::uint64_t operator[](Index i) const {
    return i < negatives ? keys[i] : i < negatives + absent ? sort_key(0) : keys[i - absent];
  }
};

struct ColumnCuts {
  std::int32_t count;
  std::int32_t missing;  ///< Sampled rows without a value.
  bool all_zero;
};

/// Gives each distinct value a bin where there are few enough. Otherwise a value that fills a bin by itself
/// gets one, and the rest share the other bins evenly. Cuts lie midway between neighbouring values.
struct FindCuts {
  static constexpr int cost = 20'000;
  const std::uint64_t* keys;
  const Index* offsets;  ///< Of each column's sorted keys.
  Index columns;
  Index sample_rows;
  Index bins;
  const Index* cut_offsets;
  double* cuts;
  ColumnCuts* found;

  [[nodiscard]] LOCKSTEP_SHARED Index size() const { return columns; }
  LOCKSTEP_SHARED void operator()(Index column) const {
    const std::uint64_t* own = keys + offsets[column];
    const Index stored = offsets[column + 1] - offsets[column];
    const Index numbers = first_where<Index>(0, stored, [&](Index i) { return own[i] == key_of_nan; });
    const SortedSample sample{own,
                              first_where<Index>(0, numbers, [&](Index i) { return own[i] >= sort_key(0); }),
                              sample_rows - stored};
    found[column] = {cut(sample, numbers + sample.absent, cuts + cut_offsets[column]),
                     static_cast<std::int32_t>(stored - numbers),
                     stored == 0 || (own[0] == sort_key(0) && own[stored - 1] == sort_key(0))};
  }

  LOCKSTEP_SHARED std::int32_t cut(const SortedSample& sample, Index size, double* out) const {
    Index distinct = 0;
    for (Index at = 0; at < size && distinct <= bins; ++distinct) at = run_around(sample, size, at).end;
    const Index full_bin = distinct <= bins ? 1 : divide_up(size, bins);

    Index heavy_values = 0;
    Index light_rows = size;
    for (Index at = 0; at < size;) {
      const Run run = run_around(sample, size, at);
      if (run.end - run.begin >= full_bin) {
        ++heavy_values;
        light_rows -= run.end - run.begin;
      }
      at = greater(run.end, at + full_bin);
    }

    std::int32_t count = 0;
    for (Index at = 0; at < size && count < bins - 1;) {
      const Index light_bins = bins - count - heavy_values;
      const Index share = light_rows / greater<Index>(light_bins, 1);
      const Run run = run_around(sample, size, lesser(at + clamped<Index>(share, 1, full_bin), size) - 1);
      const bool heavy = run.end - run.begin >= full_bin;
      // The rows before a heavy value get a bin of their own, unless they are few and bins are short.
      const Index before = run.begin - at;
      const bool stops_short =
          heavy && before > 0 && light_bins > 0 && (light_bins > heavy_values || 2 * before > share);
      const Index end = stops_short ? run.begin : run.end;
      heavy_values -= heavy && !stops_short ? 1 : 0;
      light_rows -= (heavy ? run.begin : run.end) - at;
      if (end < size) out[count++] = between(value_of_key(sample[end - 1]), value_of_key(sample[end]));
      at = end;
    }
    return count;
  }

  /// At least `low` and less than `high`, even for infinities and neighbouring doubles.
  LOCKSTEP_SHARED static double between(double low, double high) {
    const double middle = low / 2 + high / 2;
    return middle >= low && middle < high ? middle : low;
  }
};

}  // namespace lockstep::ops
