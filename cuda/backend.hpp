#pragma once

#include <sys/types.h>

#include <optional>

#include "core/backend.hpp"
#include "cuda/handles.hpp"
#include "cuda/staging.hpp"

namespace lockstep::ops::cuda {

class Algebra;

/// What kernels are sized and chosen by.
struct Gpu {
  std::string name;
  int multiprocessors;
  int shared_bytes;            ///< The most that a block can ask for.
  bool overlaps_launches;      ///< Hopper's programmatic dependent launch, and with it clusters.
  bool has_wide_tensor_cores;  ///< Ampere's, which take TF32 and double.
};

/// Enqueues each operation on a stream, or adds it to the graph being recorded.
class CudaBackend final : public Backend {
 public:
  /// Room for one partial result from each block of a reduction.
  static constexpr Index scratch_bytes = Index{1} << 18;

  /// The request's device must be the current one.
  explicit CudaBackend(const BackendRequest& request);
  ~CudaBackend() override;

  [[nodiscard]] const Gpu& gpu() const { return gpu_; }
  [[nodiscard]] cudaStream_t stream() const { return stream_; }
  [[nodiscard]] void* scratch() const { return resources_->scratch.get(); }

  /// Memory for a library's call. It goes back to the pool in the stream's order.
  std::shared_ptr<void> workspace(Index bytes);
  Algebra& algebra();

  [[nodiscard]] BackendTraits traits() const override;
  [[nodiscard]] std::string hardware() const override { return gpu_.name; }
  void enter() override;
  void leave() noexcept override;
  void* allocate(Index bytes) override;
  void release(void* memory) noexcept override;
  Index free_memory() override;
  bool can_read(const void* memory) override;
  void zero(void* memory, Index bytes) override;
  void upload(void* memory, Index items, Index item_bytes, const Producer& produce) override;
  void download(void* host, const void* memory, Index bytes) override;
  void run(std::size_t operation, const void* arguments) override;
  void repeat_while_any(const std::int32_t* flags, int count, const Step& body) override;
  Replay record(const Step& step) override;

 private:
  struct Resources {
    Stream stream;  ///< Null where the caller's is borrowed.
    MemoryPool pool;
    DeviceMemory scratch;
    Staging staging;
    std::shared_ptr<Algebra> algebra{};
  };

  /// Adds what `step` enqueues to `graph`, and runs none of it.
  void capture(cudaGraph_t graph, const Step& step);
  void set_condition(cudaGraphConditionalHandle condition, const std::int32_t* flags, int count);

  int device_;
  int threads_;
  pid_t process_;
  Gpu gpu_;
  std::unique_ptr<Resources> resources_;
  cudaStream_t stream_;
  cudaGraph_t recording_ = nullptr;
  std::optional<CurrentDevice> current_;
  int calls_ = 0;  ///< More than 1 where a progress callback calls the library.
};

/// Finds the architecture that the current GPU's code was compiled for. Fails where this build has none.
cudaError_t probe_kernels(int& architecture);

}  // namespace lockstep::ops::cuda
