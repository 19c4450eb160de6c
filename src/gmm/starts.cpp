#include "gmm/starts.hpp"

#include <algorithm>

#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

constexpr int lloyd_iterations = 12;
constexpr double lloyd_tolerance = 2e-4;
/// Doubles for each of three arrays, unless one team for each member needs more.
constexpr Index most_cluster_sums = Index{1} << 24;

/// Over all members. Each takes about 160 bytes.
constexpr Index most_sampled_rows = Index{1} << 22;

/// Enough for each component and for small clusters, while all of k-means costs about one iteration on large
/// data.
Index sample_size(const ops::Points& x, int components) {
  const Index most =
      std::clamp<Index>(most_sampled_rows / x.members, std::max(components, 256), ops::Clustering::most_rows);
  return std::min({x.rows, most, std::max<Index>({x.rows / 64, Index{64} * components, 4096})});
}

/// Every team adds up the sums of all, which must cost little beside measuring its own rows.
int parts_for(const ops::Clustering& clustering) {
  const Index most = most_cluster_sums / (clustering.members * clustering.room_size());
  return static_cast<int>(std::clamp<Index>(
      std::min(most, static_cast<Index>(std::sqrt(clustering.rows) / 2)), 1, clustering.groups()));
}

/// After a run with diagonal covariances.
std::vector<Mixture> refined(Runtime& runtime, const Cells& cells, const ops::Lifting& shape,
                             const Frame& frame, std::vector<Mixture> mixtures) {
  const std::vector<Outcome> outcomes = Ascent(runtime, cells, {shape.dims, shape.components, false}, frame)
                                            .run(mixtures, {.opening = Opening::hard, .max_iterations = -1});
  for (std::size_t member = 0; member < mixtures.size(); ++member)
    std::copy_n(outcomes[member].mixture.begin(), mixtures[member].size(), mixtures[member].begin());
  return mixtures;
}

}  // namespace

KMeans::KMeans(Runtime& runtime, const ops::Points& x, int components, const Overview& overview,
               const Options& options, int restart, bool with_extremes)
    : runtime_(runtime), overview_(overview), options_(options), restart_(restart), arena_(runtime) {
  const Index members = x.members;
  const Index columns = members * x.dims;
  const Index rows = sample_size(x, components);
  clustering_ = {nullptr, nullptr, static_cast<int>(rows), x.dims, x.members, components, 0, nullptr};
  clustering_.parts = parts_for(clustering_);
  const Index teams = members * clustering_.parts;
  clustering_.rooms = arena_.zeros<double>(teams * clustering_.room_size());
  const Index masses_size = 2 * members * clustering_.groups() * ops::Seeding::masses_size;
  const Index sums_size = 2 * teams * clustering_.part_size();
  auto* masses = arena_.allocate<double>(masses_size + sums_size + (columns + members) * rows);
  double* values = masses + masses_size + sums_size;
  double* weights = values + columns * rows;
  clustering_.values = values;
  clustering_.weights = weights;

  std::vector<double> frame = overview.frame.centres;
  for (const double unit : overview.units) frame.push_back(1 / std::sqrt(unit));
  const double* centres = arena_.upload(frame);
  const auto sample = [&](ops::Pick pick, Index first, Index count) {
    const ops::Picker picker{x, count, pick, ops::mix(options.seed) + restart, centres, centres + columns};
    runtime.run(ops::SamplePoints{picker, rows, values + first, weights + first});
  };
  const Index drawn = with_extremes ? rows - rows / 2 : rows;
  sample(x.weights != nullptr ? ops::Pick::by_weight : ops::Pick::any, 0, drawn);
  if (drawn < rows) sample(ops::Pick::farthest, drawn, rows - drawn);

  const int iterations = options.start == Start::kmeans && components > 1 ? lloyd_iterations : 0;
  runtime.run(ops::FindCentres{{clustering_, options.seed, restart, masses},
                               {clustering_, iterations, lloyd_tolerance, masses + masses_size}});
}

std::vector<Mixture> KMeans::take_centres() {
  ops::Clustering host = clustering_;
  std::vector<double> rooms = runtime_.download(host.rooms, host.members * host.room_size());
  host.rooms = rooms.data();
  arena_ = Arena(runtime_);
  std::vector<Mixture> mixtures(host.members);
  for (int member = 0; member < host.members; ++member) {
    const ops::Clustering::Room room = host.room(member, 0);
    const auto units = overview_.units.begin() + Index{member} * host.dims;
    const auto centre = overview_.frame.centres.begin() + Index{member} * host.dims;
    for (int k = 0; k < room.found(); ++k) {
      std::vector<double> mean(host.dims);
      for (int j = 0; j < host.dims; ++j)
        mean[j] = centre[j] + room.centres()[room.place(k, j)] * std::sqrt(units[j]);
      mixtures[member].push_back({1 / room.found(), 0, false, std::move(mean), {units, units + host.dims}});
    }
  }
  return mixtures;
}

Starts KMeans::finish(const Cells& cells, const ops::Lifting& shape) && {
  std::vector<Mixture> mixtures = take_centres();
  // A sample with too few distinct rows may have missed rare ones.
  if (clustering_.rows < cells.points.rows &&
      std::ranges::any_of(mixtures, [&](const Mixture& own) { return std::ssize(own) < shape.components; })) {
    std::vector<Mixture> others =
        KMeans(runtime_, cells.points, shape.components, overview_, options_, restart_, true).take_centres();
    for (std::size_t member = 0; member < mixtures.size(); ++member) {
      if (others[member].size() > mixtures[member].size()) mixtures[member] = std::move(others[member]);
    }
  }
  return widened(runtime_, cells, shape, overview_.frame, std::move(mixtures));
}

Starts widened(Runtime& runtime, const Cells& cells, const ops::Lifting& shape, const Frame& frame,
               std::vector<Mixture> mixtures) {
  if (!shape.full) return {std::move(mixtures), Opening::hard};
  if (cells.has_gaps()) mixtures = refined(runtime, cells, shape, frame, mixtures);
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
