#include "gmm/overview.hpp"

#include <algorithm>
#include <numeric>

#include "core/text.hpp"
#include "gmm/algebra.hpp"
#include "gmm/ascent.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr Index glimpsed_rows = 256;
/// For the one Gaussian of a prior, where cells are missing.
constexpr int incomplete_iterations = 10;

struct Glimpse {
  double median;
  double squared_spread;  ///< 0 where every value is the same.
};

/// The spread is the standard deviation or, if less, the width of the values with every gap set to the median
/// one. So outliers and the space between clusters do not raise a floor to where it would blur them.
Glimpse glimpse_of(std::vector<double> values) {
  std::ranges::sort(values);
  const double median = values[values.size() / 2];
  const auto count = static_cast<double>(values.size());
  double sum = 0;
  double squares = 0;
  std::vector<double> gaps;
  for (std::size_t i = 0; i < values.size(); ++i) {
    sum += values[i] - median;
    squares += (values[i] - median) * (values[i] - median);
    if (i > 0 && values[i] > values[i - 1]) gaps.push_back(values[i] - values[i - 1]);
  }
  if (gaps.empty()) return {median, 0};
  const auto middle = gaps.begin() + (std::ssize(gaps) - 1) / 2;
  std::ranges::nth_element(gaps, middle);
  const double width = *middle * static_cast<double>(gaps.size());
  return {median, std::min(width * width, (squares - sum * sum / count) / count)};
}

std::vector<Glimpse> glimpse_columns(Runtime& runtime, const ops::Points& points, const Schema& schema) {
  const ops::Points columns = points.members > 1 ? points : points.by_column();
  const Index rows = std::min(glimpsed_rows, points.rows);
  const Index size = columns.members * rows;
  const Array<double> memory = runtime.allocate<double>(2 * size);
  runtime.run(ops::SamplePoints{columns, rows, 0, nullptr, memory.data(), memory.data() + size});
  const std::vector<double> sampled = memory.to_host();
  std::vector<Glimpse> glimpses;
  for (Index j = 0; j < columns.members; ++j) {
    std::vector<double> values;
    for (Index i = j * rows; i < (j + 1) * rows; ++i) {
      if (sampled[size + i] > 0) values.push_back(sampled[i]);
    }
    if (values.empty()) {
      fail(ErrorCode::invalid_data, column_label(schema.inputs[j].name, schema.inputs[j].position),
           " has no value", points.weights != nullptr ? " in a row of positive weight" : "");
    }
    glimpses.push_back(glimpse_of(std::move(values)));
  }
  return glimpses;
}

std::vector<Component> fit_wholes(Runtime& runtime, const Cells& cells, const ops::Lifting& shape,
                                  const Overview& overview, int iterations) {
  std::vector<Mixture> starts(cells.points.members, {{1, 0, false, std::vector<double>(shape.dims),
                                                      std::vector<double>(shape.entries())}});
  for (Index column = 0; column < std::ssize(overview.units); ++column) {
    Component& own = starts[column / shape.dims][0];
    const auto j = static_cast<int>(column % shape.dims);
    own.mean[j] = overview.frame.centres[column];
    own.covariance[shape.diagonal(j)] = overview.units[column];
  }
  std::vector<Component> wholes;
  for (Outcome& outcome :
       Ascent(runtime, cells, shape, overview.frame)
           .run(starts, {.opening = Opening::soft, .max_iterations = iterations, .tolerance = 1e-4}))
    wholes.push_back(std::move(outcome.mixture[0]));
  return wholes;
}

