#include "gan/hints.hpp"

#include <algorithm>

#include "gan/layout.hpp"

namespace lockstep::gan {
namespace {

constexpr double most_of_a_batch = 0.125;
constexpr double commonest_hinted = 0.02;
// These two keep a handful of rows from being learnt by heart.
constexpr double largest_boost = 16;
constexpr double fewest_rows = 8;
constexpr int draw_count = 1 << 16;

/// Each token's share of a batch as a hint. Those below some share are raised toward it, as far as there is
/// room.
std::vector<double> hint_rates(const std::vector<double>& shares, Index rows) {
  std::vector<double> rates(shares.size());
  for (double level = commonest_hinted;; level *= 0.9) {
    double total = 0;
    for (std::size_t j = 0; j < shares.size(); ++j) {
      const bool hinted = shares[j] < level && shares[j] * static_cast<double>(rows) >= fewest_rows;
      total += rates[j] = hinted ? std::min(level, largest_boost * shares[j]) : 0;
    }
    if (total <= most_of_a_batch) return rates;
  }
}

}  // namespace

Hints choose_hints(const Model& model, const Tokens& tokens, std::span<const Index> rows) {
  const Layout layout(model);
  const std::vector<double> rates =
      hint_rates(by_token<double>(model, &ColumnCode::shares), std::ssize(rows));
  std::vector<std::vector<std::int32_t>> holders(rates.size());
  std::vector<int> columns;
  for (int c = 0; c < layout.columns(); ++c) {
    if (*std::max_element(rates.begin() + layout.starts[c], rates.begin() + layout.starts[c + 1]) > 0)
      columns.push_back(c);
  }
  for (std::int32_t i = 0; i < std::ssize(rows) && !columns.empty(); ++i) {
    for (const int c : columns) {
      const int token = layout.starts[c] + tokens(rows[i], c);
      if (rates[token] > 0) holders[token].push_back(i);
    }
  }
  Hints hints;
  double total = 0;
  for (std::int32_t token = 0; token < layout.tokens(); ++token) {
    if (holders[token].empty()) continue;
    hints.tokens.push_back(token);
    total += rates[token];
  }
  hints.rows = 2 * static_cast<int>(std::lround(total * model.options.batch / 2));
  if (hints.rows == 0) return {};
  for (const std::int32_t token : hints.tokens) {
    for (int i = 0; i < draw_count * rates[token] / total; ++i)
      hints.draws.insert(hints.draws.end(), {holders[token][i % holders[token].size()], token});
  }
  return hints;
}

}  // namespace lockstep::gan
