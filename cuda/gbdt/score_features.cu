// The search for each feature's best split. A warp takes one feature at one side of a task; blockIdx.y is the
// tree.
#include "cuda/kernels.hpp"
#include "cuda/launch.cuh"
#include "ops/gbdt/histograms.hpp"

namespace lockstep::cuda {
namespace {

using namespace ops;

constexpr int warps = 4;
constexpr int lane_bins = byte_bins / warp_size;

/// A warp's shared memory. A gap after every eight bins keeps lanes that read eight apart in different banks.
struct Staged {
  Bin bins[byte_bins + warp_size];
  std::uint32_t counts[byte_bins + warp_size];

  __device__ Sums load(int bin) { return Histogram{bins, counts}.load(bin + bin / lane_bins); }
  __device__ void store(int bin, const Sums& sums) {
    Histogram{bins, counts}.store(bin + bin / lane_bins, sums);
  }
};

struct Search {
  const ScoreFeatures& op;
  Sums total;
  SplitScorer scorer;
  Feature feature;
  SideHistogram histogram;
  Staged& staged;
};

/// Derives the bins with coalesced loads, passing each to take(bin, sums). Returns the sum of this lane's.
template <class Take>
__device__ Sums derive_bins(const Search& search, const Take& take) {
  constexpr int in_flight = 4;
  const int bins = search.feature.bins;
  Sums listed;
  for (int first = lane_index(); first < bins; first += in_flight * warp_size) {
    Sums sums[in_flight];
    for (int k = 0; k < in_flight; ++k)
      sums[k] = search.histogram.compute(min(first + k * warp_size, bins - 1));
#pragma unroll
    for (int k = 0; k < in_flight; ++k) {
      if (first + k * warp_size >= bins) break;
      search.histogram.keep(first + k * warp_size, sums[k]);
      take(first + k * warp_size, sums[k]);
      listed = listed + sums[k];
    }
  }
  __syncwarp();
  return listed;
}

// Each lane scores consecutive bins, so the running sums need only one scan across the warp.
__device__ void score_numbers(const Search& search, bool omits_zeros, Candidate* out) {
  Staged& staged = search.staged;
  const Sums listed = derive_bins(search, [&](int bin, const Sums& sums) { staged.store(bin, sums); });
  if (omits_zeros) {
    const Sums omitted = search.op.omitted(search.total, warp_sum(listed));
    if (lane_index() == 0)
      staged.store(search.feature.zero_bin, staged.load(search.feature.zero_bin) + omitted);
    __syncwarp();
  }
  const Sums missing = staged.load(missing_bin);
  const int share = (search.feature.bins + warp_size - 1) / warp_size;
  const int begin = max(lane_index() * share, 1);
  const int end = min((lane_index() + 1) * share, search.feature.bins);
  Sums own;
  for (int bin = begin; bin < end; ++bin) own = own + staged.load(bin);

  Sums left = warp_running_sum(own) - own;
  Threshold best{0, 2 * byte_bins + lane_index()};
  Sums best_left;
  const auto consider = [&](const Sums& sums, int order) {
    const double score = search.scorer.score(sums, search.scorer.rules().l2);
    if (score > best.score) {
      best = {score, order};
      best_left = sums;
    }
  };
#pragma unroll 2
  for (int bin = begin; bin < end; ++bin) {
    left = left + staged.load(bin);
    consider(left, 2 * bin);
    if (!missing.empty()) consider(left + missing, 2 * bin + 1);
  }
  const Threshold winner =
      warp_reduce(best, [](const Threshold& a, const Threshold& b) { return a.beats(b) ? a : b; });
  if (best.order == winner.order) *out = search.scorer.candidate(best, best_left, !missing.empty());
}

constexpr std::uint64_t no_key = ~std::uint64_t{0};

/// Lane i holds the i-th smallest key so far. Inserts those of the lanes' offers that belong.
__device__ void keep_smallest(std::uint64_t& held, std::uint64_t offer) {
  for (unsigned offers = __ballot_sync(whole_warp, offer < shuffle(held, warp_size - 1)); offers != 0;
       offers &= offers - 1) {
    const std::uint64_t key = shuffle(offer, __ffs(offers) - 1);
    const std::uint64_t before = shuffle(held, lane_index() - 1);
    if (key < held) held = lane_index() > 0 && key < before ? before : key;
  }
}

// Only the two ends of the order are ever tried, and each fits a warp, so the rest is never sorted.
__device__ void score_categories(const Search& search, bool omits_zeros, Candidate* out,
                                 std::uint32_t* proposal) {
  static_assert(most_left_categories == warp_size);
  const int bins = search.feature.bins;
  const SplitRules& rules = search.scorer.rules();
  const Sums listed = derive_bins(search, [](int, const Sums&) {});
  const Sums omitted = omits_zeros ? search.op.omitted(search.total, warp_sum(listed)) : Sums{};
  const auto sums_of = [&](std::uint32_t bin) {
    return search.histogram.reload(bin) + (bin == search.feature.zero_bin ? omitted : Sums{});
  };
  if (bins - 1 <= few_levels) {
    if (lane_index() == 0) *out = best_single_category(search.scorer, bins, sums_of, proposal);
    return;
  }

  std::uint64_t lowest = no_key;
  std::uint64_t highest = no_key;  // inverted
  int ordered = 0;
  Sums next = sums_of(min(lane_index(), bins - 1));
  for (int bin = lane_index(); bin - lane_index() < bins; bin += warp_size) {
    const Sums sums = next;
    next = sums_of(min(bin + warp_size, bins - 1));
    const bool counts = bin < bins && is_ordered(rules, sums);
    const std::uint64_t key = category_key(rules, sums, bin);
    ordered += __popc(__ballot_sync(whole_warp, counts));
    keep_smallest(lowest, counts ? key : no_key);
    keep_smallest(highest, counts ? ~key : no_key);
  }

  const int tried = categories_to_try(ordered);
  auto* runs = reinterpret_cast<Sums*>(search.staged.bins);
  if (lane_index() < tried) {
    runs[lane_index()] = sums_of(bin_of_key(lowest));
    runs[warp_size + lane_index()] = sums_of(bin_of_key(~highest));
  }
  __syncwarp();
  const Candidate own = lane_index() < 2
                            ? best_category_run(search.scorer, runs + lane_index() * warp_size, tried)
                            : Candidate{};
  const int end = shuffle(own.gain, 1) > shuffle(own.gain, 0) ? 1 : 0;
  if (lane_index() == end) *out = own;
  proposal[lane_index()] = bin_of_key(end == 0 ? lowest : ~highest);
}

template <bool Categories>
__global__ void __launch_bounds__(warps* warp_size, 5)
    score_kernel(const __grid_constant__ ScoreFeatures op) {
  __shared__ Staged staged[warps];
  await_previous_kernel();
  const Growth& growth = op.growth;
  const int tree = blockIdx.y;
  const unsigned task_items = 2 * growth.data.feature_count;
  const unsigned items = growth.task_counts[tree] * task_items;
  for (unsigned item = blockIdx.x * warps + warp_index(); item < items; item += gridDim.x * warps) {
    const int index = tree * growth.task_capacity + item / task_items;
    const int side = item % 2;
    const int f = item % task_items / 2;
    const Task& task = growth.tasks[index];
    const Feature feature = growth.data.features[f];
    if (!task.open[side]) continue;
    Candidate* out = growth.side_candidates(index, side) + f;
    if (!growth.states[tree].samples(feature)) {
      if (lane_index() == 0) *out = {};
      continue;
    }
    const Sums total = growth.side_sums(tree, task, side);
    const Search search{op,
                        total,
                        {growth.states[tree].rules, total},
                        feature,
                        {growth, tree, task, side, feature},
                        staged[warp_index()]};
    if (Categories && feature.categorical()) {
      score_categories(search, growth.data.omits_zeros(f), out, growth.proposal(index, side, feature));
    } else {
      score_numbers(search, growth.data.omits_zeros(f), out);
    }
    __syncwarp();
  }
}

}  // namespace

void execute(CudaBackend& backend, const ScoreFeatures& op) {
  const Growth& growth = op.growth;
  const Index items = Index{2} * growth.task_capacity * growth.data.feature_count;
  launch(backend, growth.categorical_features > 0 ? score_kernel<true> : score_kernel<false>,
         {blocks_for(backend, items, warps, TUNE(T_SCORE_BLOCKS, 5), growth.trees), warps * warp_size,
          growth.trees},
         op);
}

}  // namespace lockstep::cuda
