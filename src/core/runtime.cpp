#include "core/runtime.hpp"

#include <algorithm>
#include <cstring>

#include "core/text.hpp"
#include "core/threads.hpp"

namespace lockstep {

Runtime::Runtime(std::string name, std::unique_ptr<Backend> backend, const ContextOptions& options)
    : name_(std::move(name)),
      backend_(std::move(backend)),
      traits_(backend_->traits()),
      replay_(options.replay),
      memory_limit_(options.memory_limit),
      container_limit_(
          (traits_.is_gpu ? std::nullopt : memory_quota()).value_or(std::numeric_limits<Index>::max())) {}

Index Runtime::free_memory() const {
  const Index on_device = std::min(backend_->free_memory(), container_limit_ - held_bytes_);
  return memory_limit_ > 0 ? std::min(on_device, memory_limit_ - held_bytes_) : on_device;
}

void Runtime::require_memory(Index bytes) const {
  if (bytes > free_memory()) fail_for_memory(bytes);
}

void Runtime::require_readable(const void* memory) const {
  if (memory == nullptr || backend_->can_read(memory)) return;
  fail(ErrorCode::invalid_argument, "data that is marked as device memory is not in the memory of ", name_);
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
