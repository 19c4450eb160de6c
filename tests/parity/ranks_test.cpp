// Ranks that each hold some of the rows grow the trees of one rank that holds them all.
#include <barrier>
#include <future>
#include <numeric>

#include "support/boosting_parts.hpp"
#include "support/checks.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

struct MeetingPlace {
  explicit MeetingPlace(int ranks) : barrier(ranks), values(ranks) {}

  std::barrier<> barrier;
  std::vector<std::vector<std::int64_t>> values;
};

/// A rank on a thread. One that leaves early makes the others fail, and not wait.
class ThreadRank : public Communicator {
 public:
  ThreadRank(MeetingPlace& place, int rank) : place_(place), rank_(rank) {}
  ~ThreadRank() override { place_.barrier.arrive_and_drop(); }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return static_cast<int>(place_.values.size()); }

  void allreduce(std::span<std::int64_t> values, Reduction reduction) override {
    place_.values[rank_].assign(values.begin(), values.end());
    place_.barrier.arrive_and_wait();
    const bool in_step =
        std::ranges::all_of(place_.values, [&](const auto& other) { return other.size() == values.size(); });
    for (int other = 0; in_step && other < size(); ++other) {
      for (std::size_t i = 0; other != rank_ && i < values.size(); ++i) {
        const std::int64_t theirs = place_.values[other][i];
        values[i] = reduction == Reduction::sum ? values[i] + theirs : std::max(values[i], theirs);
      }
    }
    place_.barrier.arrive_and_wait();
    place_.values[rank_].clear();
    if (!in_step) throw std::logic_error("the ranks are out of step");
  }

 private:
  MeetingPlace& place_;
  int rank_;
};

/// Sorted by label, so that no rank's rows resemble the whole.
Problem sorted(const Problem& problem) {
  std::vector<Index> order(problem.y.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return problem.y[i]; });
  Problem result = problem;
  for (Index i = 0; i < std::ssize(order); ++i) {
    std::ranges::copy(problem.x.row(order[i]), &result.x(i, 0));
    result.y[i] = problem.y[order[i]];
    result.weights[i] = problem.weights[order[i]];
  }
  return result;
}

Dataset slice(const Problem& problem, Index begin, Index end) {
  return {row_major(&problem.x(begin, 0), end - begin, problem.x.columns()),
          VectorView<double>(&problem.y[begin], end - begin),
          VectorView<float>(&problem.weights[begin], end - begin)};
}

LOCKSTEP_DEVICE_SUITE(Ranks);

TEST_P(Ranks, OfUnevenSizesGrowTheTreesOfOne) {
  const std::vector<Scenario> cases{
      {.name = "sampled",
       .rows = 7001,
       .levels = {3, 300},
       .options = {.rounds = 3, .row_fraction = 0.7, .column_fraction = 0.6}},
      {.name = "outliers",
       .rows = 7001,
       .classes = 0,
       .weighted = true,
       .options = {.rounds = 2, .max_depth = 5, .min_leaf_rows = 1}},
      {.name = "classes", .rows = 7001, .classes = 3, .options = {.rounds = 2, .max_leaves = 12}}};
  const std::vector<std::vector<Index>> borders{
      {0, 2500, 7001}, {0, 5, 6000, 7001}, {0, 33, 64, 1021, 1030, 4099, 6990, 7001}};
  for (const Scenario& scenario : cases) {
    const Problem problem = sorted(scenario.generate());
    const Dataset whole = slice(problem, 0, scenario.rows);
    const gbdt::Model expected =
        gbdt::fit(context(), whole.x, whole.y, scenario.full_options(), {.weights = whole.weights});
    const FitPlan plan(runtime(), whole, scenario.full_options());
    for (const std::vector<Index>& border : borders) {
      const int ranks = static_cast<int>(border.size()) - 1;
      MeetingPlace place(ranks);
      std::vector<std::future<gbdt::Model>> models(ranks);
      for (int rank = 0; rank < ranks; ++rank) {
        models[rank] = std::async(std::launch::async, [&, rank] {
          auto communicator = std::make_shared<ThreadRank>(place, rank);
          Context own({.device = GetParam(), .threads = 1});
          const ActiveRuntime active(own, {});
          active->set_ranks(std::move(communicator));
          return plan.boost(*active, slice(problem, border[rank], border[rank + 1])).model;
        });
      }
      for (auto& model : models)
        EXPECT_TRUE(model.get().trees == expected.trees) << scenario.name << " on " << ranks << " ranks";
    }
  }
}

}  // namespace
}  // namespace lockstep::test
