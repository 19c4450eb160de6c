#include "gmm/starts.hpp"

#include "gmm/ascent.hpp"
#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr int lloyd_iterations = 12;
constexpr double lloyd_tolerance = 1e-4;

/// Enough for each component and for small clusters, while all of k-means costs about one iteration on large
/// data.
Index sample_size(Index rows, int components) {
  return std::min(
      rows, std::clamp<Index>(std::max(rows / 64, Index{64} * components), 4096, ops::Seeding::most_rows));
}

/// Missing cells take their column's median.
Cells sample_of(Runtime& runtime, Arena& arena, const ops::Points& x, const Overview& overview, Index rows,
                std::uint64_t seed) {
  auto* values = arena.allocate<double>(x.members * rows * x.dims);
  auto* weights = arena.allocate<double>(x.members * rows);
  runtime.run(ops::SamplePoints{x, rows, seed, arena.upload(overview.frame.centres), values, weights});
  return {{values, false, rows, x.dims, 1, rows, x.members, rows * x.dims, weights, rows}};
}

std::vector<Mixture> choose_seeds(Runtime& runtime, const ops::Points& x, int components,
                                  const Overview& overview, std::uint64_t seed, int restart) {
  Arena arena(runtime);
  std::vector<double> precisions;
  for (const double variance : overview.units) precisions.push_back(1 / variance);
  const Index members = x.members;
  constexpr Index trials = ops::Seeding::trials;
  const ops::Seeding seeding{x,
                             components,
                             arena.upload(precisions),
                             arena.zeros<double>(members * x.dims * trials),
                             arena.allocate<double>(members * x.rows * trials),
                             arena.allocate<double>(members * ops::Seeding::group * trials),
                             arena.allocate<std::int32_t>(members),
                             arena.zeros<double>(members * components * x.dims),
                             arena.allocate<std::int32_t>(members)};
  for (int step = 0; step <= components; ++step) {
    runtime.run(ops::MeasureCandidates{seeding, step});
    runtime.run(ops::ChooseSeed{seeding, step, seed, restart});
  }

  const std::vector<double> seeds = runtime.download(seeding.seeds, members * components * x.dims);
  const std::vector<std::int32_t> found = runtime.download(seeding.found, members);
  std::vector<Mixture> mixtures(members);
  for (Index member = 0; member < members; ++member) {
    const auto units = overview.units.begin() + member * x.dims;
    for (Index k = 0; k < found[member]; ++k) {
      const auto mean = seeds.begin() + (member * components + k) * x.dims;
      mixtures[member].push_back(
          {1.0 / found[member], 0, false, {mean, mean + x.dims}, {units, units + x.dims}});
    }
  }
  return mixtures;
}

}  // namespace

std::vector<Mixture> kmeans_start(Runtime& runtime, const Cells& cells, const ops::Lifting& shape,
                                  const Overview& overview, const Options& options, int restart) {
  Arena arena(runtime);
  const Cells sample =
      sample_of(runtime, arena, cells.points, overview, sample_size(cells.points.rows, shape.components),
                ops::mix(options.seed) + restart);
  std::vector<Mixture> mixtures =
      choose_seeds(runtime, sample.points, shape.components, overview, options.seed, restart);
  if (options.start == Start::kmeans && shape.components > 1) {
    Ascent lloyd(runtime, sample, {shape.dims, shape.components, false}, overview.frame);
    const std::vector<Outcome> outcomes = lloyd.run(
        mixtures,
        {.rule = ops::Rule::centres, .max_iterations = lloyd_iterations, .tolerance = lloyd_tolerance});
    for (std::size_t member = 0; member < mixtures.size(); ++member) {
      for (std::size_t k = 0; k < mixtures[member].size(); ++k)
        mixtures[member][k].mean = outcomes[member].mixture[k].mean;
    }
  }
  for (Mixture& mixture : mixtures) {
    for (Component& own : mixture) {
      const std::vector<double> variances =
          std::exchange(own.covariance, std::vector<double>(shape.entries()));
      for (int j = 0; j < shape.dims; ++j) own.covariance[shape.diagonal(j)] = variances[j];
    }
  }
  return mixtures;
}

}  // namespace lockstep::gmm
