// The search for each feature's best split.
#include <numeric>

#include "cpu/kernels.hpp"
#include "ops/gbdt/histograms.hpp"

namespace lockstep::ops::cpu {
namespace {

constexpr Index job_bins = 1024;

/// One feature at one side of a task.
struct Search {
  const ScoreFeatures& op;
  const SplitScorer& scorer;
  const Sums& total;
  const Feature& feature;
  bool omits_zeros;
  SideHistogram histogram;
};

/// The running sums at the bins that hold anything. An empty bin would only tie with the one before, and
/// lose.
struct Prefixes {
  int count = 0;
  std::array<std::uint8_t, byte_bins> bins;
  std::array<std::int64_t, byte_bins> gradients;
  std::array<std::int64_t, byte_bins> hessians;
  std::array<std::int32_t, byte_bins> rows;

  [[nodiscard]] Sums at(int i) const { return {gradients[i], hessians[i], rows[i]}; }
};

/// Equals static_cast<double>, which before AVX-512 has no vector form: both halves are exact, and the sum
/// rounds once.
inline double to_double(std::int64_t value) {
#if defined(__AVX512DQ__)
  return static_cast<double>(value);
#else
  const std::uint64_t biased = static_cast<std::uint64_t>(value) ^ std::uint64_t{1} << 63;
  const auto high = std::bit_cast<double>(biased >> 32 | std::bit_cast<std::uint64_t>(0x1p84));
  const auto low = std::bit_cast<double>((biased & 0xFFFFFFFF) | std::bit_cast<std::uint64_t>(0x1p52));
  return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
#endif
}

/// Its order counts the prefixes, not the bins.
Threshold best_prefix(const SplitScorer scorer, const Prefixes& prefixes, const Sums also_left,
                      bool missing_left) {
  // Scores are not negative, so their bits sort as they do, and an integer maximum vectorises.
  std::array<std::int64_t, byte_bins> scores;
  std::int64_t best = 0;
  for (int i = 0; i < prefixes.count; ++i) {
    scores[i] = std::bit_cast<std::int64_t>(
        scorer.score(to_double(prefixes.gradients[i] + also_left.gradient),
                     to_double(prefixes.hessians[i] + also_left.hessian),
                     prefixes.rows[i] + static_cast<std::int32_t>(also_left.rows), scorer.rules().l2));
    best = std::max(best, scores[i]);
  }
  const auto first =
      static_cast<int>(std::find(scores.begin(), scores.begin() + prefixes.count, best) - scores.begin());
  return {std::bit_cast<double>(best), 2 * first + (missing_left ? 1 : 0)};
}

template <class SumsOf>
Candidate best_threshold(const Search& search, const SumsOf& sums_of) {
  const Sums missing = sums_of(missing_bin);
  Prefixes prefixes;
  Sums left;
  int count = 0;
  for (int bin = 1, bins = search.feature.bins; bin < bins; ++bin) {
    const Sums sums = sums_of(bin);
    left = left + sums;
    prefixes.bins[count] = static_cast<std::uint8_t>(bin);
    prefixes.gradients[count] = left.gradient;
    prefixes.hessians[count] = left.hessian;
    prefixes.rows[count] = static_cast<std::int32_t>(left.rows);
    count += static_cast<int>(bin == 1) | static_cast<int>(!sums.empty());
  }
  prefixes.count = count;
  Threshold best = best_prefix(search.scorer, prefixes, {}, false);
  if (!missing.empty()) {
    const Threshold other = best_prefix(search.scorer, prefixes, missing, true);
    if (other.beats(best)) best = other;
  }
  left = prefixes.at(best.bin()) + (best.missing_left() ? missing : Sums{});
  best.order = 2 * prefixes.bins[best.bin()] + (best.missing_left() ? 1 : 0);
  return search.scorer.candidate(best, left, !missing.empty());
}

Candidate score_numbers(const Search& search) {
  const SideHistogram histogram = search.histogram;
  if (!search.omits_zeros) return best_threshold(search, [&](int bin) { return histogram.derive(bin); });
  Sums listed;
  for (int bin = 0; bin < search.feature.bins; ++bin) listed = listed + histogram.derive(bin);
  const Sums omitted = search.op.omitted(search.total, listed);
  return best_threshold(search, [&](std::uint32_t bin) {
    return histogram.compute(static_cast<int>(bin)) + (bin == search.feature.zero_bin ? omitted : Sums{});
  });
}

Candidate score_categories(const Search& search, std::span<std::uint64_t> keys, std::uint32_t* proposal) {
  const int bins = search.feature.bins;
  const SplitRules& rules = search.scorer.rules();
  Sums listed;
  for (int bin = 0; bin < bins; ++bin) listed = listed + search.histogram.derive(bin);
  const Sums omitted = search.op.omitted(search.total, listed);
  const auto sums_of = [&](std::uint32_t bin) {
    return search.histogram.reload(static_cast<int>(bin)) +
           (bin == search.feature.zero_bin ? omitted : Sums{});
  };
  if (bins - 1 <= few_levels) return best_single_category(search.scorer, bins, sums_of, proposal);

  int ordered = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const Sums sums = sums_of(bin);
    if (is_ordered(rules, sums)) keys[ordered++] = category_key(rules, sums, bin);
  }
  const int tried = categories_to_try(ordered);
  Candidate best;
  const auto try_end = [&](auto comes_first) {
    std::nth_element(keys.begin(), keys.begin() + tried, keys.begin() + ordered, comes_first);
    std::sort(keys.begin(), keys.begin() + tried, comes_first);
    std::array<Sums, most_left_categories> run;
    for (int i = 0; i < tried; ++i) run[i] = sums_of(bin_of_key(keys[i]));
    const Candidate candidate = best_category_run(search.scorer, run.data(), tried);
    if (candidate.gain <= best.gain) return;
    best = candidate;
    std::transform(keys.begin(), keys.begin() + best.bin, proposal,
                   [](std::uint64_t key) { return bin_of_key(key); });
  };
  try_end(std::less{});
  try_end(std::greater{});
  return best;
}

}  // namespace

