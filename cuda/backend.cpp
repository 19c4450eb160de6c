// Starting a GPU, and its memory.
#include "cuda/backend.hpp"

#include <unistd.h>

#include <cstdlib>

#include "ops/table.hpp"

namespace lockstep::ops::cuda {
namespace {

/// Kept in the pool between calls, so that small ones never wait for the driver.
constexpr std::size_t idle_pool_bytes = std::size_t{256} << 20;
constexpr int turing_shared_bytes = 64 << 10;

Gpu describe_gpu(int device) {
  cudaDeviceProp properties{};
  check(cudaGetDeviceProperties(&properties, device), "reading the GPU's properties");
  Gpu gpu{concat(properties.name, ", sm_", properties.major, properties.minor, ", ",
                 properties.totalGlobalMem >> 20, " MiB"),
          properties.multiProcessorCount, static_cast<int>(properties.sharedMemPerBlockOptin), false, false};
  int architecture = 0;
  if (probe_kernels(architecture) != cudaSuccess) {
    cudaGetLastError();
    fail(ErrorCode::backend_unavailable, "this build has no code for the ", gpu.name);
  }
  gpu.overlaps_launches = architecture >= 90;
  gpu.has_wide_tensor_cores = architecture >= 80;
  // Lets tests take the paths of the oldest supported GPU on a newer one.
  if (std::getenv("LOCKSTEP_CUDA_PORTABLE") != nullptr) {
    gpu.shared_bytes = turing_shared_bytes;
    gpu.overlaps_launches = false;
    gpu.has_wide_tensor_cores = false;
  }
  return gpu;
}

MemoryPool make_pool(int device) {
  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, device};
  auto pool = make<MemoryPool>("creating a memory pool", cudaMemPoolCreate, &properties);
  std::uint64_t never = -1;
  check(cudaMemPoolSetAttribute(pool.get(), cudaMemPoolAttrReleaseThreshold, &never),
        "creating a memory pool");
  return pool;
}

void require_device(int device) {
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0) fail(ErrorCode::backend_unavailable, "no NVIDIA driver is installed");
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorInitializationError) check(status, "starting");
  if (status != cudaSuccess)
    fail(ErrorCode::backend_unavailable, "CUDA does not start: ", cudaGetErrorString(status));
  if (device < 0 || device >= count)
    fail(ErrorCode::backend_unavailable, "there is no such GPU among the ", count, " here");
}

}  // namespace

CudaBackend::CudaBackend(const BackendRequest& request)
    : device_(request.device),
      threads_(request.threads),
      process_(getpid()),
      gpu_(describe_gpu(device_)),
      // An ordinary stream waits for the default one, on which the caller may have written device data.
      resources_(new Resources{
          request.stream ? Stream() : make<Stream>("creating a stream", cudaStreamCreate), make_pool(device_),
          make<DeviceMemory>("allocating", cudaMalloc, scratch_bytes),
          // Each thread has its own stream behind this handle, so only the caller's may enqueue.
          Staging(device_, request.stream == static_cast<void*>(cudaStreamPerThread) ? 1 : threads_)}),
      stream_(request.stream ? static_cast<cudaStream_t>(*request.stream) : resources_->stream.get()) {}

CudaBackend::~CudaBackend() {
  // A forked child's handles are its parent's.
  if (getpid() != process_) [[maybe_unused]]
    const Resources* abandoned = resources_.release();
}

BackendTraits CudaBackend::traits() const {
  return {.is_gpu = true,
          .threads = threads_,
          .tile_width = gpu_.shared_bytes > turing_shared_bytes ? 32 : 16,
          .multiprocessors = gpu_.multiprocessors,
          .shared_bytes = gpu_.shared_bytes};
}

void CudaBackend::enter() {
  if (getpid() != process_) fail(ErrorCode::backend_unavailable, fork_advice);
  if (calls_ == 0) current_.emplace(device_);
  ++calls_;
}

void CudaBackend::leave() noexcept {
  if (--calls_ > 0) return;
  cudaStreamSynchronize(stream_);
  cudaMemPoolTrimTo(resources_->pool.get(), idle_pool_bytes);
  current_.reset();
}

void* CudaBackend::allocate(Index bytes) {
  void* memory = nullptr;
  const cudaError_t status = cudaMallocFromPoolAsync(&memory, bytes, resources_->pool.get(), stream_);
  if (status == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    return nullptr;
  }
  check(status, "allocating");
  return memory;
}

void CudaBackend::release(void* memory) noexcept { cudaFreeAsync(memory, stream_); }

std::shared_ptr<void> CudaBackend::workspace(Index bytes) {
  void* memory = allocate(bytes);
  if (memory == nullptr) check(cudaErrorMemoryAllocation, "allocating");
  return {memory, [this](void* own) { release(own); }};
}

Index CudaBackend::free_memory() {
  std::size_t free = 0;
  std::size_t total = 0;
  std::uint64_t reserved = 0;
  std::uint64_t used = 0;
  check(cudaMemGetInfo(&free, &total), "measuring free memory");
  check(cudaMemPoolGetAttribute(resources_->pool.get(), cudaMemPoolAttrReservedMemCurrent, &reserved),
        "measuring free memory");
  check(cudaMemPoolGetAttribute(resources_->pool.get(), cudaMemPoolAttrUsedMemCurrent, &used),
        "measuring free memory");
  return static_cast<Index>(free + reserved - used);
}

bool CudaBackend::can_read(const void* memory) {
  cudaPointerAttributes attributes{};
  check(cudaPointerGetAttributes(&attributes, memory), "examining a pointer");
  return attributes.type == cudaMemoryTypeDevice ? attributes.device == device_
                                                 : attributes.type != cudaMemoryTypeUnregistered;
}

void CudaBackend::zero(void* memory, Index bytes) {
  check(cudaMemsetAsync(memory, 0, bytes, stream_), "clearing memory");
}

void CudaBackend::upload(void* memory, Index items, Index item_bytes, const Producer& produce) {
  resources_->staging.upload(stream_, memory, items, item_bytes, produce);
}

void CudaBackend::run(std::size_t operation, const void* arguments) {
  run_operation(*this, operation, arguments);
}

void CudaBackend::download(void* host, const void* memory, Index bytes) {
  check(cudaMemcpyAsync(host, memory, bytes, cudaMemcpyDeviceToHost, stream_), "downloading");
  check(cudaStreamSynchronize(stream_), "running kernels");
}

}  // namespace lockstep::ops::cuda

lockstep::Backend* lockstep_open_backend(const lockstep::BackendRequest* request) {
  lockstep::ops::cuda::require_device(request->device);
  const lockstep::ops::cuda::CurrentDevice current(request->device);
  return new lockstep::ops::cuda::CudaBackend(*request);
}
