#pragma once

#include "ops/gmm/components.hpp"

namespace lockstep::ops {

/// A team for each mixture scores the pass, and then stops, has the pass repeated, or makes the spare
/// parameters current.
struct FinishIteration {
  static constexpr int cost = 100;
  Estimator estimator;
  PartialSums partial;
  ComponentNotes* all_notes;
  int max_iterations;  ///< -1 for an opening step alone.
  double tolerance;
  bool breaks_ties;       ///< Favours earlier components by more than any rounding, for a hard pass.
  bool has_centred_pass;  ///< Without one, a centred member waits.

  [[nodiscard]] Index teams() const { return estimator.mixtures.members; }
  [[nodiscard]] int width() const {
    return clamped(greater(estimator.mixtures.shape.components, partial.totalled_parts), 1, 256);
  }

  template <class Team>
  LOCKSTEP_SHARED void operator()(Team& team, int member) const {
    const Mixtures& mixtures = estimator.mixtures;
    const int components = mixtures.shape.components;
    Status& status = mixtures.statuses[member];
    const Tier tier = status.tier;
    const bool given = estimator.rule == Rule::given;
    if (!status.running() || (tier == Tier::centred && !has_centred_pass && !given)) return;
    ComponentNotes* notes = all_notes + Index{member} * components;
    auto needed = static_cast<Tier>(
        team.max(components, [&](int k) { return static_cast<std::uint64_t>(notes[k].tier); }));

    if (!given) {
      const double weight =
          team.sum(partial.totalled_parts, [&](int p) { return partial.totals_of(member, p).weight; });
      const double score =
          (team.sum(partial.totalled_parts, [&](int p) { return partial.totals_of(member, p).score; }) -
           status.penalty) /
          weight;
      const bool repeats = tier == Tier::centred && status.repeats < most_repeats &&
                           team.count(components, [&](int k) { return notes[k].moved_far; }) > 0;
      if (!std::isfinite(score)) needed = tier == Tier::lifted_float ? Tier::lifted_double : Tier::centred;
      const int iteration = status.iteration;
      const Stage stage = stage_after(status, score);
      team.for_each(partial.totalled_parts, [&](int p) {
        partial.totals_of(member, p) = {};
        if (p > 0) return;
        status.stage = stage;
        status.weight = weight;
        status.repeats = repeats ? status.repeats + 1 : 0;
        // One tier at a time, since imprecise sums may overstate the need.
        if (needed > tier) status.tier = static_cast<Tier>(static_cast<int>(tier) + 1);
        if (iteration < 0) return;
        status.scores[iteration % Status::remembered] = score;
        status.scored = iteration + (stage != Stage::running || !(repeats || needed > tier) ? 1 : 0);
      });
      if (stage != Stage::running) return;
      if (tier == Tier::centred) {
        const double* means = mixtures.parameters(member, true).means;
        team.for_each(components * mixtures.shape.dims,
                      [&](int i) { mixtures.reference(member, 0)[i] = means[i]; });
      }
      if (repeats || needed > tier) return;
    }

    const double penalty = weigh(team, member, notes);
    const Densities densities = mixtures.densities(member, true);
    team.for_each(components, [&](int k) {
      densities.constants[k] = notes[k].normaliser + notes[k].log_weight - (breaks_ties ? 1e-9 * k : 0);
      densities.coefficients[mixtures.shape.at_one(k)] = densities.constants[k] - notes[k].at_centre;
      if (k > 0) return;
      status.copy ^= 1;
      status.penalty = penalty;
      // Centred sums have moved their references, so that tier is for good.
      status.tier = tier == Tier::centred ? tier : greater(status.least_tier, needed);
      if (!given && ++status.iteration > max_iterations) status.stage = Stage::finished;
    });
  }

 private:
  /// Each gains 16 digits.
  static constexpr int most_repeats = 10;

  [[nodiscard]] LOCKSTEP_SHARED Stage stage_after(const Status& status, double score) const {
    if (!std::isfinite(score)) return status.tier == Tier::centred ? Stage::failed : Stage::running;
    const int iteration = status.iteration;
    if (iteration > 0 && std::abs(score - status.scores[(iteration - 1) % Status::remembered]) < tolerance)
      return Stage::converged;
    return iteration >= 0 && iteration == max_iterations ? Stage::finished : Stage::running;
  }

  /// Notes each weight's (expected) logarithm. Returns the whole divergence from the prior.
  template <class Team>
  LOCKSTEP_SHARED double weigh(Team& team, int member, ComponentNotes* notes) const {
    const int components = estimator.mixtures.shape.components;
    const Parameters next = estimator.mixtures.parameters(member, true);
    if (estimator.rule != Rule::posterior) {
      team.for_each(components, [&](int k) {
        notes[k].log_weight = next.weights[k] > 0 ? std::log(next.weights[k]) : -infinity;
      });
      return 0;
    }
    const double alpha = estimator.prior.concentration;
    double divergence = 0;
    if (estimator.prior.sticks) {
      break_sticks(team, next, notes);
    } else {
      const double total = components * alpha + team.sum(components, [&](int k) { return next.counts[k]; });
      divergence = log_gamma(total) - log_gamma(components * alpha);
      team.for_each(components, [&](int k) {
        next.weights[k] = (alpha + next.counts[k]) / total;
        notes[k].log_weight = digamma(alpha + next.counts[k]) - digamma(total);
        notes[k].divergence +=
            log_gamma(alpha) - log_gamma(alpha + next.counts[k]) + next.counts[k] * notes[k].log_weight;
      });
    }
    return divergence + team.sum(components, [&](int k) { return notes[k].divergence; });
  }

  /// Stick k is Beta(1 + its count, alpha + the later counts). The host scales the weights to sum to 1.
  template <class Team>
  LOCKSTEP_SHARED void break_sticks(Team& team, const Parameters& next, ComponentNotes* notes) const {
    const int components = estimator.mixtures.shape.components;
    const double alpha = estimator.prior.concentration;
    team.once([&] {
      double later = 0;
      for (int k = components - 1; k >= 0; later += next.counts[k--]) notes[k].log_rest = later;
    });
    team.for_each(components, [&](int k) {
      ComponentNotes& note = notes[k];
      const double later = note.log_rest;
      const double a = 1 + next.counts[k];
      const double b = alpha + later;
      note.log_weight = digamma(a) - digamma(a + b);
      note.log_rest = digamma(b) - digamma(a + b);
      note.divergence += log_gamma(a + b) - log_gamma(a) - log_gamma(b) - std::log(alpha) +
                         next.counts[k] * note.log_weight + later * note.log_rest;
      next.weights[k] = a / (a + b);
    });
    team.once([&] {
      double log_left = 0;
      double left = 1;
      for (int k = 0; k < components; ++k) {
        const double share = next.weights[k];
        next.weights[k] = share * left;
        notes[k].log_weight += log_left;
        left *= 1 - share;
        log_left += notes[k].log_rest;
      }
    });
  }
};

}  // namespace lockstep::ops
