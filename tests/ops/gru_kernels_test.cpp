// The GRU's recurrence, against a naive one.
#include "support/gru_recurrence_bench.hpp"

namespace lockstep::test::recurrence {
namespace {

LOCKSTEP_DEVICE_SUITE(GruKernels);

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

TEST_P(GruKernels, GatesSaturateAndSlopesVanishCleanly) {
  constexpr int length = 400;
  constexpr int width = 8;
  Arena arena(runtime());
  // U is 0. Units 0 to 3 have gates far past either end, and the others halve their slope at each step.
  const auto projections = vector_of(length * ops::slot_count * width, [](Index at) {
    return std::array<double, width>{-1e30, -200, 200, 1e30}[at % width];
  });
  const ops::Direction<float> way{arena.zeros<float>(3 * width * width), arena.zeros<float>(3 * width),
                                  upload_as<float>(arena, projections),
                                  poisoned<float>(arena, length * width)};
  const ops::Recurrence<float> layer{{arena.upload(std::vector<Index>{0, length}), 1, length, length},
                                     width,
                                     width,
                                     1,
                                     {way},
                                     true,
                                     workspace_for<float>(runtime(), arena, 1, width)};
  auto* finals = poisoned<float>(arena, width);
  runtime().run(ops::RunForward<float>{layer, nullptr, nullptr, finals});
  EXPECT_THAT(runtime().download(finals, width),
              testing::Pointwise(testing::FloatNear(1e-6), std::vector<float>{-1, -1, 0, 0, 0, 0, 0, 0}));

  const float* ones = arena.upload(std::vector<float>(width, 1));
  runtime().run(ops::RunBackward<float>{layer, nullptr, ones, ones});
  const std::vector<float> slopes = runtime().download(way.slots, std::ssize(projections));
  EXPECT_NEAR(slopes[(length - 3) * ops::slot_count * width + width - 1], 0.125, 1e-6);
  EXPECT_TRUE(std::ranges::all_of(slopes, [](float slope) { return std::isfinite(slope); }));
#if defined(__x86_64__)
  if (runtime().traits().is_gpu) return;
  EXPECT_EQ(std::ranges::count(slopes, FP_SUBNORMAL, [](float slope) { return std::fpclassify(slope); }), 0);
  const volatile float least = std::numeric_limits<float>::min();
  EXPECT_GT(least / 2, 0) << "the thread still flushes subnormals";
#endif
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
  // Threads share the steps of a lone sequence in a wide layer.
  for (const auto& [hidden, count] : {std::pair{50, 70}, {128, 27}, {256, 13}, {300, 1}}) {
    const Setting setting{hidden, Pool::of(hidden).choose(count), hidden == 128 ? 2 : 1, Task::from_states,
                          false};
    const auto run = [&](Runtime& runtime) {
      Arena arena(runtime);
      return Batch<float>(runtime, setting,
                          workspace_for<float>(runtime, arena, std::ssize(setting.members), setting.hidden))
          .run();
    };
    EXPECT_TRUE(with_threads(GetParam(), 1, run) == with_threads(GetParam(), 3, run)) << describe(setting);
  }
}

}  // namespace
}  // namespace lockstep::test::recurrence
