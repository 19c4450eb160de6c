#include "cpu/backend.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>

#include "core/text.hpp"
#include "ops/table.hpp"

namespace lockstep::ops::cpu {
namespace {

constexpr Index huge_page = Index{2} << 20;
constexpr Index copy_piece = Index{1} << 19;

}  // namespace

BackendTraits CpuBackend::traits() const {
  return {.is_gpu = false, .threads = threads_.size(), .tile_width = 32};
}

std::string CpuBackend::hardware() const {
  return concat(threads_.size(), threads_.size() == 1 ? " thread" : " threads");
}

void CpuBackend::leave() noexcept {
  for (std::vector<CacheLine>& lines : scratch_) lines = std::vector<CacheLine>();
}

void* CpuBackend::allocate(Index bytes) {
  // Gathers from large arrays miss the TLB far less on huge pages.
  const bool large = bytes >= huge_page;
  const Index alignment = large ? huge_page : Index{sizeof(CacheLine)};
  const Index rounded = divide_up(bytes, alignment) * alignment;
  void* memory = std::aligned_alloc(alignment, rounded);
  if (memory != nullptr && large) madvise(memory, rounded, MADV_HUGEPAGE);
  return memory;
}

void CpuBackend::release(void* memory) noexcept { std::free(memory); }

// Pages are committed only as they are touched, and the kernel gives up its caches for them.
Index CpuBackend::free_memory() { return Index{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE); }

void CpuBackend::zero(void* memory, Index bytes) {
  upload(memory, bytes, 1, [](Index, Index count, std::byte* out) { std::memset(out, 0, count); });
}

void CpuBackend::upload(void* memory, Index items, Index item_bytes, const Producer& produce) {
  threads_.run_pieces(items, divide_up(copy_piece, item_bytes), [&](Index begin, Index end, int) {
    produce(begin, end - begin, static_cast<std::byte*>(memory) + begin * item_bytes);
  });
}

void CpuBackend::download(void* host, const void* memory, Index bytes) { std::memcpy(host, memory, bytes); }

void CpuBackend::run(std::size_t operation, const void* arguments) {
  run_operation(*this, operation, arguments);
}

void CpuBackend::repeat_while_any(const std::int32_t* flags, int count, const Step& body) {
  while (std::any_of(flags, flags + count, [](std::int32_t flag) { return flag != 0; })) body();
}

Replay CpuBackend::record(const Step& step) {
  // A step too small to share any loop would pay for the region and gain nothing.
  return [this, replay = replay_by_calling(step), shares = false](Index times) mutable {
    const Index before = threads_.shared_loops();
    shares ? threads_.hold([&] { replay(times); }) : replay(times);
    shares = threads_.shared_loops() != before;
  };
}

}  // namespace lockstep::ops::cpu

lockstep::Backend* lockstep_open_backend(const lockstep::BackendRequest* request) {
  return new lockstep::ops::cpu::CpuBackend(request->threads);
}
