#include "cuda/staging.hpp"

namespace lockstep::ops::cuda {
namespace {

// Tuned to fill PCIe 5 while pinning little.
constexpr int most_threads = 12;
constexpr Index buffer_bytes = Index{2} << 20;

}  // namespace

Staging::Staging(int device, int threads)
    : device_(device),
      threads_(std::min(threads, most_threads)),
      buffers_(make<PinnedMemory>("pinning host memory", cudaHostAlloc, 2 * buffer_bytes * threads_.size(),
                                  cudaHostAllocDefault)),
      lanes_(threads_.size()) {
  for (Lane& lane : lanes_) {
    for (Event& sent : lane.sent)
      sent = make<Event>("creating an event", cudaEventCreateWithFlags, cudaEventDisableTiming);
  }
}

void Staging::upload(cudaStream_t stream, void* memory, Index items, Index item_bytes,
                     const Producer& produce) {
  const auto send = [&](Index first, Index count, std::byte* buffer) {
    produce(first, count, buffer);
    check(cudaMemcpyAsync(static_cast<std::byte*>(memory) + first * item_bytes, buffer, count * item_bytes,
                          cudaMemcpyHostToDevice, stream),
          "uploading");
  };
  if (item_bytes > buffer_bytes) {
    // A copy from pageable memory has read it by the time that it returns.
    std::vector<std::byte> buffer(item_bytes);
    for (Index item = 0; item < items; ++item) send(item, 1, buffer.data());
    return;
  }
  threads_.run_pieces(items, buffer_bytes / item_bytes, [&](Index begin, Index end, int thread) {
    Lane& lane = lanes_[thread];
    lane.next ^= 1;
    check(cudaSetDevice(device_), "selecting the GPU");
    check(cudaEventSynchronize(lane.sent[lane.next].get()), "waiting for an upload");
    send(begin, end - begin,
         static_cast<std::byte*>(buffers_.get()) + (2 * thread + lane.next) * buffer_bytes);
    check(cudaEventRecord(lane.sent[lane.next].get(), stream), "uploading");
  });
}

}  // namespace lockstep::ops::cuda
