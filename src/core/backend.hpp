// What a backend module gives the core library.
#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "lockstep/api.hpp"

namespace lockstep {

/// What drivers may know of a backend. It changes how work is scheduled and laid out, never a result.
struct BackendTraits {
  bool is_gpu = false;
  int threads = 1;          ///< Host threads.
  int tile_width = 32;      ///< Byte columns whose histograms fit its fastest memory together.
  int multiprocessors = 0;  ///< Of a GPU.
  int shared_bytes = 0;     ///< The most that a GPU block can ask for.
};

/// Writes items [first, first + count) to `out`. Several threads call it at once, and it must not throw.
using Producer = std::function<void(Index first, Index count, std::byte* out)>;

/// Enqueues operations.
using Step = std::function<void()>;
/// Enqueues a recorded step so many times.
using Replay = std::function<void(Index times)>;

inline Replay replay_by_calling(Step step) {
  return [step = std::move(step)](Index times) {
    for (Index i = 0; i < times; ++i) step();
  };
}

/// Work is ordered as it was enqueued, and only `download` waits for it.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual BackendTraits traits() const = 0;
  [[nodiscard]] virtual std::string hardware() const = 0;

  /// Bracket each API call, on its thread. `leave` waits for the work and restores the thread's state.
  virtual void enter() {}
  virtual void leave() noexcept {}

  /// Null where memory has run out.
  virtual void* allocate(Index bytes) = 0;
  virtual void release(void* memory) noexcept = 0;
  virtual Index free_memory() = 0;
  /// Whether operations can read the caller's memory at this address.
  virtual bool can_read(const void* /*memory*/) { return true; }

  virtual void zero(void* memory, Index bytes) = 0;
  /// Fills `memory` with what `produce` writes, which is not called again once this returns.
  virtual void upload(void* memory, Index items, Index item_bytes, const Producer& produce) = 0;
  virtual void download(void* host, const void* memory, Index bytes) = 0;

  /// Runs entry `operation` of the operation table on `arguments`.
  virtual void run(std::size_t operation, const void* arguments) = 0;
  /// Repeats `body` while any of the `count` flags in the backend's memory is not zero.
  virtual void repeat_while_any(const std::int32_t* flags, int count, const Step& body) = 0;
  /// The step may not allocate, upload or download.
  virtual Replay record(const Step& step) = 0;
  /// Runs `work`, which may do anything, with the threads kept at hand for its many short operations.
  virtual void attend(const Step& work) { work(); }
};

struct BackendRequest {
  int device = 0;
  int threads = 0;
  std::optional<void*> stream{};
};

}  // namespace lockstep

/// Each module's one exported function. It throws lockstep::Error where the device does not start.
extern "C" LOCKSTEP_API lockstep::Backend* lockstep_open_backend(const lockstep::BackendRequest* request);
