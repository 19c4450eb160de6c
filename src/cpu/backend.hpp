#pragma once

#include <span>
#include <vector>

#include "core/backend.hpp"
#include "core/thread_team.hpp"

namespace lockstep::ops::cpu {

/// Runs each operation at once, on a team of threads.
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : threads_(threads), scratch_(threads) {}

  [[nodiscard]] ThreadTeam& threads() { return threads_; }

  /// A thread's working memory, of any content. It lasts until that thread asks again.
  template <class T>
  std::span<T> scratch(int thread, Index size) {
    std::vector<CacheLine>& lines = scratch_[thread];
    lines.resize(std::max(lines.size(), size * sizeof(T) / sizeof(CacheLine) + 1));
    return {reinterpret_cast<T*>(lines.data()), static_cast<std::size_t>(size)};
  }

  [[nodiscard]] BackendTraits traits() const override;
  [[nodiscard]] std::string hardware() const override;
  void leave() noexcept override;
  void* allocate(Index bytes) override;
  void release(void* memory) noexcept override;
  Index free_memory() override;
  void zero(void* memory, Index bytes) override;
  void upload(void* memory, Index items, Index item_bytes, const Producer& produce) override;
  void download(void* host, const void* memory, Index bytes) override;
  void run(std::size_t operation, const void* arguments) override;
  void repeat_while_any(const std::int32_t* flags, int count, const Step& body) override;
  Replay record(const Step& step) override;
  void attend(const Step& work) override { threads_.hold(work); }

 private:
  struct alignas(64) CacheLine {
    std::byte bytes[64];
  };

  ThreadTeam threads_;
  std::vector<std::vector<CacheLine>> scratch_;
};

}  // namespace lockstep::ops::cpu
