#include "gan/encoding/relations.hpp"

namespace lockstep::gan {
namespace {

/// Through knots whose xs are monotone, and straight on past the ends.
double interpolate(std::span<const double> xs, std::span<const double> ys, double x) {
  const bool ascends = xs.front() < xs.back();
  const Index k = std::partition_point(xs.begin() + 1, xs.end() - 1,
                                       [&](double knot) { return ascends ? knot < x : knot > x; }) -
                  xs.begin();
  return ys[k - 1] + (x - xs[k - 1]) / (xs[k] - xs[k - 1]) * (ys[k] - ys[k - 1]);
}

}  // namespace

double predict(const Relation& relation, const Numbers& numbers, Index row) {
  if (!relation.curve_x.empty())
    return interpolate(relation.curve_x, relation.curve_y, numbers[relation.parents[0]][row]);
  double sum = 0;
  for (std::size_t k = 0; k < relation.parents.size(); ++k)
    sum += relation.slopes[k] * numbers[relation.parents[k]][row];
  return sum + relation.intercept;
}

double invert(const Relation& relation, double predicted) {
  if (!relation.curve_x.empty()) return interpolate(relation.curve_y, relation.curve_x, predicted);
  return (predicted - relation.intercept) / relation.slopes[0];
}

bool is_invertible(const Relation& relation) {
  const std::vector<double>& ys = relation.curve_y;
  if (ys.empty()) return relation.parents.size() == 1 && relation.slopes[0] != 0;
  return std::ranges::adjacent_find(ys, std::greater_equal{}) == ys.end() ||
         std::ranges::adjacent_find(ys, std::less_equal{}) == ys.end();
}

void learn_residuals(ColumnCode& code, Relation relation, std::span<const double> cells,
                     const Numbers& numbers, const BinLimits& limits) {
  std::vector<double> residuals;
  std::vector<double> others;
  std::vector<double> orphans;
  double low = infinity;
  double high = -infinity;
  for (Index i = 0; i < std::ssize(cells); ++i) {
    const double predicted = predict(relation, numbers, i);
    if (!std::isfinite(predicted)) orphans.push_back(cells[i]);
    if (!follows(relation, cells[i], predicted)) {
      others.push_back(cells[i]);
      continue;
    }
    residuals.push_back(residual_of(code.grid, cells[i], predicted));
    low = std::min(low, cells[i]);
    high = std::max(high, cells[i]);
  }
  relation.low = snap_up(code.grid, low);
  relation.high = snap_down(code.grid, high);
  if (!(relation.low < relation.high)) return;

  others = sorted_cells(others);
  const auto other_bins = static_cast<int>(1 + limits.bins * std::ssize(others) / limits.rows);
  Bins bins = learn_bins(others, code.grid, {limits.rows, other_bins, std::max(3, limits.tokens / 2)});
  const int tokens_left = limits.tokens - static_cast<int>(bins.size());
  if (tokens_left < 1) return;
  code.bins = std::move(bins);
  relation.residuals =
      learn_bins(sorted_cells(residuals), code.grid, {limits.rows, limits.bins, tokens_left});
  code.relation = std::move(relation);
  code.relation.orphans.assign(token_count(code), 0);
  for (const double cell : orphans) ++code.relation.orphans[token_of(code, cell, missing_cell)];
}

std::vector<std::vector<std::int32_t>> in_waves(const std::vector<std::vector<std::int32_t>>& needs) {
  std::vector<std::vector<std::int32_t>> waves;
  std::vector<bool> done(needs.size());
  while (true) {
    std::vector<std::int32_t> wave;
    for (std::int32_t j = 0; j < std::ssize(needs); ++j) {
      if (!done[j] && std::ranges::all_of(needs[j], [&](std::int32_t other) -> bool { return done[other]; }))
        wave.push_back(j);
    }
    if (wave.empty()) return waves;
    for (const std::int32_t j : wave) done[j] = true;
    waves.push_back(std::move(wave));
  }
}

}  // namespace lockstep::gan
