#include "gbdt/binning.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "data/schema.hpp"
#include "gbdt/cuts.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::gbdt {

Binning::Binning(Runtime& runtime, Reader& x, const Schema& schema, int max_bins) : schema_(schema) {
  // A dense column's sample tells nothing about a categorical input, and a sparse one's how often it is
  // stored.
  const auto is_sampled = [&](const Field& field) { return !field.categorical || x.source().sparse(); };
  const std::vector<std::int32_t> matched = match_columns(schema, x.source());
  std::vector<std::int32_t> columns;
  for (std::size_t i = 0; i < matched.size(); ++i) {
    if (is_sampled(schema.inputs[i])) columns.push_back(matched[i]);
  }
  const std::vector<SampledColumn> sampled =
      find_cuts(runtime, x, columns, std::min(max_bins, ops::byte_bins - 1));

  const SampledColumn unsampled;
  int categorical_features = 0;
  for (const bool lanes : {true, false}) {
    auto next = sampled.begin();
    for (std::int32_t input = 0; input < std::ssize(schema.inputs); ++input) {
      const Field& field = schema.inputs[input];
      const SampledColumn& column = is_sampled(field) ? *next++ : unsampled;
      const bool varies =
          field.categorical ? !field.levels.empty() : !column.cuts.empty() || column.partly_missing;
      const bool is_lane = !column.mostly_absent && std::ssize(field.levels) < ops::byte_bins;
      if (varies && is_lane == lanes) add_feature(input, column.cuts, categorical_features);
      if (!varies && lanes && !(column.all_zero && field.name.empty())) constant_inputs_.push_back(input);
    }
    if (lanes) {
      layout_.lanes = layout_.feature_count;
      layout_.first_entry_bin = layout_.bins;
    }
  }
  // With few rows, a GPU spends its time flushing histograms, and blocks with narrower tiles flush less.
  constexpr Index gpu_narrow_cells = Index{1} << 22;
  const bool narrow = runtime.traits().is_gpu && x.source().rows() * layout_.lanes < gpu_narrow_cells;
  layout_.tile_width = std::clamp(static_cast<int>(std::bit_ceil(static_cast<unsigned>(layout_.lanes))), 8,
                                  narrow ? 8 : runtime.traits().tile_width);
}

void Binning::add_feature(std::int32_t input, const std::vector<double>& cuts, int& categorical_features) {
  const Field& field = schema_.inputs[input];
  ops::Feature feature{.input = input,
                       .bins = 0,
                       .first_bin = layout_.bins,
                       .zero_bin = 0,
                       .first_cut = static_cast<std::int32_t>(cuts_.size()),
                       .category_slot = -1};
  if (field.categorical) {
    feature.bins = static_cast<std::int32_t>(field.levels.size()) + 1;
    feature.zero_bin = LevelIndex(field.levels).find(0.0) + 1;
    feature.category_slot = categorical_features++;
  } else {
    feature.bins = static_cast<std::int32_t>(cuts.size()) + 2;
    feature.zero_bin = static_cast<std::uint32_t>(std::ranges::lower_bound(cuts, 0.0) - cuts.begin()) + 1;
    cuts_.insert(cuts_.end(), cuts.begin(), cuts.end());
  }
  features_.push_back(feature);
  ++layout_.feature_count;
  layout_.most_bins = std::max(layout_.most_bins, feature.bins);
  layout_.bins += (feature.bins + 1) / 2 * 2;  // an even start keeps pairs of bins in one 32-byte sector
  if (layout_.bins > 1U << 30) fail(ErrorCode::invalid_data, "the columns have more than 2^30 bins in all");
}

ops::BinnedRows Binning::shape_for(const Reader& x) const {
  ops::BinnedRows rows = layout_;
  rows.rows = x.source().rows();
  rows.entry_count = rows.listed() == 0 ? 0 : x.source().sparse() ? x.entries() : rows.rows * rows.listed();
  return rows;
}

Index Binning::bytes_for(const Reader& x) const {
  const ops::BinnedRows rows = shape_for(x);
  return rows.rows * (rows.tile_count() * rows.tile_width + rows.lanes) +
         rows.entry_count * Index{sizeof(std::uint32_t)};
}

ops::BinnedRows Binning::apply(Runtime& runtime, Arena& arena, Reader& x) const {
  const Source& source = x.source();
  const std::vector<std::int32_t> matched = match_columns(schema_, source);
  std::vector<std::int32_t> columns;
  std::vector<const Field*> fields;
  for (const ops::Feature& feature : features_) {
    columns.push_back(matched[feature.input]);
    fields.push_back(&schema_.inputs[feature.input]);
  }
  Arena temporary(runtime);
  const ops::Binner binner{temporary.upload(cuts_), make_lookup(temporary, source, columns, fields)};

  ops::BinnedRows out = shape_for(x);
  out.features = arena.upload(features_);
  out.tiles = arena.allocate<std::uint8_t>(out.rows * out.tile_count() * out.tile_width);
  out.columns = arena.allocate<std::uint8_t>(out.rows * out.lanes);
  out.entries = arena.allocate<std::uint32_t>(out.entry_count);
  if (!source.sparse()) {
    x.for_each_block(columns, [&](const ops::Rows& block, Index first_row) {
      runtime.run(ops::BinDenseRows{block, first_row, binner, out});
    });
    return out;
  }
  if (out.listed() > 0) out.spans = arena.allocate<ops::Run>(out.rows);
  std::vector<std::int32_t> feature_of_column(source.columns(), -1);
  for (std::int32_t f = 0; f < out.feature_count; ++f) {
    if (columns[f] < source.columns()) feature_of_column[columns[f]] = f;
  }
  const std::int32_t* features = temporary.upload(feature_of_column);
  x.for_each_block({}, [&](const ops::Rows& all, Index) {
    runtime.run(ops::BinSparseRows{all, features, binner, out});
  });
  return out;
}

}  // namespace lockstep::gbdt
