// The GRU's recurrence, against a naive one.
#include <map>

#include "ops/gru.hpp"
#include "support/gru_recurrence_naive.hpp"

namespace lockstep::test {
namespace {

LOCKSTEP_DEVICE_SUITE(GruKernels);

/// A layer and a few sequences, the longest first, which a batch takes as often as it likes.
struct Pool {
  explicit Pool(int hidden) {
    const int longest = hidden <= 64 ? 37 : hidden <= 256 ? 11 : 6;
    lengths = {longest, longest - 1, 5, 3, 3, 2, 1, 0, 0};
    Random random(hidden);
    for (int direction = 0; direction < 2; ++direction) {
      const NaiveDirection& way = ways.emplace_back(random, hidden, direction == 1);
      for (const int length : lengths) runs[direction].emplace_back(random, way, length);
    }
  }

  static const Pool& of(int hidden) {
    static std::map<int, Pool> pools;
    return pools.try_emplace(hidden, hidden).first->second;
  }

  /// Members for a batch. Those of one length are mixed, so that neighbours differ.
  [[nodiscard]] std::vector<int> choose(int count) const {
    if (count == 3) return {1, 4, 8};
    auto members = vector_of<int>(count, [&](Index i) { return i % std::ssize(lengths); });
    std::ranges::stable_sort(members, std::greater{}, [&](int member) { return lengths[member]; });
    return members;
  }

  std::vector<int> lengths;
  std::vector<NaiveDirection> ways;
  std::array<std::vector<NaiveRecurrence>, 2> runs;
};

enum class Task { from_states, from_finals, scoring, scoring_by_word };

struct Setting {
  int hidden;
  std::vector<int> members;
  int directions;
  Task task;
  bool exact;
};

/// Of one sequence in one direction. What a task does not give is empty.
struct Outcome {
  Numbers states;
  Numbers final;
  Numbers before;
  Numbers opened;
  Numbers slopes;  ///< Divided by the sequence's magnitude.

  bool operator==(const Outcome&) const = default;
};

/// Runs a batch, and returns the outcomes as [sequence][direction].
template <class T>
class Batch {
 public:
  Batch(Runtime& runtime, const Setting& setting, T* workspace)
      : runtime_(runtime),
        arena_(runtime),
        setting_(setting),
        pool_(Pool::of(setting.hidden)),
        width_(pool_.ways[0].width) {
    for (const int member : setting.members) starts_.push_back(starts_.back() + pool_.lengths[member]);
    const auto count = static_cast<int>(setting.members.size());
    layer_ = {{arena_.upload(starts_), count, static_cast<int>(first(count)), static_cast<int>(first(1))},
              setting.hidden,
              static_cast<int>(width_),
              setting.directions,
              {},
              setting.exact,
              workspace};
    const std::vector<int> stored = setting.task == Task::scoring_by_word ? store_by_word() : setting.members;
    for (int d = 0; d < setting.directions; ++d) {
      for (const int member : stored) {
        const Numbers& own = pool_.runs[d][member].projections;
        projections_[d].insert(projections_[d].end(), own.begin(), own.end());
      }
      layer_.ways[d] = {upload_as<T>(arena_, pool_.ways[d].weights), upload_as<T>(arena_, pool_.ways[d].bias),
                        upload_as<T>(arena_, projections_[d]),
                        trains() ? poisoned<T>(arena_, layer_.batch.tokens * width_) : nullptr};
    }
    outcomes_.resize(count * setting.directions);
  }

  std::vector<Outcome> run() {
    forward();
    if (trains()) backward();
    return outcomes_;
  }

 private:
  [[nodiscard]] bool trains() const { return setting_.task < Task::scoring; }
  [[nodiscard]] Index first(Index sequence) const { return starts_[sequence] - starts_[0]; }
  /// Far outside the range of a half, either way.
  static double magnitude(Index sequence) { return std::ldexp(1, std::array{-50, 0, 40, -17}[sequence % 4]); }

  /// A word for each token of the pool, whose members are stored last to first.
  std::vector<int> store_by_word() {
    std::vector<std::int32_t> words;
    for (const int member : setting_.members) {
      const int start = std::accumulate(pool_.lengths.begin() + member + 1, pool_.lengths.end(), 0);
      for (int t = 0; t < pool_.lengths[member]; ++t) words.push_back(start + t);
    }
    words_ = arena_.upload(words);
    return vector_of<int>(std::ssize(pool_.lengths),
                          [&](Index i) { return std::ssize(pool_.lengths) - 1 - i; });
  }

  /// Calls f(sequence, direction, its outcome).
  template <class F>
  void for_each_outcome(const F& f) {
    for (Index i = 0; i < std::ssize(outcomes_); ++i)
      f(i / layer_.directions, i % layer_.directions, outcomes_[i]);
  }

