#include <numeric>

#include "gan/quality/scores.hpp"

namespace lockstep::gan {
namespace {

/// Rows that hold about this many cells, within limits.
Index rows_within(Index cells, Index columns, Index fewest, Index most) {
  return std::clamp(cells / columns, fewest, most);
}

/// The search costs synthetic x real rows x columns, which these limits hold under 2.4e10.
ByTable<Index> most_rows_of(Index held_out_rows, Index columns) {
  // The noise of `memorised` grows as the root of the training rows for each held-out one.
  constexpr Index training_per_held_out = 20;
  const Index held_out = std::min(held_out_rows, rows_within(2'000'000, columns, 1000, 10'000));
  return {
      .held_out = held_out,
      .synthetic = std::clamp<Index>(8 * held_out, 2000, rows_within(240'000, columns, 2000, 16'000)),
      .training = std::min(training_per_held_out * held_out, rows_within(10'000'000, columns, 1000, 50'000))};
}

double mean_of_measured(std::vector<double> scores) {
  std::erase_if(scores, [](double score) { return std::isnan(score); });
  if (scores.empty()) return Quality::unmeasured;
  return std::accumulate(scores.begin(), scores.end(), 0.0) / static_cast<double>(scores.size());
}

}  // namespace

Index synthetic_rows_wanted(Index held_out_rows, Index columns) {
  return most_rows_of(held_out_rows, columns).synthetic;
}

Quality compare(Context& context, std::span<const ComparedColumn> columns, std::uint64_t seed) {
  Quality quality{.held_out_rows = columns.front().held_out->size()};
  const Cells cells = read_cells(columns, most_rows_of(quality.held_out_rows, std::ssize(columns)), seed);
  std::ranges::transform(cells.columns, std::back_inserter(quality.column_shapes), shape_score);
  quality.shapes = mean_of_measured(quality.column_shapes);
  quality.trends = mean_of_measured(pair_scores(cells, seed));
  quality.detection = detection_score(context, cells, seed);
  if (cells.rows().training > 0) {
    const Copying copying = measure_copying(context, cells);
    quality.memorised = copying.memorised;
    quality.copies = copying.copies;
  }
  return quality;
}

}  // namespace lockstep::gan
