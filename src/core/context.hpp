#pragma once

#include <new>

#include "core/floating_point.hpp"
#include "core/runtime.hpp"
#include "core/text.hpp"
#include "lockstep/context.hpp"

namespace lockstep {

/// What "auto" weighs before a call.
struct Demand {
  double cpu_seconds = 0;  ///< A rough time on one core.
  bool data_on_device = false;
};

class Context::State {
 public:
  explicit State(ContextOptions options);

  Runtime& choose(const Demand& demand);
  [[nodiscard]] Runtime* latest() const { return latest_; }

 private:
  [[nodiscard]] bool gpu_pays(const Demand& demand) const;

  ContextOptions options_;
  std::unique_ptr<Runtime> cpu_;
  std::unique_ptr<Runtime> gpu_;
  bool gpu_failed_ = false;
  Runtime* latest_ = nullptr;
};

/// Runs the body of the API call `name`, and puts that name before the message of any error.
template <class Body>
auto api_call(std::string_view name, const Body& body) {
  const StandardFloatingPoint standard;
  try {
    return body();
  } catch (const Error& error) {
    fail(error.code(), name, ": ", error.what());
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::out_of_memory, name, ": the host has run out of memory");
  }
}

/// Holds the backend that serves one call. Declare it before any Array.
class ActiveRuntime {
 public:
  explicit ActiveRuntime(Runtime& runtime) : runtime_(runtime) { runtime_.backend().enter(); }
  ActiveRuntime(Context& context, const Demand& demand) : ActiveRuntime(context.state().choose(demand)) {}
  ActiveRuntime(const ActiveRuntime&) = delete;
  ActiveRuntime& operator=(const ActiveRuntime&) = delete;
  ~ActiveRuntime() { runtime_.backend().leave(); }

  Runtime& operator*() const { return runtime_; }
  Runtime* operator->() const { return &runtime_; }

 private:
  Runtime& runtime_;
};

}  // namespace lockstep
