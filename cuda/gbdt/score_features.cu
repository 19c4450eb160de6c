// The search for each feature's best split; blockIdx.y is the tree. One feature at one side of a task goes to
// a warp where there are enough to fill the GPU, and otherwise to a block, which finishes it sooner.
#include "cuda/gbdt/search_group.cuh"
#include "cuda/kernels.hpp"
#include "ops/gbdt/histograms.hpp"

namespace lockstep::ops::cuda {
namespace {

constexpr int block_warps = 8;
constexpr int threads = block_warps * warp_size;

/// A group's shared memory. A gap after every eight bins keeps lanes that read eight apart in different
/// banks.
struct Staged {
  Bin bins[byte_bins + byte_bins / 8];
  std::uint32_t counts[byte_bins + byte_bins / 8];

  __device__ Sums load(int bin) {
    return {bins[bin + bin / 8].gradient, bins[bin + bin / 8].hessian, counts[bin + bin / 8]};
  }
  __device__ void store(int bin, const Sums& sums) { Histogram{bins, counts}.store(bin + bin / 8, sums); }
};

struct Search {
  const ScoreFeatures& op;
  Sums total;
  SplitScorer scorer;
  Feature feature;
  bool omits_zeros;
  SideHistogram histogram;
  Staged& staged;
  Candidate* out;
};

/// Derives the bins with coalesced loads, passing each to take(bin, sums). Returns what the zero bin lacks.
template <class Group, int InFlight, class Take>
__device__ Sums derive_bins(const Search& search, const Take& take) {
  const int bins = search.feature.bins;
  Sums listed;
  for (int first = Group::rank(); first < bins; first += InFlight * Group::size) {
    Sums sums[InFlight];
    for (int k = 0; k < InFlight; ++k)
      sums[k] = search.histogram.compute(min(first + k * Group::size, bins - 1));
#pragma unroll
    for (int k = 0; k < InFlight; ++k) {
      if (first + k * Group::size >= bins) break;
      search.histogram.keep(first + k * Group::size, sums[k]);
      take(first + k * Group::size, sums[k]);
      listed = listed + sums[k];
    }
  }
  Group::sync();
  return search.omits_zeros ? search.op.omitted(search.total, Group::sum(listed)) : Sums{};
}

// Each thread scores consecutive bins, so the running sums need only one scan across the group.
template <class Group>
__device__ void score_numbers(const Search& search) {
  Staged& staged = search.staged;
  const Sums omitted = derive_bins<Group, lesser(4, byte_bins / Group::size)>(
      search, [&](int bin, const Sums& sums) { staged.store(bin, sums); });
  if (search.omits_zeros) {
    if (Group::rank() == 0)
      staged.store(search.feature.zero_bin, staged.load(search.feature.zero_bin) + omitted);
    Group::sync();
  }
  const Sums missing = staged.load(missing_bin);
  const int share = Group::size == byte_bins ? 1 : (search.feature.bins + Group::size - 1) / Group::size;
  const int begin = max(Group::rank() * share, 1);
  const int end = min((Group::rank() + 1) * share, search.feature.bins);
  Sums own;
  for (int bin = begin; bin < end; ++bin) own = own + staged.load(bin);

  Sums left = Group::sum_before(own);
  Threshold best{0, 2 * byte_bins + Group::rank()};
  Sums best_left;
  const auto consider = [&](const Sums& sums, int order) {
    const double score = search.scorer.score(sums, search.scorer.rules().l2);
    if (score > best.score) {
      best = {score, order};
      best_left = sums;
    }
  };
#pragma unroll 1
  for (int bin = begin; bin < end; ++bin) {
    left = left + staged.load(bin);
    consider(left, 2 * bin);
    if (!missing.empty()) consider(left + missing, 2 * bin + 1);
  }
  if (best.order == Group::best(best).order)
    *search.out = search.scorer.candidate(best, best_left, !missing.empty());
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
template <class Group>
__device__ void score_categories(const Search& search, std::uint32_t* proposal) {
  static_assert(most_left_categories == warp_size);
  const int bins = search.feature.bins;
  const SplitRules& rules = search.scorer.rules();
  const Sums omitted = derive_bins<Group, 4>(search, [](int, const Sums&) {});
  const auto sums_of = [&](std::uint32_t bin) {
    return search.histogram.reload(bin) + (bin == search.feature.zero_bin ? omitted : Sums{});
  };
  if (bins - 1 <= few_levels) {
    if (Group::rank() == 0) *search.out = best_single_category(search.scorer, bins, sums_of, proposal);
    return;
  }

  std::uint64_t lowest = no_key;
  std::uint64_t highest = no_key;  // inverted
  int ordered = 0;
  Sums next = sums_of(min(Group::rank(), bins - 1));
  for (int bin = Group::rank(); bin - lane_index() < bins; bin += Group::size) {
    const Sums sums = next;
    next = sums_of(min(bin + Group::size, bins - 1));
    const bool counts = bin < bins && is_ordered(rules, sums);
    const std::uint64_t key = category_key(rules, sums, bin);
    ordered += counts;
    keep_smallest(lowest, counts ? key : no_key);
    keep_smallest(highest, counts ? ~key : no_key);
  }
  const int tried = categories_to_try(Group::sum(ordered));
  if constexpr (Group::size > warp_size) {
    __shared__ std::uint64_t ends[2][Group::size];
    ends[0][Group::rank()] = lowest;
    ends[1][Group::rank()] = highest;
    __syncthreads();
    if (Group::warp() != 0) return;
    for (int i = warp_size + lane_index(); i < Group::size; i += warp_size) {
      keep_smallest(lowest, ends[0][i]);
      keep_smallest(highest, ends[1][i]);
    }
  }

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
  if (lane_index() == end) *search.out = own;
  proposal[lane_index()] = bin_of_key(end == 0 ? lowest : ~highest);
}

template <int Warps>
constexpr int resident_blocks = Warps == 1 ? 3 : 4;

template <int Warps, bool Categories>
__global__ void __launch_bounds__(threads, Categories ? 2 : resident_blocks<Warps>)
    score_kernel(const __grid_constant__ ScoreFeatures op) {
  using Group = SearchGroup<Warps>;
  constexpr int groups = block_warps / Warps;
  __shared__ Staged staged[groups];
  await_previous_kernel();
  const Growth& growth = op.growth;
  const int tree = blockIdx.y;
  const unsigned group = threadIdx.x / Group::size;
  const unsigned task_items = 2 * growth.data.feature_count;
  const unsigned items = growth.task_counts[tree] * task_items;
  for (unsigned item = blockIdx.x * groups + group; item < items; item += gridDim.x * groups) {
    const int index = tree * growth.task_capacity + item / task_items;
    const int side = item % 2;
    const int f = item % task_items / 2;
    const Task& task = growth.tasks[index];
    const Feature feature = growth.data.features[f];
    if (!task.open[side]) continue;
    Candidate* out = growth.side_candidates(index, side) + f;
    if (!growth.states[tree].samples(feature)) {
      if (Group::rank() == 0) *out = {};
      continue;
    }
    const Sums total = growth.side_sums(tree, task, side);
    const Search search{op,
                        total,
                        {growth.states[tree].rules, total},
                        feature,
                        growth.data.omits_zeros(f),
                        {growth, tree, task, side, feature},
                        staged[group],
                        out};
    if (Categories && feature.categorical()) {
      score_categories<Group>(search, growth.proposal(index, side, feature));
    } else {
      score_numbers<Group>(search);
    }
    Group::sync();
  }
}

template <int Warps>
void launch_scores(CudaBackend& backend, const ScoreFeatures& op, Index tree_items) {
  const Growth& growth = op.growth;
  launch(backend, growth.categorical_features > 0 ? score_kernel<Warps, true> : score_kernel<Warps, false>,
         {blocks_for(backend, tree_items, block_warps / Warps, resident_blocks<Warps>, growth.trees), threads,
          growth.trees},
         op);
}

}  // namespace

void execute(CudaBackend& backend, const ScoreFeatures& op) {
  const BinnedRows& data = op.growth.data;
  const Index tree_items = Index{2} * op.growth.task_capacity * data.feature_count;
  // A level usually has under half of the most tasks. Features with many bins give a block more to share.
  const Index few_items = 12 * backend.gpu().multiprocessors * divide_up(data.most_bins, 2 * byte_bins);
  (op.growth.trees * tree_items <= few_items ? launch_scores<block_warps> : launch_scores<1>)(backend, op,
                                                                                              tree_items);
}

}  // namespace lockstep::ops::cuda
