#pragma once

#include <algorithm>

#include "svm/kernel/solver.hpp"

namespace lockstep::svm {

/// Problems that go through their rounds together. None affects another's result.
template <class T>
class Batch {
 public:
  Batch(Runtime& runtime, const ops::KernelPoints<T>& points, const SolverInput& input,
        std::vector<ops::Problem> problems, int capacity, const ops::KernelCache<T>& cache)
      : runtime_(runtime),
        points_(points),
        input_(input),
        arena_(runtime),
        problems_(std::move(problems)),
        cache_(cache) {
    Index variables = 0;
    for (ops::Problem& problem : problems_) {
      problem.first = std::exchange(variables, variables + problem.size);
      longest_ = std::max(longest_, problem.size);
    }
    const Options& options = input.options;
    const Index count = std::ssize(problems_);
    const auto numbers = [&] { return arena_.allocate<double>(variables); };
    const auto indices = [&] { return arena_.allocate<std::int32_t>(variables); };
    dual_ = {.problems = arena_.upload(problems_),
             .count = static_cast<int>(count),
             .classifies = input.classifies,
             .squared = is_squared(options.loss),
             .epsilon = input.classifies ? 0 : options.epsilon,
             .points = indices(),
             .labels = numbers(),
             .costs = numbers(),
             .values = numbers(),
             .fits = numbers(),
             .standings = arena_.allocate<ops::Standing>(variables),
             .listed = indices(),
             .past_values = numbers(),
             .past_fits = numbers(),
             .change_points = indices(),
             .changes = numbers()};
    sets_.capacity = capacity;
    sets_.nominees = arena_.allocate<ops::Nominees>(count * sets_.buckets());
    sets_.members = arena_.allocate<std::int32_t>(count * capacity);
    sets_.reached = arena_.allocate<double>(count * capacity);
    sets_.blocks = arena_.allocate<ops::KernelTask>(count);
    sets_.updates = arena_.allocate<ops::KernelTask>(count);
    blocks_ = arena_.zeros<T>(count * capacity * capacity);
    if (!runtime.traits().is_gpu) {
      cache_.states = arena_.zeros<ops::CacheState>(count);
      cache_.slots = arena_.zeros<std::int32_t>(variables);
      cache_.owners = arena_.zeros<std::int32_t>(variables);
    }
    runtime.run(ops::StartDual{dual_, variables, input.y, input.groups.rows.picks, options.c,
                               ops::draw(options.seed, ops::Purpose::svm_folds, 0)});
  }

  /// Once the solution is cancelled, the problems only bring their fits up to date.
  void solve(Index most_steps, Solution& solution) {
    const Index rounds_per_look = runtime_.traits().is_gpu ? 8 : 4;
    const Replay replay = runtime_.record([&] { round(most_steps); });
    for (bool running = true; running;) {
      solution.cancelled ? round(0) : replay(rounds_per_look);
      problems_ = runtime_.download(dual_.problems, dual_.count);
      running = std::ranges::count(problems_, ops::Verdict::running, &ops::Problem::verdict) > 0;
      Score violation{"violation", 0};
      for (const ops::Problem& problem : problems_) {
        solution.steps = std::max(solution.steps, problem.steps);
        violation.value = std::max(violation.value, problem.extremes.violation());
      }
      if (!solution.cancelled)
        solution.cancelled = !input_.progress.continues(solution.steps, {&violation, 1});
    }
    runtime_.run(ops::ConcludeDual{dual_});
    if (input_.options.probabilities) runtime_.run(ops::FitSigmoid{dual_, input_.options.c});
    problems_ = runtime_.download(dual_.problems, dual_.count);
  }

  /// Fills in this batch's pairs, and returns the one after.
  SolvedPair* report(SolvedPair* pair, Solution& solution) const {
    for (const ops::Problem& problem : problems_) {
      if (problem.held_out >= 0) {
        solution.unfinished_folds += problem.verdict != ops::Verdict::converged ? 1 : 0;
        continue;
      }
      pair->problem = problem;
      const std::vector<double> values = runtime_.download(dual_.values + problem.first, problem.size);
      for (int v = 0; v < problem.size; ++v) {
        if (values[v] != 0) pair->support.emplace_back(problem.point(v), values[v]);
      }
      ++pair;
    }
    return pair;
  }

 private:
  void round(Index most_steps) {
    const double tolerance = input_.options.tolerance;
    const int capacity = sets_.capacity;
    runtime_.run(ops::Nominate{dual_, sets_});
    runtime_.run(ops::ChooseSet{dual_, sets_, tolerance, most_steps});
    runtime_.run(ops::CachedValues<T>{
        {input_.kernel, points_, points_, sets_.blocks, dual_.count, capacity, capacity, blocks_},
        dual_,
        cache_});
    runtime_.run(ops::TakeSteps<T>{dual_, sets_, blocks_, input_.largest_kernel, tolerance, most_steps});
    runtime_.run(ops::KeepSteps{dual_, sets_});
    // fits += K (a - a before), which reads only the points whose multipliers changed
    runtime_.run(ops::CachedValues<T>{
        {input_.kernel, points_, points_, sets_.updates, dual_.count, longest_}, dual_, cache_});
  }

  Runtime& runtime_;
  const ops::KernelPoints<T>& points_;
  const SolverInput& input_;
  Arena arena_;
  std::vector<ops::Problem> problems_;
  ops::KernelCache<T> cache_;
  int longest_ = 0;
  ops::Dual dual_{};
  ops::WorkingSets sets_{};
  T* blocks_ = nullptr;
};

}  // namespace lockstep::svm
