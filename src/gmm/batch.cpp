#include "gmm/batch.hpp"

#include <cstring>

#include "ops/gmm.hpp"

namespace lockstep::gmm {
namespace {

// A component this many squared deviations from the centre has errors of 1e-16 times as much in its
// log-density.
constexpr double float_distance_limit = 1e11;
constexpr double double_distance_limit = 1e9;
constexpr int gpu_lanes_for_parts = 32;
constexpr Index status_size = sizeof(ops::Status) / sizeof(double);
/// So many doubles come back in less time than a second download takes to begin.
constexpr Index most_read_along = 4096;

}  // namespace

Batch::Batch(Runtime& runtime, const ops::Lifting& shape, const Frame& frame, bool float_data)
    : runtime_(runtime), arena_(runtime), centres_(frame.centres) {
  const Index members = std::ssize(frame.centres) / shape.dims;
  const Index components = members * shape.components;
  runtime.require_memory(2 * members *
                         (ops::Parameters::size(shape) + ops::Densities::size(shape) + shape.size()) *
                         Index{sizeof(double)});
  // What `start` writes lies together, and goes in one upload.
  auto* memory = arena_.allocate<double>(members * (2 * ops::Parameters::size(shape) + status_size) +
                                         components * shape.dims);
  double* references = memory + 2 * members * ops::Parameters::size(shape);
  mixtures_ = {shape,
               static_cast<int>(members),
               reinterpret_cast<ops::Status*>(references + components * shape.dims),
               memory,
               arena_.zeros<double>(2 * members * ops::Densities::size(shape)),
               arena_.upload(frame.centres),
               references};
  sums_ = arena_.zeros<double>(members * shape.size());
  pooled_ = arena_.allocate<double>(members * shape.entries());
  components_.estimator.mixtures = mixtures_;
  components_.estimator.sums = sums_;
  components_.floors = arena_.upload(frame.floors);
  components_.pooled = pooled_;
  components_.distance_limit = float_data ? float_distance_limit : double_distance_limit;
  components_.notes = arena_.allocate<ops::ComponentNotes>(components);
  if (runtime.traits().is_gpu && components_.scratch_size() > ops::assured_scratch)
    components_.spills = arena_.allocate<double>(components * components_.scratch_size());
}

void Batch::start(const std::vector<Mixture>& starts, ops::Tier tier, const Rules& rules) {
  const ops::Lifting& shape = mixtures_.shape;
  const Index size = ops::Parameters::size(shape);
  // A GPU lifts in double either way, and need not repeat a pass to find that out.
  if (runtime_.traits().is_gpu) tier = ops::Tier::lifted_double;
  std::vector<ops::Status> statuses(starts.size());
  std::vector<double> values;
  values.reserve(starts.size() * (2 * size + Index{shape.components} * shape.dims + status_size));
  values.resize(2 * starts.size() * size);
  for (Index member = 0; member < std::ssize(starts); ++member) {
    const Mixture& mixture = starts[member];
    const auto centre = centres_.begin() + member * shape.dims;
    for (Index k = 0; k < shape.components; ++k) values.insert(values.end(), centre, centre + shape.dims);
    if (!mixture.empty()) write_parameters(mixture, shape, {&values[(2 * member + 1) * size], shape});
    statuses[member] = {.stage = mixture.empty() ? ops::Stage::finished : ops::Stage::running,
                        .tier = tier,
                        .least_tier = tier,
                        .iteration = rules.opening == Opening::none ? 0 : -1};
  }
  const std::size_t before = values.size();
  values.resize(before + statuses.size() * status_size);
  std::memcpy(&values[before], statuses.data(), statuses.size() * sizeof(ops::Status));
  runtime_.copy_in(mixtures_.all_parameters, values.data(), std::ssize(values) * Index{sizeof(double)});
  ops::UpdateComponents given = components_;
  given.estimator.rule = ops::Rule::given;
  given.last_iteration = -1;
  runtime_.run(given);
  runtime_.run(
      ops::FinishIteration{given.estimator, {}, given.notes, 0, 0, rules.opening == Opening::hard, false});
}

void Batch::update(const ops::PartialSums& partial, const Rules& rules, bool has_centred_pass) const {
  ops::UpdateComponents components = components_;
  components.estimator = {mixtures_,
                          sums_,
                          rules.rule,
                          rules.covariance == Covariance::tied,
                          rules.covariance == Covariance::spherical,
                          rules.ridge,
                          rules.prior};
  components.last_iteration = rules.max_iterations;
  const int lanes = runtime_.traits().is_gpu ? std::clamp(partial.parts / 4, 2, gpu_lanes_for_parts) : 1;
  runtime_.run(ops::AddParts{mixtures_, partial, lanes, sums_});
  if (components.estimator.tied) runtime_.run(ops::PoolCovariance{components.estimator, pooled_});
  runtime_.run(components);
  runtime_.run(ops::FinishIteration{components.estimator, partial, components.notes, rules.max_iterations,
                                    rules.tolerance, false, has_centred_pass});
}

Batch::Look Batch::look() const {
  const Index size =
      reinterpret_cast<const double*>(mixtures_.statuses + mixtures_.members) - mixtures_.all_parameters;
  if (size > most_read_along) return {runtime_.download(mixtures_.statuses, mixtures_.members)};
  Look seen{std::vector<ops::Status>(mixtures_.members), runtime_.download(mixtures_.all_parameters, size)};
  std::memcpy(static_cast<void*>(seen.statuses.data()),
              &seen.parameters[size - mixtures_.members * status_size],
              seen.statuses.size() * sizeof(ops::Status));
  return seen;
}

void Batch::set_statuses(const std::vector<ops::Status>& statuses) {
  runtime_.copy_in(mixtures_.statuses, statuses.data(), std::ssize(statuses) * Index{sizeof(ops::Status)});
}

std::vector<Mixture> Batch::mixtures(Look last) const {
  const ops::Lifting& shape = mixtures_.shape;
  const Index size = ops::Parameters::size(shape);
  std::vector<double>& values = last.parameters;
  if (values.empty()) values = runtime_.download(mixtures_.all_parameters, 2 * size * mixtures_.members);
  std::vector<Mixture> mixtures;
  for (Index member = 0; member < mixtures_.members; ++member)
    mixtures.push_back(
        read_parameters({&values[(2 * member + last.statuses[member].copy) * size], shape}, shape));
  return mixtures;
}

std::vector<double> Batch::collapsed(const ops::Status& status) const {
  const ops::Lifting& shape = mixtures_.shape;
  return runtime_.download(
      ops::Parameters(mixtures_.all_parameters + status.copy * ops::Parameters::size(shape), shape).collapsed,
      shape.components);
}

}  // namespace lockstep::gmm
