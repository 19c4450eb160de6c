#include "svm/kernel/solver.hpp"

#include <algorithm>
#include <numeric>

#include "svm/kernel/batch.hpp"

namespace lockstep::svm {
namespace {

constexpr Index variable_bytes = 77;  // of the arrays in ops::Dual and ops::KernelCache
constexpr int least_working_set = 16;
constexpr Index least_step_limit = 10'000'000;
constexpr Index steps_per_variable = 100;
constexpr Index most_batch_bytes = Index{1} << 30;

/// A step takes a CPU as long as the set is, and a set's kernel the square of that, so its sets are a few
/// hundredths of the problem. A GPU minds neither until it has enough problems to fill it.
int working_set_for(const Runtime& runtime, int variables, Index problems) {
  const auto whole = static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::min(variables, 1 << 20))));
  const int wanted = !runtime.traits().is_gpu ? std::clamp(whole / 32, 128, 512)
                     : problems >= 64         ? std::clamp(whole / 4, 256, ops::largest_working_set)
                                              : ops::largest_working_set;
  return std::clamp(whole, least_working_set, wanted);
}

/// How the memory for kernel values is shared out.
struct Plan {
  Plan(const Runtime& runtime, const Options& options, Index pairs, int longest, Index value_bytes)
      : copies(options.probabilities ? 1 + ops::calibration_folds : 1),
        capacity(working_set_for(runtime, longest, pairs * copies)) {
    const BackendTraits& traits = runtime.traits();
    const Index budget = cache_bytes(runtime, options);
    const auto block_bytes = [&] { return copies * capacity * capacity * value_bytes; };
    while (capacity > least_working_set && block_bytes() > budget) capacity /= 2;
    // A CPU takes only enough pairs to keep its threads busy, and they stay in its caches.
    const Index most = std::min<Index>(pairs, traits.is_gpu ? pairs : 4 * traits.threads - 3);
    const Index pair_bytes = block_bytes() + copies * longest * variable_bytes;
    together = std::clamp<Index>(std::min(budget / 2, most_batch_bytes) / pair_bytes, 1, most);
    const Index spare = (budget / together - block_bytes()) / copies / value_bytes;
    room = traits.is_gpu ? 0 : std::clamp<Index>(spare, 0, Index{longest} * longest);
  }

  Index copies;    ///< Problems for each pair: the whole, and any folds.
  int capacity;    ///< Of a working set.
  Index together;  ///< Pairs in a batch.
  Index room;      ///< Values that each problem may keep.
};

std::vector<SolvedPair> list_pairs(const std::vector<std::int32_t>& sizes) {
  std::vector<std::int32_t> firsts(sizes.size());
  std::exclusive_scan(sizes.begin(), sizes.end(), firsts.begin(), 0);
  std::vector<SolvedPair> pairs;
  for (int p = 0; p < std::ssize(sizes); ++p) {
    for (int q = p + 1; q < std::ssize(sizes); ++q) {
      ops::Problem problem{.size = sizes[p] + sizes[q],
                           .lower_size = sizes[p],
                           .lower_point = firsts[p],
                           .upper_point = firsts[q]};
      problem.active = problem.size;
      pairs.push_back({p, q, problem, {}});
    }
  }
  return pairs;
}

}  // namespace

template <class T>
Solution solve(Runtime& runtime, const ops::KernelPoints<T>& points, const SolverInput& input) {
  Solution solution{.pairs = list_pairs(input.groups.sizes)};
  int longest = 0;
  for (const SolvedPair& pair : solution.pairs) longest = std::max(longest, pair.problem.size);
  const Plan plan(runtime, input.options, std::ssize(solution.pairs), longest, sizeof(T));
  const Array<T> kept = runtime.allocate<T>(plan.together * plan.copies * plan.room);
  const Index most_steps = input.options.max_iterations > 0
                               ? input.options.max_iterations
                               : std::max(least_step_limit, steps_per_variable * longest);

  SolvedPair* const end = solution.pairs.data() + solution.pairs.size();
  for (SolvedPair* next = solution.pairs.data(); next != end;) {
    std::vector<ops::Problem> problems;
    for (const SolvedPair& pair : std::span(next, std::min(plan.together, end - next))) {
      for (int fold = -1; fold < plan.copies - 1; ++fold) problems.emplace_back(pair.problem).held_out = fold;
    }
    Batch<T> batch(runtime, points, input, std::move(problems), plan.capacity, {kept.data(), plan.room});
    batch.solve(most_steps, solution);
    next = batch.report(next, solution);
  }
  return solution;
}

template Solution solve(Runtime&, const ops::KernelPoints<float>&, const SolverInput&);
template Solution solve(Runtime&, const ops::KernelPoints<double>&, const SolverInput&);

}  // namespace lockstep::svm
