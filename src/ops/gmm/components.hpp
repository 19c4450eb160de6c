#pragma once

#include "ops/gmm/estimates.hpp"
#include "ops/math.hpp"
#include "ops/symmetric_inverse.hpp"

namespace lockstep::ops {

/// What a component's update leaves for the mixture's.
struct ComponentNotes {
  double normaliser;  ///< The log-density at the mean, without the weight.
  double at_centre;   ///< How much lower it is at the centre.
  double divergence;  ///< From the prior.
  double log_weight;
  double log_rest;  ///< Of what a stick leaves to the later ones.
  Tier tier;        ///< That it needs.
  bool moved_far;   ///< From its reference, so that even centred sums cancel.
};

/// A team for each component makes its spare parameters, and the densities that follow from them.
struct UpdateComponents {
  static constexpr int cost = 100;
  Estimator estimator;
  const double* floors;  ///< [member][column]
  const double* pooled;
  double distance_limit;  ///< The most squared deviations from the centre at which lifted doubles serve.
  ComponentNotes* notes;
  double* spills;      ///< For each team, where it has no scratch.
  int last_iteration;  ///< Which is only scored. Negative for none.

  [[nodiscard]] LOCKSTEP_SHARED Index teams() const {
    return Index{estimator.mixtures.members} * shape().components;
  }
  [[nodiscard]] int width() const { return shape().entries(); }
  [[nodiscard]] LOCKSTEP_SHARED Index scratch_size() const {
    return shape().full ? SymmetricInverse::memory_size(shape().dims) : 0;
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int index) const {
    const Mixtures& mixtures = estimator.mixtures;
    const int member = index / shape().components;
    const int k = index % shape().components;
    const Status& status = mixtures.statuses[member];
    if (!status.running() || (last_iteration >= 0 && status.iteration == last_iteration)) return;
    const Component own{member, k, shape(), mixtures.parameters(member, true),
                        mixtures.densities(member, true)};
    const double rows = estimator.rule == Rule::given
                            ? 0
                            : team.sum(shape().components, [&](int c) { return estimator.count(member, c); });
    if (estimator.rule != Rule::given) estimate(team, own, rows);

    double log_determinant =
        invert(team, own, team.has_scratch() ? team.scratch() : spills + index * scratch_size());
    if (shape().full && estimator.rule != Rule::given && own.parameters.collapsed[k] != 0)
      log_determinant = keep_better(team, own, rows, log_determinant);
    ComponentNotes note{};
    note.normaliser = -0.5 * (log_determinant + shape().dims * log_two_pi);
    const double at_centre = lift(team, own);
    // Presences bring their own shares of the constant.
    note.at_centre = shape().marks_gaps ? note.normaliser : at_centre;
    if (estimator.rule == Rule::posterior) add_prior(team, own, log_determinant, rows, note);
    if (own.parameters.weights[k] > 0) judge(team, own, note);
    team.once([&] {
      notes[index] = note;
      own.parameters.log_determinants[k] = log_determinant;
    });
  }

 private:
  /// A smaller share of the rows is lost in rounding.
  static constexpr double least_share = 1e-14;
  /// Keeps a log-density in float within about 5e-5.
  static constexpr double float_limit = 300;

  struct Component {
    int member;
    int k;
    const Lifting& shape;
    Parameters parameters;
    Densities densities;

    [[nodiscard]] LOCKSTEP_SHARED double* mean() const { return parameters.means + Index{k} * shape.dims; }
    [[nodiscard]] LOCKSTEP_SHARED double* covariance() const {
      return parameters.covariances + Index{k} * shape.entries();
    }
    [[nodiscard]] LOCKSTEP_SHARED double& precision(int entry) const {
      return densities.precisions[Densities::at(k, entry, Densities::precision_entries(shape))];
    }
    /// Row j of the precision times the vector v(i).
    template <class Vector>
    [[nodiscard]] LOCKSTEP_SHARED double precision_times(int j, const Vector& v) const {
      if (!shape.full) return precision(j) * v(j);
      double sum = 0;
      LOCKSTEP_OVERLAP
      for (int i = 0; i < shape.dims; ++i) sum += precision(i * shape.dims + j) * v(i);
      return sum;
    }
  };

  [[nodiscard]] LOCKSTEP_SHARED const Lifting& shape() const { return estimator.mixtures.shape; }

  /// With no rows for a column, a component stays as it was there, unless a prior gives it a place.
  [[nodiscard]] LOCKSTEP_SHARED bool is_empty(double count, double rows) const {
    return estimator.rule != Rule::posterior && count <= least_share * rows;
  }