  /// Takes a field of each outcome from its direction's [token][size].
  void collect(T* ops::Direction<T>::*values, Index size, Numbers Outcome::*field) {
    std::array<Numbers, 2> all;
    for (int d = 0; d < layer_.directions; ++d)
      all[d] = download_numbers(runtime_, layer_.ways[d].*values, layer_.batch.tokens * size);
    for_each_outcome([&](Index i, Index d, Outcome& outcome) {
      (outcome.*field).assign(all[d].begin() + first(i) * size, all[d].begin() + first(i + 1) * size);
    });
  }

  void forward() {
    const Index row = layer_.directions * width_;
    T* states = setting_.task != Task::from_finals ? poisoned<T>(arena_, layer_.batch.tokens * row) : nullptr;
    T* finals = setting_.task != Task::from_states ? poisoned<T>(arena_, layer_.batch.count * row) : nullptr;
    runtime_.run(ops::RunForward<T>{layer_, words_, states, finals});
    const Numbers all_states = download_numbers(runtime_, states, layer_.batch.tokens * row);
    const Numbers all_finals = download_numbers(runtime_, finals, layer_.batch.count * row);
    for_each_outcome([&](Index i, Index d, Outcome& outcome) {
      for (Index t = first(i); states != nullptr && t < first(i + 1); ++t)
        std::copy_n(&all_states[t * row + d * width_], width_, std::back_inserter(outcome.states));
      if (finals != nullptr)
        std::copy_n(&all_finals[i * row + d * width_], width_, std::back_inserter(outcome.final));
    });
    if (trains()) {
      collect(&ops::Direction<T>::before, width_, &Outcome::before);
      collect(&ops::Direction<T>::slots, ops::slot_count * width_, &Outcome::opened);
    }
    for (int d = 0; !trains() && d < layer_.directions; ++d) {
      const Numbers slots = download_numbers(runtime_, layer_.ways[d].slots, std::ssize(projections_[d]));
      EXPECT_TRUE(same_numbers(slots, projections_[d])) << "scoring wrote to the slots";
    }
  }

  void backward() {
    const bool of_states = setting_.task == Task::from_states;
    Numbers given(Index{of_states ? layer_.batch.tokens : layer_.batch.count} * layer_.directions * width_);
    for_each_outcome([&](Index i, Index d, Outcome&) {
      const NaiveRecurrence& naive = pool_.runs[d][setting_.members[i]];
      const Numbers& own = of_states ? naive.state_slopes : naive.final_slopes;
      for (Index at = 0; at < std::ssize(own); ++at) {
        const Index row = of_states ? first(i) + at / width_ : i;
        given[(row * layer_.directions + d) * width_ + at % width_] = own[at] * magnitude(i);
      }
    });
    const T* slopes = upload_as<T>(arena_, given);
    runtime_.run(ops::RunBackward<T>{layer_, of_states ? slopes : nullptr, of_states ? nullptr : slopes,
                                     upload_as<T>(arena_, vector_of(layer_.batch.count, magnitude))});
    collect(&ops::Direction<T>::slots, ops::slot_count * width_, &Outcome::slopes);
    for_each_outcome([&](Index i, Index, Outcome& outcome) {
      for (double& slope : outcome.slopes) slope /= magnitude(i);
    });
  }

