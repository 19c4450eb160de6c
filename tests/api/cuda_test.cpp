// What only a GPU has: its own memory, streams, and several generations.
#ifdef LOCKSTEP_HAS_CUDA

#include <cuda_runtime_api.h>

#include <cstdio>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/samples.hpp"
#include "support/scenarios.hpp"

namespace lockstep::test {
namespace {

/// The caller's own GPU memory, filled on the caller's stream.
class DeviceCopies {
 public:
  explicit DeviceCopies(cudaStream_t stream = nullptr) : stream_(stream) {}

  template <class T>
  const T* of(std::span<const T> values) {
    void* memory = nullptr;
    EXPECT_EQ(cudaMalloc(&memory, values.size_bytes()), cudaSuccess);
    copies_.emplace_back(memory, cudaFree);
    EXPECT_EQ(cudaMemcpyAsync(memory, values.data(), values.size_bytes(), cudaMemcpyHostToDevice, stream_),
              cudaSuccess);
    return static_cast<const T*>(memory);
  }

  Dataset of(const Scenario& scenario, const Problem& problem) {
    const Index rows = problem.x.rows();
    const CsrMatrix<float>& sparse = problem.sparse;
    return {scenario.sparse
                ? Features(CsrView<float>{of<Index>(sparse.offsets), of<std::int32_t>(sparse.indices),
                                          of<float>(sparse.values), rows, sparse.columns, Memory::device})
                : Features(row_major(of(problem.x.values()), rows, problem.x.columns(), Memory::device)),
            VectorView<double>(of<double>(problem.y), rows, 1, Memory::device),
            scenario.weighted ? Values(VectorView<float>(of<float>(problem.weights), rows, 1, Memory::device))
                              : Values()};
  }

 private:
  cudaStream_t stream_;
  std::vector<std::shared_ptr<void>> copies_;
};

void expect_same_from_device_memory(Context& context, const Scenario& scenario,
                                    cudaStream_t stream = nullptr) {
  SCOPED_TRACE(scenario.name);
  const auto fit = [&](Context& where, const Dataset& data) {
    return gbdt::fit(where, data.x, data.y, scenario.full_options(),
                     {.weights = data.weights, .validation = {data}});
  };
  const Problem problem = scenario.generate();
  Context cpu("cpu");
  const gbdt::Model expected = fit(cpu, scenario.view(problem));
  DeviceCopies copies(stream);
  const Dataset on_device = copies.of(scenario, problem);
  EXPECT_TRUE(same_bytes(fit(context, on_device), expected));
  EXPECT_TRUE(gbdt::predict(context, expected, on_device.x) ==
              gbdt::predict(cpu, expected, scenario.view(problem).x));
}

TEST_F(OnCuda, DataInDeviceMemoryGivesTheSameBytesAndMakesAutoTakeTheGpu) {
  Context automatic;
  for (const Scenario& scenario : scenarios()) expect_same_from_device_memory(automatic, scenario);
  EXPECT_EQ(automatic.device(), "cuda:0");
}

TEST_F(OnCuda, ABorrowedStreamGivesTheSameBytesAndOutlivesTheContext) {
  cudaStream_t own = nullptr;
  ASSERT_EQ(cudaStreamCreateWithFlags(&own, cudaStreamNonBlocking), cudaSuccess);
  for (cudaStream_t stream : {own, cudaStream_t{}, cudaStreamPerThread}) {
    {
      Context context({.device = "cuda", .stream = stream});
      expect_same_from_device_memory(context, scenarios()[1], stream);
    }
    EXPECT_EQ(cudaStreamSynchronize(stream), cudaSuccess);
  }
  EXPECT_EQ(cudaStreamDestroy(own), cudaSuccess);
}

TEST_F(OnCuda, HostMemoryThatIsMarkedAsTheDevicesIsRefused) {
  Context gpu("cuda");
  const std::vector<float> values(8, 1);
  const auto rows = [&] { gbdt::fit(gpu, row_major(values.data(), 8, 1, Memory::device), values); };
  const auto tensor = [&] {
    cp::fit(gpu, TensorView<float>{values.data(), {2, 4}, Layout::row_major, Memory::device}, {});
  };
  EXPECT_THAT(error_of(ErrorCode::invalid_argument, rows), testing::HasSubstr("not in the memory of cuda:0"));
  EXPECT_THAT(error_of(ErrorCode::invalid_argument, tensor),
              testing::HasSubstr("not in the memory of cuda:0"));
}

TEST_F(OnCuda, ThePathsForOlderGpusGiveTheSameBytes) {
  const ScopedVariable portable("LOCKSTEP_CUDA_PORTABLE", "1");
  Context gpu("cuda");
  Context cpu("cpu");
  for (const Scenario& scenario : scenarios()) {
    const gbdt::Model model = scenario.fit(gpu);
    EXPECT_TRUE(same_bytes(model, scenario.fit(cpu))) << scenario.name;
    const Problem fresh = scenario.generate(3);
    const Features x = scenario.view(fresh).x;
    EXPECT_TRUE(gbdt::predict(gpu, model, x) == gbdt::predict(cpu, model, x)) << scenario.name;
  }
}

struct GpuMemory {
  std::size_t free = 0;
  std::size_t total = 0;

