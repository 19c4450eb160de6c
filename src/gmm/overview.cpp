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
                                  const Frame& frame, const std::vector<Glimpse>& glimpses, int iterations) {
  std::vector<Mixture> starts(cells.points.members, {{1, 0, false, std::vector<double>(shape.dims),
                                                      std::vector<double>(shape.entries())}});
  for (Index column = 0; column < std::ssize(glimpses); ++column) {
    Component& own = starts[column / shape.dims][0];
    const auto j = static_cast<int>(column % shape.dims);
    own.mean[j] = glimpses[column].median;
    own.covariance[shape.diagonal(j)] = glimpses[column].squared_spread;
  }
  std::vector<Component> wholes;
  for (Outcome& outcome :
       Ascent(runtime, cells, shape, frame)
           .run(starts, {.opening = Opening::soft, .max_iterations = iterations, .tolerance = 1e-4}))
    wholes.push_back(std::move(outcome.mixture[0]));
  return wholes;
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
    frame.floors.push_back(floor_for(glimpse.squared_spread));
  }
  const bool has_prior = options.method == Method::variational;
  const ops::Lifting shape =
      shape_of(cells.points.dims, 1, has_prior ? options.covariance : Covariance::diagonal);
  overview.wholes = fit_wholes(runtime, cells, shape, frame, glimpses,
                               has_prior && cells.incomplete_rows > 0 ? incomplete_iterations : -1);

  for (Index column = 0; column < std::ssize(glimpses); ++column) {
    double& variance = overview.wholes[column / shape.dims]
                           .covariance[shape.diagonal(static_cast<int>(column % shape.dims))];
    if (glimpses[column].squared_spread == 0) {
      // A constant has no scale but its own size.
      const double size =
          glimpses[column].median != 0 ? glimpses[column].median * glimpses[column].median : 1;
      frame.floors[column] = floor_for(variance > 2 * ops::least_variance ? variance : size);
    }
    overview.units.push_back(variance);
    if (options.covariance != Covariance::spherical)
      overview.units.back() = variance = std::max(variance, frame.floors[column]);
  }
  for (Index member = 0; options.covariance == Covariance::spherical && member < cells.points.members;
       ++member) {
    const auto floors = std::span(frame.floors).subspan(member * shape.dims, shape.dims);
    const auto units = std::span(overview.units).subspan(member * shape.dims, shape.dims);
    std::ranges::fill(floors, std::ranges::min(floors));
    std::ranges::fill(units, std::max(floors[0], std::reduce(units.begin(), units.end()) / shape.dims));
    overview.wholes[member].covariance.assign(units.begin(), units.end());
  }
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
