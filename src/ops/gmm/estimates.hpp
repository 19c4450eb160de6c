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
  given,  ///< Nothing: the spare parameters are in place.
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

    /// Of the rows that have a column. Uncorrelated columns are each estimated from those alone, which is
    /// where filling in the others would lead.
    [[nodiscard]] LOCKSTEP_SHARED double count(int j) const {
      const Lifting& shape = owner.mixtures.shape;
      return sums[shape.marks_gaps ? shape.at(k, shape.presence(j)) : shape.at_one(k)];
    }
    [[nodiscard]] LOCKSTEP_SHARED double shift(int j) const {
      return count(j) > 1e-250 ? sums[owner.mixtures.shape.at(k, {0, j})] / count(j) : 0;
    }
    [[nodiscard]] LOCKSTEP_SHARED double from_prior(int j) const {
      return reference[j] - owner.prior.means[Index{member} * owner.mixtures.shape.dims + j] + shift(j);
    }
    /// The prior's share in the mean.
    [[nodiscard]] LOCKSTEP_SHARED double pull(int j) const {
      return owner.prior.mean_precision / (owner.prior.mean_precision + count(j));
    }

    [[nodiscard]] LOCKSTEP_SHARED double mean(int j) const {
      return reference[j] + (owner.rule == Rule::posterior ? shift(j) - pull(j) * from_prior(j) : shift(j));
    }
    /// The covariance is scatter / degrees.
    [[nodiscard]] LOCKSTEP_SHARED double scatter(int i, int j) const {
      const Lifting& shape = owner.mixtures.shape;
      const double own = sums[shape.at(k, shape.product(i, j))] +
                         count(j) * ((i == j ? owner.ridge : 0) - shift(i) * shift(j));
      if (owner.rule != Rule::posterior) return own;
      return own +
             owner.prior.scatters[Index{member} * shape.entries() + (shape.full ? i * shape.dims + j : j)] +
             count(j) * pull(j) * (from_prior(i) * from_prior(j));
    }
    [[nodiscard]] LOCKSTEP_SHARED double degrees(int j) const { return owner.prior.degrees + count(j); }
  };

  [[nodiscard]] LOCKSTEP_SHARED double count(int member, int k) const {
    return sums[member * mixtures.shape.size() + mixtures.shape.at_one(k)];
  }
  [[nodiscard]] LOCKSTEP_SHARED Moments moments(int member, int k) const {
    return {*this, member, k, sums + member * mixtures.shape.size(), mixtures.reference(member, k)};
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
      degrees += moments.degrees(0);
    }
    pooled[item] = scatter / degrees;
  }
};

}  // namespace lockstep::ops
