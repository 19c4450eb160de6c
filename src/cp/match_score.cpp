#include <algorithm>

#include "cp/components.hpp"
#include "lockstep/cp.hpp"

namespace lockstep::cp {
namespace {

/// The greatest sum of scores with each row in a column of its own, by the Hungarian method. Rows are the
/// fewer.
double best_assignment(const Matrix<double>& scores) {
  const Index columns = scores.columns();
  const Index start = columns;  // a spare column, which holds the row being added
  std::vector<double> row_price(scores.rows());
  std::vector<double> column_price(columns + 1);
  std::vector<Index> row_in(columns + 1, -1);
  for (Index added = 0; added < scores.rows(); ++added) {
    std::vector<double> slack(columns, ops::infinity);
    std::vector<Index> reached_from(columns);
    std::vector<bool> visited(columns + 1);
    Index at = start;
    // Grows the cheapest alternating path until it ends in a free column.
    for (row_in[start] = added; row_in[at] >= 0;) {
      visited[at] = true;
      Index nearest = -1;
      for (Index j = 0; j < columns; ++j) {
        if (visited[j]) continue;
        const double cost = -scores(row_in[at], j) - row_price[row_in[at]] - column_price[j];
        if (cost < slack[j]) {
          slack[j] = cost;
          reached_from[j] = at;
        }
        if (nearest < 0 || slack[j] < slack[nearest]) nearest = j;
      }
      const double rise = slack[nearest];
      for (Index j = 0; j <= columns; ++j) {
        if (visited[j]) row_price[row_in[j]] += rise;
        (visited[j] ? column_price[j] : slack[j]) -= rise;
      }
      at = nearest;
    }
    for (; at != start; at = reached_from[at]) row_in[at] = row_in[reached_from[at]];
  }
  double total = 0;
  for (Index j = 0; j < columns; ++j) total += row_in[j] >= 0 ? scores(row_in[j], j) : 0;
  return total;
}

}  // namespace

double factor_match_score(const Model& a, const Model& b, bool weighted) {
  return api_call("cp::factor_match_score", [&] {
    check_model(a);
    const StoredShape shape(a.shape(), Layout::row_major, true);
    check_model(b, shape);
    const auto normal = [&](const Model& model) {
      return normal_form(stack_of(model, shape), shape, ops::modes_below(shape.order));
    };
    const Model fewer = normal(a.rank() <= b.rank() ? a : b);
    const Model more = normal(a.rank() <= b.rank() ? b : a);
    Matrix<double> scores = component_products(fewer, more);
    for (Index r = 0; r < fewer.rank(); ++r) {
      for (Index s = 0; s < more.rank(); ++s) {
        const auto [light, heavy] = std::minmax(fewer.weights[r], more.weights[s]);
        scores(r, s) = std::min(std::abs(scores(r, s)), 1.0) * (weighted && heavy > 0 ? light / heavy : 1);
      }
    }
    return best_assignment(scores) / static_cast<double>(fewer.rank());
  });
}

}  // namespace lockstep::cp