  /// Entry e of the covariance that the sums ask for, unless that is spherical.
  [[nodiscard]] LOCKSTEP_SHARED double wanted(const Component& own, double rows, int e) const {
    if (estimator.tied) return pooled[Index{own.member} * shape().entries() + e];
    const Estimator::Moments moments = estimator.moments(own.member, own.k);
    const int i = shape().full ? e / shape().dims : e;
    const int j = shape().full ? e - i * shape().dims : e;
    if (!is_empty(moments.count(j), rows)) return moments.scatter(i, j) / moments.degrees(j);
    return estimator.mixtures.parameters(own.member).covariances[Index{own.k} * shape().entries() + e];
  }

  template <class Team>
  LOCKSTEP_SHARED void estimate(Team& team, const Component& own, double rows) const {
    const int dims = shape().dims;
    const Estimator::Moments moments = estimator.moments(own.member, own.k);
    const Parameters old = estimator.mixtures.parameters(own.member);
    const double count = estimator.count(own.member, own.k);
    const bool is_round = estimator.spherical && !is_empty(count, rows);
    const double variance = !is_round ? 0 : team.sum(dims, [&](int j) {
      return moments.scatter(j, j);
    }) / team.sum(dims, [&](int j) { return moments.degrees(j); });
    team.for_each(shape().entries(), [&](int e) {
      own.covariance()[e] = is_round ? variance : wanted(own, rows, e);
      if (e < dims)
        own.mean()[e] =
            is_empty(moments.count(e), rows) ? old.means[Index{own.k} * dims + e] : moments.mean(e);
      if (e > 0) return;
      own.parameters.counts[own.k] = count;
      // A prior's weights come with the mixture's update, and are never 0.
      own.parameters.weights[own.k] = estimator.rule == Rule::posterior ? 1
                                      : is_empty(count, rows)           ? 0
                                                                        : count / rows;
    });
  }

  /// A raised matrix is near the best that the floor allows, but not at it. So the old one stays if it has
  /// the smaller log det C + trace(inverse(C) wanted), which keeps the score from falling. Returns the
  /// log-determinant.
  template <class Team>
  LOCKSTEP_SHARED double keep_better(Team& team, const Component& own, double rows,
                                     double log_determinant) const {
    const Component old{own.member, own.k, shape(), estimator.mixtures.parameters(own.member),
                        estimator.mixtures.densities(own.member)};
    const double before = old.parameters.log_determinants[own.k];
    const double traces = team.sum(shape().entries(), [&](int e) {
      return (old.precision(e) - own.precision(e)) * wanted(own, rows, e);
    });
    // Before an opening step, the old ones need not be of the fit's type.
    if (!(before + traces < log_determinant) || estimator.mixtures.statuses[own.member].iteration < 0)
      return log_determinant;
    team.for_each(shape().entries(), [&](int e) {
      own.covariance()[e] = old.covariance()[e];
      own.precision(e) = old.precision(e);
    });
    return before;
  }

  /// Floors each variance given the columns before it. Returns the covariance's log-determinant.
  template <class Team>
  LOCKSTEP_SHARED double invert(Team& team, const Component& own, double* memory) const {
    const int dims = shape().dims;
    const double* floor = floors + Index{own.member} * dims;
    double* covariance = own.covariance();
    const bool floored =
        team.sum(dims, [&](int j) { return covariance[shape().diagonal(j)] < floor[j] ? 1.0 : 0.0; }) > 0;
    team.for_each(dims, [&](int j) {
      double& variance = covariance[shape().diagonal(j)];
      variance = greater(variance, floor[j]);
      if (j == 0) own.parameters.collapsed[own.k] = floored ? 1 : 0;
      if (shape().full) return;
      own.precision(j) = 1 / variance;
      own.precision(dims + j) = -std::log(variance);
    });
    if (!shape().full) return team.sum(dims, [&](int j) { return -own.precision(dims + j); });

    // Whatever the floor, a double must resolve the pivot. What an update held up passes again as it is.
    const double resolved = estimator.rule == Rule::given ? 1e-13 : 1e-11;
    const SymmetricInverse inverse(memory, dims);
    const double log_determinant = inverse.invert_raising(
        team, [&](int i, int j) { return covariance[i * dims + j]; },
        [&](int j) { return greater(floor[j], resolved * covariance[j * dims + j]); },
        [&](int j, double raise) {
          covariance[j * dims + j] += raise;
          own.parameters.collapsed[own.k] = 1;
        });
    team.for_each(dims, dims, [&](int i, int j) { own.precision(i * dims + j) = inverse.at(i, j); });
    return log_determinant;
  }

