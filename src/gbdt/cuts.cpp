#include "gbdt/cuts.hpp"

#include <algorithm>
#include <numeric>

#include "ops/gbdt.hpp"

namespace lockstep::gbdt {
namespace {

// Keys sorted at once: enough columns to fill a GPU, and few enough to stay in a CPU's last cache.
constexpr Index gpu_batch_keys = Index{1} << 25;
constexpr Index cpu_batch_keys = Index{1} << 21;

/// One row from each of `sampled_rows` equal stretches, which suits sorted data as well as shuffled.
std::vector<Index> pick_rows(Index rows) {
  const Index count = std::min(rows, sampled_rows);
  const ops::RandomBits key = ops::draw(0, ops::Purpose::bin_sample, 0);
  std::vector<Index> picks(count);
  for (Index i = 0; i < count; ++i) {
    const Index begin = i * rows / count;
    picks[i] = begin + ops::keyed_bits(key, static_cast<std::uint32_t>(i)) % ((i + 1) * rows / count - begin);
  }
  return picks;
}

/// Sorts and cuts the columns whose keys lie between the offsets.
std::vector<SampledColumn> cut_keys(Runtime& runtime, std::uint64_t* keys, const std::vector<Index>& offsets,
                                    Index rows, int bins) {
  const Index columns = std::ssize(offsets) - 1;
  std::vector<Index> cut_offsets{0};
  for (Index j = 0; j < columns; ++j)
    cut_offsets.push_back(cut_offsets.back() + std::min<Index>(bins - 1, offsets[j + 1] - offsets[j]));
  Arena arena(runtime);
  const Index* key_offsets = arena.upload(offsets);
  const auto cuts = runtime.zeros<double>(cut_offsets.back());
  const auto found = runtime.allocate<ops::ColumnCuts>(columns);
  runtime.run(ops::SortSegments{keys, offsets.back(), key_offsets, columns,
                                arena.allocate<std::uint64_t>(offsets.back())});
  runtime.run(ops::FindCuts{keys, key_offsets, columns, rows, bins, arena.upload(cut_offsets), cuts.data(),
                            found.data()});

  const std::vector<double> values = cuts.to_host();
  std::vector<SampledColumn> sampled;
  for (const auto [count, missing, all_zero] : found.to_host()) {
    const std::size_t j = sampled.size();
    const auto first = values.begin() + cut_offsets[j];
    sampled.push_back({{first, first + count},
                       missing > 0 && missing < rows,
                       4 * (offsets[j + 1] - offsets[j]) < rows,
                       all_zero});
  }
  return sampled;
}

/// Cuts every stored column, since a row's entries come together.
std::vector<SampledColumn> cut_sparse(Runtime& runtime, const ops::Rows& sample, Index columns, int bins) {
  const auto counts = runtime.zeros<Index>(columns + 1);
  runtime.run(ops::GatherSparseKeys{sample, counts.data(), nullptr});
  std::vector<Index> offsets = counts.to_host();
  std::exclusive_scan(offsets.begin(), offsets.end(), offsets.begin(), Index{0});
  const auto cursors = runtime.upload(offsets);
  const auto keys = runtime.allocate<std::uint64_t>(offsets.back());
  runtime.run(ops::GatherSparseKeys{sample, cursors.data(), keys.data()});
  return cut_keys(runtime, keys.data(), offsets, sample.count, bins);
}

std::vector<SampledColumn> cut_dense(Runtime& runtime, const ops::Rows& sample, Index columns, int bins) {
  std::vector<Index> offsets;
  for (Index j = 0; j <= columns; ++j) offsets.push_back(j * sample.count);
  const auto keys = runtime.allocate<std::uint64_t>(offsets.back());
  runtime.run(ops::GatherDenseKeys{sample, columns, keys.data()});
  return cut_keys(runtime, keys.data(), offsets, sample.count, bins);
}

}  // namespace

std::vector<SampledColumn> find_cuts(Runtime& runtime, Reader& x, Reader::Columns columns, int bins) {
  const std::vector<Index> picks = pick_rows(x.source().rows());
  std::vector<SampledColumn> sampled;
  if (x.source().sparse()) {
    x.sample(picks, columns, [&](const ops::Rows& sample, Index) {
      std::vector<SampledColumn> stored = cut_sparse(runtime, sample, x.source().columns(), bins);
      for (const std::int32_t column : columns) {
        sampled.push_back(column < std::ssize(stored)
                              ? std::move(stored[column])
                              : SampledColumn{.cuts = {}, .mostly_absent = true, .all_zero = true});
      }
    });
    return sampled;
  }
  constexpr Index bytes_per_key = 24;  // the value, its key, and the sort's spare
  const Index batch_keys = std::min(runtime.traits().is_gpu ? gpu_batch_keys : cpu_batch_keys,
                                    runtime.free_memory() / (2 * bytes_per_key));
  const std::size_t batch = std::max<Index>(1, batch_keys / std::ssize(picks));
  for (std::size_t first = 0; first < columns.size(); first += batch) {
    const Reader::Columns some = columns.subspan(first, std::min(batch, columns.size() - first));
    x.sample(picks, some, [&](const ops::Rows& sample, Index) {
      std::ranges::move(cut_dense(runtime, sample, std::ssize(some), bins), std::back_inserter(sampled));
    });
  }
  return sampled;
}

}  // namespace lockstep::gbdt
