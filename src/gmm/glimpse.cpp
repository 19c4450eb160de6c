#include "gmm/glimpse.hpp"

#include <algorithm>

#include "core/text.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr Index glimpsed_rows = 256;

struct Picks {
  Index rows;
  std::vector<double> values;  ///< For each member and column, and then the weights for each member.

  Picks(Runtime& runtime, const ops::Points& x, ops::Pick pick, const double* centres)
      : rows(std::min(glimpsed_rows, x.rows)) {
    const Array<double> memory = runtime.allocate<double>(x.members * (x.dims + 1) * rows);
    runtime.run(ops::SamplePoints{x, rows, pick, 0, centres, nullptr, rows, memory.data(),
                                  memory.data() + x.members * x.dims * rows});
    values = memory.to_host();
  }

  /// Where members have one column: its values, or else its weights, in the rows that have a weight.
  [[nodiscard]] std::vector<double> of(Index member, bool weights = false) const {
    const Index half = std::ssize(values) / 2;
    std::vector<double> own;
    for (Index i = member * rows; i < (member + 1) * rows; ++i) {
      if (values[half + i] > 0) own.push_back(values[weights ? half + i : i]);
    }
    return own;
  }
};

double lower_median(std::vector<double> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

/// The spread is the standard deviation or, if less, the width of the values with every gap set to the median
/// one. So outliers and the space between clusters do not raise a floor to where it would blur them.
double squared_spread(std::vector<double> values, double median) {
  std::ranges::sort(values);
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  double squares = 0;
  std::vector<double> gaps;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i] - median;
    squares += (values[i] - median) * (values[i] - median);
    if (i > 0 && values[i] > values[i - 1]) gaps.push_back(values[i] - values[i - 1]);
  }
  if (gaps.empty()) return 0;
  const double width = lower_median(gaps) * static_cast<double>(gaps.size());
  return std::max(std::min(width * width, (squares - sum * sum / count) / count), ops::least_variance);
}

}  // namespace

std::vector<Glimpse> glimpse_columns(Runtime& runtime, const ops::Points& points, const Schema& schema) {
  const ops::Points columns = points.members > 1 ? points : points.by_column();
  const Picks picks(runtime, columns, ops::Pick::any, nullptr);
  std::vector<Glimpse> glimpses;
  for (int j = 0; j < columns.members; ++j) {
    const std::vector<double> values = picks.of(j);
    if (values.empty()) {
      fail(ErrorCode::invalid_data, column_label(schema.inputs[j].name, schema.inputs[j].position),
           " has no value", points.weights != nullptr ? " in a row of positive weight" : "");
    }
    const double median = lower_median(values);
    glimpses.push_back({median, squared_spread(values, median), lower_median(picks.of(j, true))});
  }
  if (std::ranges::count(glimpses, 0, &Glimpse::squared_spread) == 0) return glimpses;

  // A column that looks constant may have rare other values.
  std::vector<double> medians(glimpses.size());
  std::ranges::transform(glimpses, medians.begin(), &Glimpse::median);
  const Picks farthest(runtime, columns, ops::Pick::farthest, runtime.upload(medians).data());
  for (int j = 0; j < columns.members; ++j) {
    if (glimpses[j].squared_spread > 0) continue;
    std::vector<double> values = farthest.of(j);
    values.push_back(medians[j]);
    glimpses[j].squared_spread = squared_spread(std::move(values), medians[j]);
  }
  return glimpses;
}

double least_presence(Runtime& runtime, const ops::Points& points) {
  const Picks picks(runtime, points, ops::Pick::any, nullptr);
  Index least = picks.rows;
  for (auto column = picks.values.begin(); column != picks.values.end(); column += picks.rows)
    least = std::min<Index>(
        least, std::count_if(column, column + picks.rows, [](double value) { return !std::isnan(value); }));
  return static_cast<double>(std::max<Index>(least, 1)) / static_cast<double>(picks.rows);
}

}  // namespace lockstep::gmm
