// Living in someone else's process: its threads, its share of the processors, and its forks.
#include <sched.h>

#include <future>
#include <thread>

#include "core/threads.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"
#include "support/scratch_folder.hpp"

namespace lockstep::test {
namespace {

std::optional<int> quota_of(const std::string& memberships, const std::map<std::string, std::string>& files) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", memberships);
  for (const auto& [name, text] : files) root.write("sys/fs/cgroup/" + name, text);
  return processor_quota(root.path());
}

TEST(Threads, FollowTheTightestQuotaOfEitherVersionOfControlGroups) {
  EXPECT_EQ(quota_of("0::/\n", {{"cpu.max", "100000 100000\n"}}), 1);
  EXPECT_EQ(quota_of("0::/\n", {{"cpu.max", "250000 100000\n"}}), 3);
  EXPECT_EQ(quota_of("0::/\n", {{"cpu.max", "max 100000\n"}}), std::nullopt);
  EXPECT_EQ(quota_of("0::/pod/app\n", {{"pod/cpu.max", "200000 100000\n"},
                                       {"pod/app/cpu.max", "800000 100000\n"},
                                       {"other/cpu.max", "1 100000\n"}}),
            2);
  EXPECT_EQ(
      quota_of("5:memory:/a\n4:cpu,cpuacct:/docker/a\n",
               {{"cpu,cpuacct/cpu.cfs_quota_us", "50000\n"}, {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"}}),
      1);
  EXPECT_EQ(quota_of("4:cpu:/\n", {{"cpu/cpu.cfs_quota_us", "-1\n"}, {"cpu/cpu.cfs_period_us", "100000\n"}}),
            std::nullopt);
  EXPECT_EQ(quota_of("", {}), std::nullopt);
}

TEST(MemoryQuota, IsTheTightestOfEitherVersionOfControlGroups) {
  const ScratchFolder root;
  root.write("proc/self/cgroup", "0::/pod/app\n");
  root.write("sys/fs/cgroup/pod/app/memory.max", "max\n");
  EXPECT_EQ(memory_quota(root.path()), std::nullopt);
  root.write("sys/fs/cgroup/pod/memory.max", "8589934592\n");
  EXPECT_EQ(memory_quota(root.path()), Index{8} << 30);
  root.write("proc/self/cgroup", "5:memory:/a\n");
  root.write("sys/fs/cgroup/memory/a/memory.limit_in_bytes", "1000000\n");
  EXPECT_EQ(memory_quota(root.path()), 1'000'000);
}

int threads_of(Context context) { return ActiveRuntime(context, {})->traits().threads; }

/// Confines the calling thread, and those that it starts, to the processor that it is on.
bool keep_to_one_processor() {
  cpu_set_t one{};
  CPU_SET(sched_getcpu(), &one);
  return sched_setaffinity(0, sizeof one, &one) == 0;
}

TEST(Threads, FollowTheAffinityAndTheEnvironmentUnlessTheyAreGiven) {
  const ScopedVariable unset("OMP_NUM_THREADS", nullptr);
  EXPECT_EQ(
      std::async(std::launch::async, [] { return keep_to_one_processor() ? threads_of(Context("cpu")) : -1; })
          .get(),
      1);
  const ScopedVariable one("OMP_NUM_THREADS", "1");
  EXPECT_EQ(threads_of(Context("cpu")), 1);
  EXPECT_EQ(threads_of(Context({.device = "cpu", .threads = 5})), 5);
}

gbdt::Model threaded_fit(const std::string& device) {
  const Sample sample(20'000);
  Context context({.device = device, .threads = 3});
  return gbdt::fit(context, sample.x, sample.y, {.rounds = 3});
}

TEST(Fork, LeavesTheChildAndTheParentAbleToFitOnSeveralThreads) {
  const gbdt::Model expected = threaded_fit("cpu");
  EXPECT_TRUE(holds_in_child([&] { return static_cast<bool>(same_bytes(threaded_fit("cpu"), expected)); }));
  EXPECT_TRUE(same_bytes(threaded_fit("cpu"), expected));
}

TEST_F(OnCuda, AForkedChildIsToldWhyItCannotUseTheGpuAndMayUseTheCpu) {
  const Sample sample;
  Context inherited("cuda");
  const gbdt::Model expected = threaded_fit("cuda");
  EXPECT_TRUE(holds_in_child([&] {
    return refuses(ErrorCode::backend_unavailable, {"fork"},
                   [&] { gbdt::fit(inherited, sample.x, sample.y); }) &&
           refuses(ErrorCode::backend_unavailable, {"fork"}, [] { const Context fresh("cuda"); }) &&
           same_bytes(threaded_fit("cpu"), expected);
  }));
  EXPECT_TRUE(same_bytes(threaded_fit("cuda"), expected));
}

TEST(Devices, ThatDoNotStartSayWhyAndAutoStillFits) {
  for (const DeviceInfo& device : devices()) {
    if (device.available) {
      EXPECT_EQ(Context(device.name).device(), device.name);
      continue;
    }
    EXPECT_THAT(device.detail, testing::ContainsRegex(
                                   "driver|this build has no|lacks|does not start|no such GPU|cannot open"));
    EXPECT_TRUE(refuses(ErrorCode::backend_unavailable, {device.name, device.detail},
                        [&] { const Context context(device.name); }));
  }
  const Sample sample;
  Context automatic;
  EXPECT_EQ(automatic.device(), "auto");
  gbdt::fit(automatic, sample.x, sample.y, {.rounds = 1});
  EXPECT_THAT(automatic.device(), testing::StartsWith("cpu:"))
      << "so small a fit cannot repay starting a GPU";
}

LOCKSTEP_DEVICE_SUITE(SharedProcess);

TEST_P(SharedProcess, AFitFinishesBesideASpinningThread) {
  const gbdt::Model expected = threaded_fit(GetParam());
  const std::jthread spinner([](const std::stop_token& stop) {
    while (!stop.stop_requested()) {
    }
  });
  EXPECT_TRUE(same_bytes(threaded_fit(GetParam()), expected));
}

TEST_P(SharedProcess, SeparateContextsFitOnSeparateThreadsAtOnce) {
  const gbdt::Model expected = threaded_fit(GetParam());
  std::array<std::future<gbdt::Model>, 4> models;
  for (auto& model : models) model = std::async(std::launch::async, threaded_fit, GetParam());
  for (auto& model : models) EXPECT_TRUE(same_bytes(model.get(), expected));
}

TEST_P(SharedProcess, OnePredictorServesEightThreadsWithoutAllocating) {
  const Scenario scenario{.name = "",
                          .rows = 1500,
                          .levels = {3, 700},
                          .classes = 3,
                          .options = {.rounds = 9, .min_category_rows = 10}};
  std::optional<gbdt::Model> model = scenario.fit(context());
  const Matrix<float> x = scenario.generate(3).x;
  const Matrix<double> expected = gbdt::predict(context(), *model, x);
  const Predictor predictor(*model);
  model.reset();

  const auto texts = vector_of<std::string>(std::ssize(x.values()), [&](Index i) {
    return std::isnan(x.data()[i]) ? "" : number_text(double{x.data()[i]});
  });
  const std::vector<Cell> cells(texts.begin(), texts.end());
  const auto serve = [&] {
    Matrix<double> from_numbers(x.rows(), 3);
    Matrix<double> from_texts(x.rows(), 3);
    const Index before = allocations_by_this_thread();
    EXPECT_GT(before, 0);
    for (Index i = 0; i < x.rows(); ++i) {
      predictor.predict(x.row(i), {&from_numbers(i, 0), 3});
      predictor.predict(std::span(cells).subspan(i * x.columns(), x.columns()), {&from_texts(i, 0), 3});
    }
    EXPECT_EQ(allocations_by_this_thread() - before, 0);
    EXPECT_TRUE(from_numbers == expected);
    EXPECT_TRUE(from_texts == expected);
  };
  std::array<std::jthread, 8> threads;
  for (std::jthread& thread : threads) thread = std::jthread(serve);
}

TEST(Predictor, RefusesARowOfTheWrongShapeOrWithTextForANumber) {
  const Sample sample;
  Context context("cpu");
  const Predictor predictor(gbdt::fit(context, sample.x, sample.y, {.rounds = 2}));
  std::array<double, 1> out{};
  EXPECT_TRUE(refuses(ErrorCode::invalid_argument, {"reads 3", "has 2"},
                      [&] { predictor.predict(sample.x.row(0).first(2), out); }));
  EXPECT_TRUE(
      refuses(ErrorCode::invalid_argument, {"room for 0"}, [&] { predictor.predict(sample.x.row(0), {}); }));
  EXPECT_TRUE(refuses(ErrorCode::invalid_data, {"column 0", "'far'"}, [&] {
    predictor.predict(std::array<Cell, 3>{"far", 1, {}}, out);
  }));
}

}  // namespace
}  // namespace lockstep::test
