// A batch of mixtures in a backend's memory.
#pragma once

#include "ops/gmm/lifting.hpp"
#include "ops/strip.hpp"

namespace lockstep::ops {

/// How a pass computes. Lifted features cancel where a component is narrow or far from the centre, so each
/// update measures that, and has its pass repeated at a higher tier if it must.
enum class Tier : std::int32_t {
  lifted_float,
  lifted_double,
  centred,  ///< About each component's own mean, in double.
};

enum class Stage : std::int32_t { finished, running, converged, failed };

struct Status {
  static constexpr int remembered = 64;
  Stage stage = Stage::finished;
  Tier tier = Tier::lifted_float;
  Tier least_tier = Tier::lifted_float;  ///< That the data allows.

  std::int32_t iteration = 0;               ///< -1 during an opening step, whose score is not comparable.
  std::int32_t copy = 0;                    ///< Which of the two sets of parameters is current.
  std::int32_t repeats = 0;                 ///< Of the present pass.
  std::int32_t scored = 0;                  ///< The iterations that have a score.
  double penalty = 0;                       ///< The current parameters' divergence from the prior.
  double weight = 0;                        ///< Of all the rows.
  std::array<double, remembered> scores{};  ///< Iteration i's is at i % remembered.

  [[nodiscard]] LOCKSTEP_SHARED bool running() const { return stage == Stage::running; }
};

/// One mixture as the host reads and writes it. Tied and spherical covariances are written out in full.
struct Parameters {
  double* weights;
  double* counts;
  double* collapsed;  ///< 1 where the floor holds a component up.
  double* log_determinants;
  double* means;
  double* covariances;

  LOCKSTEP_SHARED Parameters(double* memory, const Lifting& shape)
      : weights(memory),
        counts(weights + shape.components),
        collapsed(counts + shape.components),
        log_determinants(collapsed + shape.components),
        means(log_determinants + shape.components),
        covariances(means + Index{shape.components} * shape.dims) {}

  LOCKSTEP_SHARED static Index size(const Lifting& shape) {
    return Index{shape.components} * (4 + shape.dims + shape.entries());
  }
};

/// The same mixture as passes read it. The centred forms hold four components to a Strip.
struct Densities {
  double* coefficients;  ///< Of the lifted features.
  double* constants;     ///< The log-density at the mean, weight included.
  double* means;
  double* precisions;  ///< A matrix; or a diagonal, and then its logarithms.

  LOCKSTEP_SHARED Densities(double* memory, const Lifting& shape)
      : coefficients(memory),
        constants(coefficients + shape.size()),
        means(constants + whole_strips(shape.components)),
        precisions(means + Index{whole_strips(shape.components)} * shape.dims) {}

  LOCKSTEP_SHARED static int precision_entries(const Lifting& shape) {
    return shape.full ? shape.entries() : 2 * shape.dims;
  }
  LOCKSTEP_SHARED static Index size(const Lifting& shape) {
    return shape.size() + Index{whole_strips(shape.components)} * (1 + shape.dims + precision_entries(shape));
  }
  /// Where component k has its entry e, of `entries`.
  LOCKSTEP_SHARED static Index at(int k, int e, int entries) {
    return (Index{k / strip} * entries + e) * strip + k % strip;
  }
};

/// An update writes the spare set of parameters, which becomes current only if its pass was precise enough.
struct Mixtures {
  Lifting shape;
  int members;
  Status* statuses;
  double* all_parameters;  ///< [member][copy]
  double* all_densities;
  const double* centres;  ///< [member][column]
  double* references;  ///< [member][component][column]: what the sums are about. The centre, unless centred.

  [[nodiscard]] LOCKSTEP_SHARED Index copy(int member, bool spare) const {
    return 2 * member + (statuses[member].copy ^ (spare ? 1 : 0));
  }
  [[nodiscard]] LOCKSTEP_SHARED Parameters parameters(int member, bool spare = false) const {
    return {all_parameters + copy(member, spare) * Parameters::size(shape), shape};
  }
  [[nodiscard]] LOCKSTEP_SHARED Densities densities(int member, bool spare = false) const {
    return {all_densities + copy(member, spare) * Densities::size(shape), shape};
  }
  [[nodiscard]] LOCKSTEP_SHARED const double* centre(int member) const {
    return centres + Index{member} * shape.dims;
  }
  [[nodiscard]] LOCKSTEP_SHARED double* reference(int member, int k) const {
    return references + (Index{member} * shape.components + k) * shape.dims;
  }
};

}  // namespace lockstep::ops
