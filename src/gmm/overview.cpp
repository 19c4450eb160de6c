#include "gmm/overview.hpp"

#include <algorithm>
#include <numeric>

#include "gmm/algebra.hpp"
#include "gmm/starts.hpp"

namespace lockstep::gmm {
namespace {

/// For the one Gaussian of a prior, where correlated cells are missing.
constexpr int incomplete_iterations = 10;
/// A constant's squared spread, as a share of its own square.
constexpr double constant_share = 1e-6;

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

std::vector<Component> fit_wholes(Runtime& runtime, const Cells& cells, Covariance type,
                                  const Overview& overview) {
  const ops::Lifting shape = shape_of(cells.points.dims, 1, type);
  std::vector<Mixture> centres;
  for (Index member = 0; member < cells.points.members; ++member) {
    const auto centre = overview.frame.centres.begin() + member * shape.dims;
    const auto units = overview.units.begin() + member * shape.dims;
    centres.push_back({{1, 0, false, {centre, centre + shape.dims}, {units, units + shape.dims}}});
  }
  const Starts starts = widened(runtime, cells, shape, overview.frame, std::move(centres));
  const Rules rules{.covariance = type == Covariance::spherical ? type : Covariance::full,
                    .opening = Opening::soft,
                    .max_iterations = shape.full && cells.has_gaps() ? incomplete_iterations : -1,
                    .tolerance = 1e-4};
  std::vector<Component> wholes;
  for (Outcome& outcome : Ascent(runtime, cells, shape, overview.frame).run(starts.mixtures, rules))
    wholes.push_back(std::move(outcome.mixture[0]));
  return wholes;
}

}  // namespace

Overview overview_of(Runtime& runtime, const Cells& cells, const std::vector<ops::Glimpse>& glimpses,
                     const Options& options) {
  const int dims = cells.points.dims;
  const bool has_prior = options.method == Method::variational;
  Overview overview;
  Frame& frame = overview.frame;
  std::vector<double> spreads;
  for (const ops::Glimpse& glimpse : glimpses) {
    if (spreads.size() % dims == 0)
      overview.least_counts.push_back(has_prior ? 0.5 * std::min(1.0, glimpse.weight) : 0);
    spreads.push_back(glimpse.squared_spread);
    const double size = glimpse.median != 0 ? glimpse.median * glimpse.median : 1;
    const double unit = glimpse.squared_spread > 0 ? glimpse.squared_spread
                                                   : std::max(constant_share * size, ops::least_variance);
    frame.centres.push_back(glimpse.median);
    frame.floors.push_back(std::max(options.variance_floor * unit, ops::least_variance));
    overview.units.push_back(unit);
  }
  if (options.covariance == Covariance::spherical && dims > 1) {
    // One scale for all columns, in which constants have no say.
    const double unit = mean_of(spreads) > 0 ? mean_of(spreads) : std::ranges::min(overview.units);
    double floor = std::max(options.variance_floor * unit, ops::least_variance);
    for (int j = 0; j < dims; ++j) floor = spreads[j] > 0 ? std::min(floor, frame.floors[j]) : floor;
    std::ranges::fill(overview.units, unit);
    std::ranges::fill(frame.floors, floor);
  }
  if (has_prior) overview.wholes = fit_wholes(runtime, cells, options.covariance, overview);
  // A ridge keeps every variance up by itself, in the units that the caller chose.
  for (double& floor : frame.floors)
    floor = options.ridge > 0 ? std::clamp(1e-3 * options.ridge, ops::least_variance, floor) : floor;
  const bool fills_in = is_correlated(options.covariance) && cells.has_gaps();
  overview.tolerance = options.tolerance * (fills_in ? least_presence(runtime, cells.points) : 1);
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
