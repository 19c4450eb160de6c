// From a pass's sums to means and covariances.
#pragma once

#include "ops/gmm/pass.hpp"

namespace lockstep::ops {

/// Adds up the parts, a few sums to a team, and leaves zeros.
struct AddParts {
  static constexpr int cost = 30;
  Mixtures mixtures;
  PartialSums partial;
  int lanes;     ///< Threads that share each sum.
  double* sums;  ///< [member]

  static constexpr int together = 16;
  [[nodiscard]] Index teams() const { return mixtures.members * mixtures.shape.size() / together; }
  [[nodiscard]] int width() const { return together * lanes; }
  [[nodiscard]] Index scratch_size() const { return width(); }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Index size = mixtures.shape.size();
    const Index first = Index{index} * together;
    const auto member = static_cast<int>(first / size);
    double* parts = partial.of(mixtures.shape, member, 0) + first % size;
    double* shares = team.scratch();
    if (!mixtures.statuses[member].running()) return;
    team.for_each(lanes, together, [&](int lane, int i) {
      double sum = 0;
      LOCKSTEP_OVERLAP
      for (int part = lane; part < partial.parts; part += lanes) sum += parts[part * size + i];
      for (int part = lane; part < partial.parts; part += lanes) parts[part * size + i] = 0;
      shares[lane * together + i] = sum;
    });
    team.for_each(together, [&](int i) {
      double sum = 0;
      for (int lane = 0; lane < lanes; ++lane) sum += shares[lane * together + i];
      sums[first + i] = sum;
    });
  }
};

/// What an update makes of the sums.
enum class Rule : std::int32_t {
  given,    ///< Nothing: the spare parameters are in place.
  centres,  ///< The means alone, as in k-means.
  likelihood,
  posterior,
};

/// A Normal-Wishart prior on each component, and one on the weights. With zeros, its update is EM's.
struct Prior {
  double mean_precision = 0;
  double degrees = 0;
  const double* means = nullptr;             ///< [member][column]
  const double* scatters = nullptr;          ///< [member][entry]
  const double* log_determinants = nullptr;  ///< Of the scatters.
  double concentration = 0;
  bool sticks = false;  ///< A Dirichlet process, and not a Dirichlet.
};

struct Estimator {
  Mixtures mixtures;
  const double* sums;
  Rule rule;
  bool tied;
  bool spherical;
  double ridge;
  Prior prior;

  /// One component's statistics.
  struct Moments {
    const Estimator& owner;
    int member;
    int k;
    const double* sums;
    const double* reference;
    double count;
    double reciprocal;

    /// A marked gap counts as a draw from the component as it stood.
    [[nodiscard]] LOCKSTEP_SHARED double sum(Feature f) const {
      const Lifting& shape = owner.mixtures.shape;
      if (!shape.marks_gaps) return sums[shape.at(k, f)];
      const Parameters old = owner.mixtures.parameters(member);
      const Index place = Index{k} * shape.dims + f.column;
      const double mean = old.means[place] - reference[f.column];
      return sums[shape.at(k, f)] + sums[shape.at(k, shape.gap(f.column))] *
                                        (f.slot == 0 ? mean : mean * mean + old.covariances[place]);
    }
    [[nodiscard]] LOCKSTEP_SHARED double shift(int j) const { return sum({0, j}) * reciprocal; }
    [[nodiscard]] LOCKSTEP_SHARED double from_prior(int j) const {
      return reference[j] - owner.prior.means[Index{member} * owner.mixtures.shape.dims + j] + shift(j);
    }
    /// The prior's share in the mean.
    [[nodiscard]] LOCKSTEP_SHARED double pull() const {
      return owner.prior.mean_precision / (owner.prior.mean_precision + count);
    }

    [[nodiscard]] LOCKSTEP_SHARED double mean(int j) const {
      return reference[j] + (owner.rule == Rule::posterior ? shift(j) - pull() * from_prior(j) : shift(j));
    }
    /// The covariance is scatter / degrees.
    [[nodiscard]] LOCKSTEP_SHARED double scatter(int i, int j) const {
      const Lifting& shape = owner.mixtures.shape;
      const double own =
          sum(shape.product(i, j)) + count * ((i == j ? owner.ridge : 0) - shift(i) * shift(j));
      if (owner.rule != Rule::posterior) return own;
      return own +
             owner.prior.scatters[Index{member} * shape.entries() + (shape.full ? i * shape.dims + j : j)] +
             count * pull() * (from_prior(i) * from_prior(j));
    }
    [[nodiscard]] LOCKSTEP_SHARED double degrees() const { return owner.prior.degrees + count; }
  };

  [[nodiscard]] LOCKSTEP_SHARED double count(int member, int k) const {
    return sums[member * mixtures.shape.size() + mixtures.shape.at_one(k)];
  }
  [[nodiscard]] LOCKSTEP_SHARED Moments moments(int member, int k) const {
    const double n = count(member, k);
    return {*this,
            member,
            k,
            sums + member * mixtures.shape.size(),
            mixtures.reference(member, k),
            n,
            n > 1e-250 ? 1 / n : 0};
  }
};

/// The one covariance of a tied mixture: all the scatters over all the degrees.
struct PoolCovariance {
  static constexpr int cost = 200;
  Estimator estimator;
  double* pooled;  ///< [member][entry]

  [[nodiscard]] LOCKSTEP_SHARED Index size() const {
    return Index{estimator.mixtures.members} * estimator.mixtures.shape.entries();
  }
  LOCKSTEP_SHARED void operator()(Index item) const {
    const Lifting& shape = estimator.mixtures.shape;
    const auto member = static_cast<int>(item / shape.entries());
    const auto entry = static_cast<int>(item % shape.entries());
    double scatter = 0;
    double degrees = 0;
    for (int k = 0; k < shape.components; ++k) {
      const Estimator::Moments moments = estimator.moments(member, k);
      scatter += moments.scatter(entry / shape.dims, entry % shape.dims);
      degrees += moments.degrees();
    }
    pooled[item] = scatter / degrees;
  }
};

}  // namespace lockstep::ops
