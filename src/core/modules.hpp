// Finding, loading and starting the backend modules.
#pragma once

#include <memory>
#include <span>
#include <string_view>

#include "core/backend.hpp"

namespace lockstep {

/// Fastest first.
std::span<const std::string_view> cpu_variants();

/// Starts the module "cuda" or a CPU variant, or throws the reason why it cannot.
std::unique_ptr<Backend> open_backend(std::string_view module, const BackendRequest& request);

}  // namespace lockstep
