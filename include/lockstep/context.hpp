#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lockstep/api.hpp"

namespace lockstep {

struct ContextOptions {
  /// "auto", "cpu", "cuda" or "cuda:N"; or one CPU variant: "cpu:baseline", "cpu:avx2", "cpu:avx512".
  /// "auto" takes the GPU for each call that is large enough to repay starting it.
  std::string device = "auto";
  /// Host threads. 0 follows the CPU affinity, a container's quota and OMP_NUM_THREADS.
  int threads = 0;
  /// A cudaStream_t to work on, instead of one that the context owns.
  std::optional<void*> stream{};
  /// Whether a repeated step is recorded once and replayed as a CUDA graph. Results are the same.
  bool replay = true;
  /// The most bytes that the backend may hold at once. 0 leaves it to the device.
  Index memory_limit = 0;
};

/// Where calls run. It owns the stream, pinned buffers and memory pool, and frees them when destroyed.
/// One thread uses a context at a time; separate contexts are independent.
class LOCKSTEP_API Context {
 public:
  Context();
  /// A device that is named starts here, or this throws with the reason.
  explicit Context(std::string_view device);
  explicit Context(const ContextOptions& options);
  Context(Context&&) noexcept;
  Context& operator=(Context&&) noexcept;
  ~Context();

  /// The backend of the latest call, such as "cuda:0" or "cpu:avx2"; "auto" until one is chosen.
  [[nodiscard]] std::string device() const;
  /// The most bytes that the backend has held at once.
  [[nodiscard]] Index peak_memory() const;

  class State;
  [[nodiscard]] State& state() const { return *state_; }

 private:
  std::unique_ptr<State> state_;
};

struct DeviceInfo {
  std::string name;  ///< As Context takes it.
  bool available = false;
  std::string detail;  ///< The hardware, or why it does not start.
};

/// Tries each CPU variant and each GPU.
LOCKSTEP_API std::vector<DeviceInfo> devices();

LOCKSTEP_API std::string_view version();

}  // namespace lockstep