void execute(CpuBackend& backend, const ScoreFeatures& op) {
  const Growth& growth = op.growth;
  const BinnedRows& data = growth.data;
  if (data.feature_count == 0) return;
  std::vector<int> tasks;
  for (int index = 0; index < growth.all_tasks(); ++index) {
    if (!growth.tasks[index].idle()) tasks.push_back(index);
  }
  const Index job_features = divide_up(job_bins * data.feature_count, data.bins);
  const Index task_jobs = divide_up(data.feature_count, job_features);

  backend.threads().run(std::ssize(tasks) * task_jobs, [&](Index job, int thread) {
    const int index = tasks[job / task_jobs];
    const Task& task = growth.tasks[index];
    const int tree = index / growth.task_capacity;
    const Index first = job % task_jobs * job_features;
    for (int side = 0; side < 2; ++side) {
      if (!task.open[side]) continue;
      const Sums& total = growth.side_sums(tree, task, side);
      const SplitScorer scorer(growth.states[tree].rules, total);
      for (auto f = static_cast<int>(first); f < std::min<Index>(first + job_features, data.feature_count);
           ++f) {
        const Feature& feature = data.features[f];
        const Search search{
            op, scorer, total, feature, data.omits_zeros(f), {growth, tree, task, side, feature}};
        growth.side_candidates(index, side)[f] =
            !growth.states[tree].samples(feature) ? Candidate{}
            : feature.categorical()
                ? score_categories(search, backend.scratch<std::uint64_t>(thread, feature.bins),
                                   growth.proposal(index, side, feature))
                : score_numbers(search);
      }
    }
  });
}

}  // namespace lockstep::ops::cpu
