#pragma once

#include <algorithm>

#include "core/runtime.hpp"
#include "ops/gbdt.hpp"

namespace lockstep::test {

/// Passes everything on to a real backend, and shows each Operation to a test once it is enqueued. So the
/// real driver prepares a kernel's arguments, and the test need only know what that kernel promises.
template <class Operation>
class WatchedBackend : public Backend {
 public:
  using Watcher = std::function<void(const Operation&)>;

  WatchedBackend(Runtime& real, Watcher watcher) : real_(real), watcher_(std::move(watcher)) {}

  [[nodiscard]] BackendTraits traits() const override { return real_.traits(); }
  [[nodiscard]] std::string hardware() const override { return real_.backend().hardware(); }
  void* allocate(Index bytes) override { return real_.backend().allocate(bytes); }
  void release(void* memory) noexcept override { real_.backend().release(memory); }
  Index free_memory() override { return real_.backend().free_memory(); }
  void zero(void* memory, Index bytes) override { real_.backend().zero(memory, bytes); }
  void upload(void* memory, Index items, Index item_bytes, const Producer& produce) override {
    real_.backend().upload(memory, items, item_bytes, produce);
  }
  void download(void* host, const void* memory, Index bytes) override {
    real_.backend().download(host, memory, bytes);
  }

  void run(std::size_t operation, const void* arguments) override {
    real_.backend().run(operation, arguments);
    if (operation == ops::index_in<ops::Group::gbdt, Operation>)
      watcher_(*static_cast<const Operation*>(arguments));
  }
  void repeat_while_any(const std::int32_t* flags, int count, const Step& body) override {
    while (std::ranges::count(real_.download(flags, count), 0) < count) body();
  }
  Replay record(const Step& step) override { return replay_by_calling(step); }

 private:
  Runtime& real_;
  Watcher watcher_;
};

}  // namespace lockstep::test
