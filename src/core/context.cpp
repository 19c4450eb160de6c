#include "core/context.hpp"

#include <algorithm>

#include "core/modules.hpp"
#include "core/threads.hpp"

namespace lockstep {
namespace {

constexpr int most_threads = 4096;
// What a call must cost on the CPU to repay creating a CUDA context, and to repay using a started one.
constexpr double gpu_start_seconds = 0.7;
constexpr double gpu_call_seconds = 0.03;

std::unique_ptr<Runtime> start(std::string name, std::string_view module, int device,
                               const ContextOptions& options) {
  return std::make_unique<Runtime>(std::move(name),
                                   open_backend(module, {device, options.threads, options.stream}), options);
}

std::unique_ptr<Runtime> start_gpu(int device, const ContextOptions& options) {
  return start(concat("cuda:", device), "cuda", device, options);
}

std::unique_ptr<Runtime> start_cpu(std::string_view variant, const ContextOptions& options) {
  return start(concat("cpu:", variant), variant, 0, options);
}

std::unique_ptr<Runtime> start_best_cpu(const ContextOptions& options) {
  for (const std::string_view variant : cpu_variants().first(cpu_variants().size() - 1)) {
    try {
      return start_cpu(variant, options);
    } catch (const Error&) {
      continue;
    }
  }
  return start_cpu(cpu_variants().back(), options);
}

std::unique_ptr<Runtime> start_named(const ContextOptions& options) {
  const std::string_view device = options.device;
  if (device == "cpu") return start_best_cpu(options);
  if (device == "cuda") return start_gpu(0, options);
  for (const std::string_view variant : cpu_variants()) {
    if (device == concat("cpu:", variant)) return start_cpu(variant, options);
  }
  if (device.starts_with("cuda:")) {
    if (const auto index = parse_number<int>(device.substr(5))) return start_gpu(*index, options);
  }
  fail(ErrorCode::invalid_argument, "a device is one of auto, cpu, cpu:", join(cpu_variants(), ", cpu:"),
       ", cuda and cuda:N");
}

DeviceInfo probe(std::string name) {
  try {
    const auto runtime = start_named({.device = name, .threads = default_threads()});
    return {std::move(name), true, runtime->backend().hardware()};
  } catch (const Error& error) {
    return {std::move(name), false, error.what()};
  }
}

}  // namespace

Context::State::State(ContextOptions options) : options_(std::move(options)) {
  if (options_.threads < 0 || options_.threads > most_threads) {
    fail(ErrorCode::invalid_argument, "threads is ", options_.threads, ", but must be from 0 to ",
         most_threads);
  }
  if (options_.memory_limit < 0) fail(ErrorCode::invalid_argument, "memory_limit is ", options_.memory_limit);
  if (options_.threads == 0) options_.threads = default_threads();
  if (options_.device == "auto") return;
  std::unique_ptr<Runtime> runtime = start_named(options_);
  latest_ = runtime.get();
  (runtime->traits().is_gpu ? gpu_ : cpu_) = std::move(runtime);
}

bool Context::State::gpu_pays(const Demand& demand) const {
  return !gpu_failed_ &&
         demand.cpu_seconds / options_.threads > (gpu_ ? gpu_call_seconds : gpu_start_seconds);
}

Runtime& Context::State::choose(const Demand& demand) {
  if (options_.device != "auto") {
    if (demand.data_on_device && !gpu_) {
      fail(ErrorCode::invalid_argument, "the data is in GPU memory, but the context's device is ",
           latest_->name());
    }
    return *latest_;
  }
  if (demand.data_on_device || gpu_pays(demand)) {
    try {
      if (!gpu_) gpu_ = start_gpu(0, options_);
      return *(latest_ = gpu_.get());
    } catch (const Error&) {
      if (demand.data_on_device) throw;
      gpu_failed_ = true;
    }
  }
  if (!cpu_) cpu_ = start_best_cpu(options_);
  return *(latest_ = cpu_.get());
}

Context::Context() : Context(ContextOptions{}) {}
Context::Context(std::string_view device) : Context(ContextOptions{.device = std::string(device)}) {}
Context::Context(const ContextOptions& options)
    : state_(api_call(concat("device '", options.device, "'"),
                      [&] { return std::make_unique<State>(options); })) {}
Context::Context(Context&&) noexcept = default;
Context& Context::operator=(Context&&) noexcept = default;
Context::~Context() = default;

std::string Context::device() const {
  return state_->latest() != nullptr ? state_->latest()->name() : "auto";
}

Index Context::peak_memory() const {
  return state_->latest() != nullptr ? state_->latest()->peak_memory() : 0;
}

std::vector<DeviceInfo> devices() {
  std::vector<DeviceInfo> found;
  for (const std::string_view variant : cpu_variants()) found.push_back(probe(concat("cpu:", variant)));
  for (int index = 0;; ++index) {
    DeviceInfo gpu = probe(concat("cuda:", index));
    const bool available = gpu.available;
    if (available || index == 0) found.push_back(std::move(gpu));
    if (!available) return found;
  }
}

std::string_view version() { return LOCKSTEP_VERSION; }

}  // namespace lockstep
