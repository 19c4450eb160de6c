#include "core/runtime.hpp"

#include <algorithm>
#include <cstring>

#include "core/text.hpp"

namespace lockstep {

Runtime::Runtime(std::string name, std::unique_ptr<Backend> backend, const ContextOptions& options)
    : name_(std::move(name)),
      backend_(std::move(backend)),
      traits_(backend_->traits()),
      replay_(options.replay),
      memory_limit_(options.memory_limit) {}

Index Runtime::free_memory() const {
  const Index on_device = backend_->free_memory();
  return memory_limit_ > 0 ? std::min(on_device, memory_limit_ - held_bytes_) : on_device;
}

void Runtime::require_memory(Index bytes) const {
  if (bytes > free_memory()) fail_for_memory(bytes);
}

void* Runtime::acquire(Index bytes) {
  if (bytes == 0) return nullptr;
  const bool allowed = memory_limit_ == 0 || held_bytes_ + bytes <= memory_limit_;
  void* memory = allowed ? backend_->allocate(bytes) : nullptr;
  if (memory == nullptr) fail_for_memory(bytes);
  held_bytes_ += bytes;
  peak_bytes_ = std::max(peak_bytes_, held_bytes_);
  return memory;
}

void Runtime::release(void* memory, Index bytes) noexcept {
  backend_->release(memory);
  held_bytes_ -= bytes;
}

void Runtime::copy_in(void* memory, const void* host, Index bytes) {
  backend_->upload(memory, bytes, 1, [host](Index first, Index count, std::byte* out) {
    std::memcpy(out, static_cast<const std::byte*>(host) + first, count);
  });
}

void Runtime::fail_for_memory(Index bytes) const {
  fail(ErrorCode::out_of_memory, "this needs at least ", held_bytes_ + bytes, " bytes on ", name_, ", and ",
       held_bytes_ + free_memory(), " are free");
}

}  // namespace lockstep