  GpuMemory() {
    EXPECT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(cudaMemGetInfo(&free, &total), cudaSuccess);
  }
};

/// The second is cancelled, and the third fails in the middle of its rounds.
std::vector<gbdt::Model> small_fits(int count) {
  Context context("cuda");
  const Sample sample(1000);
  const std::vector<double> one_class(1000);
  std::vector<gbdt::Model> models;
  for (int i = 0; i < count; ++i) {
    const gbdt::Options options{.rounds = 3, .max_leaves = 4, .metrics = {"auc"}, .early_stopping = 5};
    const gbdt::FitExtras extras{
        .validation = {{sample.x, i == 2 ? one_class : sample.signs}},
        .on_progress = [&](const Progress& progress) { return i != 1 || progress.step < 1; }};
    const auto fit = [&] { models.push_back(gbdt::fit(context, sample.x, sample.signs, options, extras)); };
    i == 2 ? static_cast<void>(error_of(ErrorCode::invalid_data, fit)) : fit();
  }
  return models;
}

TEST_F(OnCuda, MemoryIsBackAtItsStartAfterTwoHundredFits) {
  small_fits(4);  // the driver loads each kernel at its first use, and keeps it
  const GpuMemory before;
  const std::vector<gbdt::Model> models = small_fits(200);
  EXPECT_GE(GpuMemory().free, before.free);
  ASSERT_EQ(models.size(), 199U);
  EXPECT_EQ(models[1].report.stop_reason, StopReason::cancelled);
  EXPECT_TRUE(same_bytes(models.back(), models.front()));
}

// Column j is column 0 moved up by j rows, so the host holds little. The bins alone would overfill the GPU.
TEST_F(OnCuda, DataTooLargeForTheGpuGivesTheBytesNeededAndFree) {
  constexpr Index rows = Index{1} << 26;
  const auto total = static_cast<Index>(GpuMemory().total);
  const Index columns = total / rows + 1;
  const auto cells = vector_of<float>(rows + columns, [](Index i) { return i % 3; });
  Context context("cuda");
  const std::string message = error_of(ErrorCode::out_of_memory, [&] {
    gbdt::fit(context, MatrixView<float>(cells.data(), rows, columns, 1, 1),
              VectorView<float>(cells.data(), rows));
  });
  long long needed = 0;
  long long free = 0;
  ASSERT_EQ(
      std::sscanf(message.c_str(), "gbdt::fit: this needs at least %lld bytes on cuda:0, and %lld are free",
                  &needed, &free),
      2)
      << message;
  EXPECT_GT(needed, total);
  EXPECT_TRUE(free > 0 && free <= total) << message;
  expect_same_from_device_memory(context, scenarios()[0]);
}

}  // namespace
}  // namespace lockstep::test

#endif