  Runtime& runtime_;
  Arena arena_;
  const Setting& setting_;
  const Pool& pool_;
  Index width_;
  std::vector<Index> starts_{13};
  std::array<Numbers, 2> projections_;
  const std::int32_t* words_ = nullptr;
  ops::Recurrence<T> layer_{};
  std::vector<Outcome> outcomes_;
};

template <class T>
T* workspace_for(Runtime& runtime, Arena& arena, Index sequences, int hidden) {
  if (!runtime.traits().is_gpu) return nullptr;
  return poisoned<T>(arena, ops::Recurrence<T>::workspace_size(sequences, ops::padded_width(hidden)));
}

testing::Message describe(const Setting& setting) {
  return testing::Message() << "hidden " << setting.hidden << ", " << setting.members.size() << " sequences, "
                            << setting.directions << " directions, task " << static_cast<int>(setting.task)
                            << ", exact " << setting.exact;
}

/// One sequence has more leeway than the batch, since its few values may be small sums of large terms.
void expect_near(const Setting& setting, const std::vector<Outcome>& outcomes, const char* what,
                 Numbers Outcome::*field, Numbers NaiveRecurrence::*truth, double tolerance) {
  const Pool& pool = Pool::of(setting.hidden);
  const Index width = pool.ways[0].width;
  RelativeError all;
  double worst = 0;
  Index unclean_padding = 0;
  for (Index i = 0; i < std::ssize(outcomes); ++i) {
    const Numbers& found = outcomes[i].*field;
    const Numbers& expected =
        pool.runs[i % setting.directions][setting.members[i / setting.directions]].*truth;
    ASSERT_EQ(found.size(), expected.size()) << what;
    RelativeError own;
    for (Index row = 0; row < std::ssize(found); row += width) {
      for (Index at = row; at < row + setting.hidden; ++at) {
        own.add(found[at], expected[at]);
        all.add(found[at], expected[at]);
      }
      // The gates of padding may be anything.
      for (Index at = row + setting.hidden; field != &Outcome::opened && at < row + width; ++at)
        unclean_padding += found[at] != 0 ? 1 : 0;
    }
    worst = std::max(worst, own.value());
  }
  EXPECT_LT(all.value(), tolerance) << what;
  EXPECT_LT(worst, 10 * tolerance) << what << " of one sequence";
  EXPECT_EQ(unclean_padding, 0) << what;
}

template <class T>
void check(Runtime& runtime, const Setting& setting, T* workspace) {
  SCOPED_TRACE(describe(setting) << ", " << sizeof(T) << " bytes");
  const std::vector<Outcome> outcomes = Batch<T>(runtime, setting, workspace).run();
  const auto expect = [&](const char* what, Numbers Outcome::*field, Numbers NaiveRecurrence::*truth) {
    expect_near(setting, outcomes, what, field, truth, network_tolerance<T>(runtime, setting.exact));
  };
  if (setting.task != Task::from_finals) expect("states", &Outcome::states, &NaiveRecurrence::states);
  if (setting.task != Task::from_states) expect("finals", &Outcome::final, &NaiveRecurrence::final);
  if (setting.task >= Task::scoring) return;
  expect("states before", &Outcome::before, &NaiveRecurrence::before);
  expect("gates", &Outcome::opened, &NaiveRecurrence::opened);
  expect("slopes", &Outcome::slopes,
         setting.task == Task::from_states ? &NaiveRecurrence::from_states : &NaiveRecurrence::from_final);
}

std::vector<int> hidden_sizes(const Runtime& runtime) {
  std::vector<int> sizes{1, 7, 37, 50, 64, 100, 128, 200, 256};
  if (runtime.traits().is_gpu) sizes.insert(sizes.end(), {300, 512, 700, 1024, 1100});
  return sizes;
}

/// Every size and count. Tasks and directions take turns, and a GPU's widest layers take fewer sequences.
template <class T>
void check_sizes(Runtime& runtime, bool exact) {
  const bool gpu = runtime.traits().is_gpu;
  Arena arena(runtime);
  T* workspace = workspace_for<T>(runtime, arena, 600, 1100);
  int turn = 0;
  for (const int hidden : hidden_sizes(runtime)) {
    for (const int count : {1, 3, 9, 70, 600}) {
      if (!gpu && count > (hidden <= 37 ? 70 : 9)) continue;
      ++turn;
      for (const Task task : {Task::from_states, Task::from_finals, Task::scoring, Task::scoring_by_word}) {
        const int own_turn = turn + static_cast<int>(task);
        if (count * hidden > 30'000 && own_turn % 2 == 0) continue;
        check<T>(runtime, {hidden, Pool::of(hidden).choose(count), 1 + own_turn / 2 % 2, task, exact},
                 workspace);
      }
    }
    check<T>(runtime, {hidden, {7, 8}, 2, Task::from_finals, exact}, workspace);
  }
}

TEST_P(GruKernels, DoublesFollowTheEquations) { check_sizes<double>(runtime(), true); }

TEST_P(GruKernels, FloatsFollowTheEquations) { check_sizes<float>(runtime(), true); }

TEST_P(GruKernels, RoundedFactorsStayNearTheEquations) {
  if (runtime().traits().is_gpu) return check_sizes<float>(runtime(), false);
  check<float>(runtime(), {50, Pool::of(50).choose(9), 2, Task::from_states, false}, nullptr);
}

TEST_P(GruKernels, ASequenceHasTheSameBitsWhateverTheOthersAre) {
  const int count = runtime().traits().is_gpu ? 300 : 11;
  Arena arena(runtime());
  auto* workspace = workspace_for<float>(runtime(), arena, count, 1100);
  for (const int hidden : hidden_sizes(runtime())) {
    for (const bool exact : {true, false}) {
      if (!exact && !runtime().traits().is_gpu) continue;
      const Setting all{hidden, Pool::of(hidden).choose(count), 2, Task::scoring_by_word, exact};
      SCOPED_TRACE(describe(all));
      const std::vector<Outcome> together = Batch<float>(runtime(), all, workspace).run();
      for (const int i : {0, count / 3, count / 2}) {
        const Setting one{hidden, {all.members[i]}, 2, Task::scoring, exact};
        EXPECT_TRUE(std::ranges::equal(Batch<float>(runtime(), one, workspace).run(),
                                       std::span(together).subspan(2 * i, 2)))
            << "sequence " << i;
      }
    }
  }
}

TEST_P(GruKernels, PassesRepeatBitForBitOnAnyNumberOfThreads) {
  for (const int hidden : {50, 128, 256}) {
    const Setting setting{hidden, Pool::of(hidden).choose(3500 / hidden), hidden == 128 ? 2 : 1,
                          Task::from_states, false};
    const auto run = [&](Runtime& runtime) {
      Arena arena(runtime);
      return Batch<float>(runtime, setting,
                          workspace_for<float>(runtime, arena, std::ssize(setting.members), hidden))
          .run();
    };
    EXPECT_TRUE(with_threads(GetParam(), 1, run) == with_threads(GetParam(), 3, run)) << describe(setting);
  }
}

}  // namespace
}  // namespace lockstep::test
