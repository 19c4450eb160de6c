#include "gmm/merges.hpp"

#include <algorithm>

#include "gmm/algebra.hpp"

namespace lockstep::gmm {
namespace {

/// Single merges that may fail in a row.
constexpr int patience = 4;
/// Tolerances by which a bound may fall on the way to fewer components: about what an unfinished ascent
/// lacks.
constexpr double slack = 100;

/// With the moments of the two together.
Component merged(const Component& a, const Component& b) {
  Component sum{a.weight + b.weight, a.count + b.count, false, a.mean, a.covariance};
  const double share = b.weight / sum.weight;
  const std::size_t dims = a.mean.size();
  const bool full = a.covariance.size() > dims;
  const auto gap = [&](std::size_t j) { return b.mean[j] - a.mean[j]; };
  for (std::size_t j = 0; j < dims; ++j) sum.mean[j] += share * gap(j);
  for (std::size_t e = 0; e < a.covariance.size(); ++e)
    sum.covariance[e] += share * (b.covariance[e] - a.covariance[e]) +
                         share * (1 - share) * (gap(full ? e / dims : e) * gap(e % dims));
  return sum;
}

struct Pair {
  double separation;  ///< The gap between the means, over the sum of the two deviations along it.
  std::size_t a;
  std::size_t b;
};

/// Each component with its nearest few, nearest first.
std::vector<Pair> close_pairs(const Mixture& mixture) {
  std::vector<std::vector<double>> distances;
  for (const Component& own : mixture) distances.push_back(squared_distances(own, mixture));
  std::vector<Pair> pairs;
  for (std::size_t a = 0; a < mixture.size(); ++a) {
    std::vector<Pair> own;
    for (std::size_t b = 0; b < a; ++b)
      own.push_back({1 / (1 / std::sqrt(distances[a][b]) + 1 / std::sqrt(distances[b][a])), b, a});
    std::ranges::stable_sort(own, {}, &Pair::separation);
    pairs.insert(pairs.end(), own.begin(), own.begin() + std::min<Index>(patience, std::ssize(own)));
  }
  std::ranges::stable_sort(pairs, {}, &Pair::separation);
  return pairs;
}

/// One member's walk toward fewer components.
class Search {
 public:
  Search(const Outcome& first, double least_count) : least_count_(least_count) { adopt(first); }

  /// Heaviest first, which is the order that sticks favour. Empty once the search is over.
  [[nodiscard]] Mixture proposal() const {
    if (width_ > 0 && failures_ >= std::min<Index>(patience, std::ssize(pairs_))) return {};
    Mixture mixture;
    std::vector<bool> taken(live_.size());
    for (auto pair = pairs_.begin() + failures_; pair != pairs_.end() && std::ssize(mixture) < width_;
         ++pair) {
      if (taken[pair->a] || taken[pair->b]) continue;
      taken[pair->a] = taken[pair->b] = true;
      mixture.push_back(merged(live_[pair->a], live_[pair->b]));
    }
    for (std::size_t k = 0; k < live_.size(); ++k) {
      if (!taken[k]) mixture.push_back(live_[k]);
    }
    std::ranges::stable_sort(mixture, std::greater{}, &Component::weight);
    normalise_weights(mixture);
    return mixture;
  }

  /// The first trial only sorts, so that later ones are not credited with that. Success widens the next.
  void judge(const Outcome& trial, double least_score) {
    const bool progresses = width_ == 0 || std::ranges::count_if(trial.mixture, [&](const Component& own) {
                                             return own.count >= least_count_;
                                           }) < std::ssize(live_);
    const bool succeeds = progresses && trial.score >= least_score;
    if (succeeds) adopt(trial);
    failures_ = succeeds || width_ != 1 ? 0 : failures_ + 1;
    width_ = succeeds ? std::clamp<Index>(2 * width_, 1, std::max<Index>(std::ssize(live_) / 8, 1)) : 1;
  }

 private:
  void adopt(const Outcome& outcome) {
    live_.clear();
    std::ranges::copy_if(outcome.mixture, std::back_inserter(live_),
                         [&](const Component& own) { return own.count >= least_count_ && own.weight > 0; });
    pairs_ = close_pairs(live_);
  }

  double least_count_;
  Mixture live_;
  std::vector<Pair> pairs_;
  Index width_ = 0;  ///< Pairs to merge at once.
  Index failures_ = 0;
};

}  // namespace

void merge_components(Ascent& ascent, Rules rules, std::span<const double> least_counts, Watcher& watcher,
                      std::vector<Outcome>& best) {
  rules.opening = Opening::soft;
  std::vector<Search> searches;
  searches.reserve(best.size());
  for (const Outcome& outcome : best) searches.emplace_back(outcome, least_counts[searches.size()]);
  while (!watcher.cancelled()) {
    std::vector<Mixture> proposals(searches.size());
    std::ranges::transform(searches, proposals.begin(), &Search::proposal);
    if (std::ranges::all_of(proposals, &Mixture::empty)) return;

    std::vector<Outcome> trials = ascent.run(proposals, rules, &watcher);
    for (std::size_t member = 0; member < best.size(); ++member) {
      Outcome& trial = trials[member];
      Outcome& own = best[member];
      if (trial.mixture.empty()) continue;
      searches[member].judge(trial, own.score - slack * rules.tolerance);
      own.iterations += trial.iterations;
      if (trial.score <= own.score) continue;
      own.mixture = std::move(trial.mixture);
      own.score = own.history.emplace_back(trial.score);
      own.converged = trial.converged;
    }
  }
}

}  // namespace lockstep::gmm