  /// -(z - m)' P (z - m) / 2 = -z' P z / 2 + z' P m - m' P m / 2, with m = mean - centre. Returns the last
  /// term.
  template <class Team>
  LOCKSTEP_SHARED double lift(Team& team, const Component& own) const {
    const int dims = shape().dims;
    const double* centre = estimator.mixtures.centre(own.member);
    const auto offset = [&](int j) { return own.mean()[j] - centre[j]; };
    const bool live = own.parameters.weights[own.k] > 0;
    double* coefficients = own.densities.coefficients;
    team.for_each(shape().features(), [&](int index) {
      const Feature f = shape().feature(index);
      const int j = f.column;
      if (f.slot == 0) own.densities.means[Densities::at(own.k, j, dims)] = own.mean()[j];
      if (f.slot == 0 && shape().marks_gaps) {
        coefficients[shape().coefficient_at(own.k, shape().presence(j))] =
            live ? 0.5 * (own.precision(dims + j) - own.precision(j) * offset(j) * offset(j) - log_two_pi)
                 : 0;
      }
      coefficients[shape().coefficient_at(own.k, f)] = !live         ? 0
                                                       : f.slot == 0 ? own.precision_times(j, offset)
                                                       : f.slot == 1
                                                           ? -0.5 * own.precision(shape().diagonal(j))
                                                           : -own.precision(shape().partner(f) * dims + j);
    });
    return 0.5 * team.sum(dims, [&](int j) {
      return offset(j) * coefficients[shape().coefficient_at(own.k, {0, j})];
    });
  }

  /// The expected log-density differs from that at the mean precision by a constant. Tied, diagonal and
  /// spherical posteriors are Wisharts with a restricted scale, so one formula serves all.
  template <class Team>
  LOCKSTEP_SHARED void add_prior(Team& team, const Component& own, double log_determinant, double rows,
                                 ComponentNotes& note) const {
    const Prior& prior = estimator.prior;
    const int dims = shape().dims;
    const double count = estimator.count(own.member, own.k);
    const double strength = prior.mean_precision + count;
    const double degrees = prior.degrees + (estimator.tied ? rows / shape().components : count);
    const double* scatter = prior.scatters + Index{own.member} * shape().entries();
    const auto offset = [&](int j) { return own.mean()[j] - prior.means[Index{own.member} * dims + j]; };

    const double digammas = team.sum(dims, [&](int j) { return digamma((degrees - j) / 2); });
    const double by_column = team.sum(dims, [&](int j) {
      const double trace =
          own.precision_times(j, [&](int i) { return scatter[shape().full ? i * dims + j : j]; });
      return log_gamma((prior.degrees - j) / 2) - log_gamma((degrees - j) / 2) +
             0.5 * (trace + prior.mean_precision * offset(j) * own.precision_times(j, offset));
    });
    const double ratio = prior.mean_precision / strength;
    note.normaliser += 0.5 * (digammas + dims * (std::log(2 / degrees) - 1 / strength));
    note.divergence = by_column + 0.5 * (dims * (ratio - 1 - std::log(ratio) - degrees) +
                                         (degrees - prior.degrees) * digammas +
                                         prior.degrees * (log_determinant + dims * std::log(degrees) -
                                                          prior.log_determinants[own.member]));
  }

  /// Rounding errors grow by the sum of P_jj (S_jj + m_j^2): the first from correlation, the second from
  /// distance.
  template <class Team>
  LOCKSTEP_SHARED void judge(Team& team, const Component& own, ComponentNotes& note) const {
    const int dims = shape().dims;
    const double* reference = estimator.mixtures.reference(own.member, own.k);
    const auto precision = [&](int j) { return own.precision(shape().diagonal(j)); };
    const double spread =
        team.sum(dims, [&](int j) { return precision(j) * own.covariance()[shape().diagonal(j)]; });
    const double distance = team.sum(dims, [&](int j) {
      return precision(j) * (own.mean()[j] - reference[j]) * (own.mean()[j] - reference[j]);
    });
    const bool in_range = team.sum(dims, precision) < 1e12;
    note.moved_far = !(distance <= 1e4 * spread);
    // Going back to floats takes a margin, so that passes are not repeated at every turn.
    const bool returns = estimator.mixtures.statuses[own.member].tier != Tier::lifted_float;
    note.tier = in_range && spread + distance <= (returns ? 0.8 : 1) * float_limit ? Tier::lifted_float
                : distance <= greater(distance_limit, 100 * spread)                ? Tier::lifted_double
                                                                                   : Tier::centred;
  }
};

}  // namespace lockstep::ops
