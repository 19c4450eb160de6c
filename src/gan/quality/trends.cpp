// The relation within each pair of columns.
#include <numeric>

#include "gan/quality/scores.hpp"

namespace lockstep::gan {
namespace {

constexpr Index most_pairs = 2000;
constexpr int number_bins = 10;

/// A column's held-out cells and then its synthetic ones, as the pairs need them.
struct Prepared {
  std::vector<double> scaled;  ///< Of numbers alone.
  std::vector<std::int32_t>
      groups;  ///< 0 for a missing cell; otherwise 1 + its level, or its bin of the real range.
  std::vector<std::int32_t> rows;    ///< In the order of their groups.
  std::vector<std::int32_t> starts;  ///< Of each group among those rows, and the end of the last.
};

Prepared prepare(const ColumnCells& column) {
  Extent extent;
  extent.cover(column.held_out);
  Prepared prepared;
  for (const std::vector<double>* cells : {&column.held_out, &column.synthetic}) {
    for (double cell : *cells) {
      if (!column.categorical) {
        prepared.scaled.push_back(extent.scaled(cell));
        cell = std::clamp(prepared.scaled.back() * number_bins, 0.0, number_bins - 1.0);
      }
      prepared.groups.push_back(std::isnan(cell) ? 0 : 1 + static_cast<std::int32_t>(cell));
    }
  }
  prepared.starts.resize((column.categorical ? column.levels : number_bins) + 2);
  for (const std::int32_t group : prepared.groups) ++prepared.starts[group];
  std::partial_sum(prepared.starts.begin(), prepared.starts.end(), prepared.starts.begin());
  prepared.rows.resize(prepared.groups.size());
  for (auto row = static_cast<std::int32_t>(prepared.groups.size()); row-- > 0;)
    prepared.rows[--prepared.starts[prepared.groups[row]]] = row;
  return prepared;
}

/// Pearson's, over the rows that have both. NaN where either is constant.
double correlation(std::span<const double> x, std::span<const double> y) {
  const auto has_both = [&](std::size_t i) { return !std::isnan(x[i]) && !std::isnan(y[i]); };
  std::size_t first = 0;
  while (first < x.size() && !has_both(first)) ++first;
  // Sums of differences from one row cancel little, and are exactly 0 for a constant.
  double n = 0;
  std::array<double, 2> sums{};
  std::array<double, 3> products{};
  for (std::size_t i = first; i < x.size(); ++i) {
    if (!has_both(i)) continue;
    const double a = x[i] - x[first];
    const double b = y[i] - y[first];
    n += 1;
    sums = {sums[0] + a, sums[1] + b};
    products = {products[0] + a * a, products[1] + b * b, products[2] + a * b};
  }
  const double spread = (n * products[0] - sums[0] * sums[0]) * (n * products[1] - sums[1] * sums[1]);
  return spread > 0 ? (n * products[2] - sums[0] * sums[1]) / std::sqrt(spread) : ops::not_a_number;
}

double correlation_score(std::span<const double> x, std::span<const double> y, Index real_rows) {
  const double real = correlation(x.first(real_rows), y.first(real_rows));
  const double synthetic = correlation(x.subspan(real_rows), y.subspan(real_rows));
  return 1 - std::abs(real - (std::isnan(synthetic) ? 0 : synthetic)) / 2;
}

/// 1 - (1/2) sum |p - q| over the joint cells, one group of `a` at a time, so that memory is linear in the
/// levels.
double contingency_score(const Prepared& a, const Prepared& b, const ByTable<Index>& rows) {
  std::vector<Index> gaps(b.starts.size());
  Index variation = 0;
  for (std::size_t group = 0; group + 1 < a.starts.size(); ++group) {
    const auto members = std::span(a.rows).subspan(a.starts[group], a.starts[group + 1] - a.starts[group]);
    for (const std::int32_t row : members)
      gaps[b.groups[row]] += row < rows.held_out ? rows.synthetic : -rows.held_out;
    for (const std::int32_t row : members) variation += std::abs(std::exchange(gaps[b.groups[row]], 0));
  }
  return 1 - static_cast<double>(variation) / static_cast<double>(2 * rows.held_out * rows.synthetic);
}

}  // namespace

std::vector<double> pair_scores(const Cells& cells, std::uint64_t seed) {
  std::vector<Prepared> prepared;
  std::ranges::transform(cells.columns, std::back_inserter(prepared), prepare);
  const Index columns = std::ssize(prepared);
  std::vector<double> scores;
  for (const Index pair : pick(columns * (columns - 1) / 2, most_pairs, key_for(Choosing::pairs, seed))) {
    // pair = j (j - 1) / 2 + i, for i < j
    const Index j = ops::first_where(Index{1}, columns, [&](Index k) { return k * (k + 1) / 2 > pair; });
    const Prepared& a = prepared[pair - j * (j - 1) / 2];
    const Prepared& b = prepared[j];
    scores.push_back(a.scaled.empty() || b.scaled.empty()
                         ? contingency_score(a, b, cells.rows())
                         : correlation_score(a.scaled, b.scaled, cells.rows().held_out));
  }
  return scores;
}

}  // namespace lockstep::gan
