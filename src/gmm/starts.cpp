#include "gmm/starts.hpp"

#include <algorithm>

#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr int lloyd_iterations = 12;
constexpr double lloyd_tolerance = 1e-4;

/// Over all members. Each takes about 100 bytes.
constexpr Index most_sampled_rows = Index{1} << 22;

/// Enough for each component and for small clusters, while all of k-means costs about one iteration on large
/// data.
Index sample_size(const ops::Points& x, int components) {
  const Index most =
      std::clamp<Index>(most_sampled_rows / x.members, std::max(components, 256), ops::Seeding::most_rows);
  return std::min({x.rows, most, std::max<Index>({x.rows / 64, Index{64} * components, 4096})});
}

/// Missing cells take their column's median. The last `extremes` of the rows are the farthest of their
/// stretches.
Cells sample_of(Runtime& runtime, Arena& arena, const ops::Points& x, const Overview& overview,
                const double* precisions, Index rows, Index extremes, std::uint64_t seed) {
  auto* values = arena.allocate<double>(x.members * rows * x.dims);
  auto* weights = arena.allocate<double>(x.members * rows);
  const double* centres = arena.upload(overview.frame.centres);
  const Index drawn = rows - extremes;
  runtime.run(ops::SamplePoints{x, drawn, x.weights != nullptr ? ops::Pick::by_weight : ops::Pick::any, seed,
                                centres, precisions, rows, values, weights});
  if (extremes > 0)
    runtime.run(ops::SamplePoints{x, extremes, ops::Pick::farthest, seed, centres, precisions, rows,
                                  values + drawn, weights + drawn});
  return {{values, false, rows, x.dims, 1, rows, x.members, rows * x.dims, weights, rows}};
}

std::vector<Mixture> choose_seeds(Runtime& runtime, const ops::Points& x, int components,
                                  const Overview& overview, const double* precisions, std::uint64_t seed,
                                  int restart) {
  Arena arena(runtime);
  const Index members = x.members;
  constexpr Index trials = ops::Seeding::trials;
  const ops::Seeding seeding{
      x,
      components,
      precisions,
      arena.zeros<double>(members * x.dims * trials),
      arena.allocate<double>(members * x.rows * trials),
      arena.allocate<double>(members * ops::divide_up(x.rows, ops::Seeding::group) * trials),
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

/// After a run with diagonal covariances.
std::vector<Mixture> refined(Runtime& runtime, const Cells& cells, const ops::Lifting& shape,
                             const Frame& frame, std::vector<Mixture> mixtures, const Rules& rules) {
  const std::vector<Outcome> outcomes =
      Ascent(runtime, cells, {shape.dims, shape.components, false}, frame).run(mixtures, rules);
  for (std::size_t member = 0; member < mixtures.size(); ++member)
    std::copy_n(outcomes[member].mixture.begin(), mixtures[member].size(), mixtures[member].begin());
  return mixtures;
}

}  // namespace

Starts kmeans_start(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Overview& overview,
                    const Options& options, int restart) {
  std::vector<double> inverses(overview.units.size());
  std::ranges::transform(overview.units, inverses.begin(), [](double unit) { return 1 / unit; });
  const Array<double> precisions = runtime.upload(inverses);
  const Index rows = sample_size(cells.points, shape.components);
  const auto find_centres = [&](Index extremes) {
    Arena arena(runtime);
    const Cells sample = sample_of(runtime, arena, cells.points, overview, precisions.data(), rows, extremes,
                                   ops::mix(options.seed) + restart);
    std::vector<Mixture> seeds = choose_seeds(runtime, sample.points, shape.components, overview,
                                              precisions.data(), options.seed, restart);
    if (options.start != Start::kmeans || shape.components == 1) return seeds;
    return refined(
        runtime, sample, shape, overview.frame, seeds,
        {.rule = ops::Rule::centres, .max_iterations = lloyd_iterations, .tolerance = lloyd_tolerance});
  };
  std::vector<Mixture> mixtures = find_centres(0);
  // A sample with too few distinct rows may have missed rare ones.
  if (rows < cells.points.rows &&
      std::ranges::any_of(mixtures, [&](const Mixture& own) { return std::ssize(own) < shape.components; })) {
    std::vector<Mixture> others = find_centres(rows / 2);
    for (std::size_t member = 0; member < mixtures.size(); ++member) {
      if (others[member].size() > mixtures[member].size()) mixtures[member] = std::move(others[member]);
    }
  }
  return widened(runtime, cells, shape, overview.frame, std::move(mixtures));
}

Starts widened(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Frame& frame,
               std::vector<Mixture> mixtures) {
  if (!shape.full) return {std::move(mixtures), Opening::hard};
  if (cells.has_gaps())
    mixtures =
        refined(runtime, cells, shape, frame, mixtures, {.opening = Opening::hard, .max_iterations = -1});
  for (Mixture& mixture : mixtures) {
    for (Component& own : mixture) {
      const std::vector<double> variances =
          std::exchange(own.covariance, std::vector<double>(shape.entries()));
      for (int j = 0; j < shape.dims; ++j) own.covariance[shape.diagonal(j)] = variances[j];
    }
  }
  return {std::move(mixtures), cells.has_gaps() ? Opening::soft : Opening::hard};
}

}  // namespace lockstep::gmm
