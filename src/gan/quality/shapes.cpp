// Each column's distribution, without its missing cells.
#include "gan/quality/scores.hpp"

namespace lockstep::gan {
namespace {

std::vector<double> sorted_present(std::vector<double> cells) {
  std::erase_if(cells, [](double cell) { return std::isnan(cell); });
  std::ranges::sort(cells);
  return cells;
}

}  // namespace

double shape_score(const ColumnCells& column) {
  const std::vector<double> real = sorted_present(column.held_out);
  const std::vector<double> synthetic = sorted_present(column.synthetic);
  if (real.empty()) return synthetic.empty() ? 1 : Quality::unmeasured;
  if (synthetic.empty()) return 0;

  // At each value, gap = F_real - F_synthetic in units of 1 / (n m), and its step is p - q.
  const Index n = std::ssize(real);
  const Index m = std::ssize(synthetic);
  Index largest_gap = 0;
  Index variation = 0;
  for (Index i = 0, k = 0, gap = 0; i < n || k < m;) {
    const double value = std::min(i < n ? real[i] : ops::infinity, k < m ? synthetic[k] : ops::infinity);
    while (i < n && real[i] == value) ++i;
    while (k < m && synthetic[k] == value) ++k;
    variation += std::abs(i * m - k * n - gap);
    gap = i * m - k * n;
    largest_gap = std::max(largest_gap, std::abs(gap));
  }
  return 1 -
         static_cast<double>(column.categorical ? variation / 2 : largest_gap) / static_cast<double>(n * m);
}

}  // namespace lockstep::gan