/// One scale for all the columns of a single member. `varying` is their squared spreads, with 0 for a
/// constant.
void make_spherical(Overview& overview, const std::vector<double>& varying) {
  const auto mean_of = [](const std::vector<double>& values) {
    return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
  };
  std::ranges::fill(overview.frame.floors, std::ranges::min(overview.frame.floors));
  std::ranges::fill(overview.units, std::max(mean_of(varying), overview.frame.floors[0]));
  for (Component& whole : overview.wholes) {
    for (std::size_t j = 0; j < varying.size(); ++j)
      whole.covariance[j] = varying[j] > 0 ? whole.covariance[j] : overview.frame.floors[0];
    std::ranges::fill(whole.covariance, mean_of(whole.covariance));
  }
}

}  // namespace

Overview overview_of(Runtime& runtime, const Cells& cells, const Schema& schema, const Options& options) {
  const auto floor_for = [&](double squared_spread) {
    return std::max(options.variance_floor * squared_spread, ops::least_variance);
  };
  const std::vector<Glimpse> glimpses = glimpse_columns(runtime, cells.points, schema);
  Overview overview;
  Frame& frame = overview.frame;
  for (const Glimpse& glimpse : glimpses) {
    frame.centres.push_back(glimpse.median);
    overview.units.push_back(glimpse.squared_spread);
    frame.floors.push_back(floor_for(glimpse.squared_spread));
  }
  const int dims = cells.points.dims;
  const bool has_prior = options.method == Method::variational;
  const ops::Lifting shape = shape_of(dims, 1, has_prior ? options.covariance : Covariance::diagonal);
  if (has_prior || std::ranges::count(overview.units, 0) > 0)
    overview.wholes = fit_wholes(runtime, cells, shape, overview,
                                 has_prior && cells.has_gaps() ? incomplete_iterations : -1);

  // Where the glimpse saw one value, all the rows settle the spread. A constant has none but its own size.
  std::vector<double> varying = overview.units;
  for (Index column = 0; column < std::ssize(glimpses); ++column) {
    if (overview.units[column] > 0) continue;
    double& variance =
        overview.wholes[column / dims].covariance[shape.diagonal(static_cast<int>(column % dims))];
    const double size = frame.centres[column] != 0 ? frame.centres[column] * frame.centres[column] : 1;
    varying[column] = variance > 2 * ops::least_variance ? variance : 0;
    overview.units[column] = varying[column] > 0 ? variance : size;
    frame.floors[column] = floor_for(overview.units[column]);
    variance = std::max(variance, frame.floors[column]);
  }
  if (options.covariance == Covariance::spherical && dims > 1) make_spherical(overview, varying);
  // A ridge keeps every variance up by itself, in the units that the caller chose.
  for (double& floor : frame.floors)
    floor = options.ridge > 0 ? std::clamp(1e-3 * options.ridge, ops::least_variance, floor) : floor;
  for (double& unit : overview.units) unit = std::max(unit, ops::least_variance);
  return overview;
}

ops::Prior make_prior(Arena& arena, const Overview& overview, const Options& options, int components) {
  const auto dims = static_cast<double>(overview.wholes[0].mean.size());
  std::vector<double> means;
  std::vector<double> scatters;
  std::vector<double> log_determinants;
  for (const Component& whole : overview.wholes) {
    // The unbiased covariance, as scikit-learn takes.
    const double scale = options.prior_scale * (whole.count >= 2 ? whole.count / (whole.count - 1) : 1);
    means.insert(means.end(), whole.mean.begin(), whole.mean.end());
    for (const double entry : whole.covariance) scatters.push_back(scale * entry);
    log_determinants.push_back(log_determinant(whole) + dims * std::log(scale));
  }
  return {
      .mean_precision = options.mean_precision,
      .degrees = options.degrees_of_freedom > 0 ? options.degrees_of_freedom : dims,
      .means = arena.upload(means),
      .scatters = arena.upload(scatters),
      .log_determinants = arena.upload(log_determinants),
      .concentration = options.concentration > 0 ? std::max(options.concentration, 1e-100) : 1.0 / components,
      .sticks = options.weight_prior == WeightPrior::dirichlet_process};
}

}  // namespace lockstep::gmm
